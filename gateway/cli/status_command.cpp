#include <fmt/format.h>

#include <boost/json/value.hpp>

#include "datasource/text.hpp"
#include "gateway/cli/command.hpp"
#include "gateway/cli/output.hpp"
#include "gateway/cli/reject_commands.hpp"
#include "gateway/queue/rejects.hpp"

namespace deltagate::cli {
namespace {

void printQueues(const std::vector<QueueStatus>& all, RejectCounts& rejects) {
  using std::to_string;
  std::vector<std::vector<std::string>> queues{
      {"DATASOURCE", "PROCESS", "RECORDS", "MESSAGES", "LAST_SEQ", "REJECTS"}};
  std::vector<std::vector<std::string>> subscribers{
      {"DATASOURCE", "SUBSCRIBER", "CONFIRMED_SEQ", "LAG", "FILTER"}};
  for (const QueueStatus& status : all) {
    const DataSource& source = status.queue->source();
    queues.push_back({source.name, std::string(source.deltaProcess()), to_string(status.records),
                      to_string(status.messages), to_string(status.lastSeq),
                      to_string(rejects[RejectOwner::of(*status.queue)])});
    for (const Subscriber& subscriber : status.subscribers) {
      subscribers.push_back({source.name, subscriber.name, to_string(subscriber.confirmedSeq),
                             to_string(status.lastSeq - subscriber.confirmedSeq),
                             excerpt(fmt::to_string(fmt::join(subscriber.where, " and ")))});
    }
  }
  printTable(queues);
  if (subscribers.size() > 1) {
    printLine("");
    printTable(subscribers);
  }
}

}  // namespace

Commands statusCommands() {
  struct Arguments {
    std::string name;
    bool json = false;
  };
  const auto in = std::make_shared<Arguments>();
  const auto run = [in](Session& session) {
    Catalog& catalog = session.queues().catalog;
    std::vector<QueueStatus> all;
    RejectCounts rejects;
    session.store().read([&](Snapshot& snapshot) { rejects = countRejects(snapshot); });
    boost::json::array datasources;
    for (const QueuePtr& queue :
         in->name.empty() ? catalog.list() : std::vector{catalog.find(in->name)}) {
      datasources.push_back(toJson(all.emplace_back(readStatus(session.store(), queue)),
                                   rejects[RejectOwner::of(*queue)]));
    }
    in->json ? printJson({{"datasources", datasources}}) : printQueues(all, rejects);
    return 0;
  };
  return {{"status",
           "Show what the queues hold, and how far each subscriber is",
           "deltagate status SALES --json",
           {{"NAME", "Only this DataSource", &in->name}, jsonOption(in->json)},
           run},
          rejectsCommand()};
}

}  // namespace deltagate::cli
