#include <fmt/format.h>

#include <boost/json/value.hpp>

#include "datasource/text.hpp"
#include "gateway/cli/command.hpp"
#include "gateway/cli/named.hpp"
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

/// All of them for no name. A name may be an extraction's alone.
std::vector<QueuePtr> queuesNamed(Catalog& catalog, const std::string& name, bool isExtraction) {
  try {
    return name.empty() ? catalog.list() : std::vector{catalog.find(name)};
  } catch (const Error& error) {
    if (error.name() != ErrorName::UnknownDataSource || !isExtraction) {
      throw;
    }
    return {};
  }
}

void printStatus(Queues& queues, const std::string& name, bool asJson) {
  const boost::json::array extractions = extractionStatuses(queues, name);
  RejectCounts rejects;
  queues.store.read([&](Snapshot& snapshot) { rejects = countRejects(snapshot); });
  std::vector<QueueStatus> all;
  boost::json::array datasources;
  for (const QueuePtr& queue : queuesNamed(queues.catalog, name, !extractions.empty())) {
    all.push_back(readStatus(queues.store, queue));
    datasources.push_back(toJson(all.back(), rejects[RejectOwner::of(*queue)]));
  }
  if (asJson) {
    printJson({{"datasources", datasources}, {"extractions", extractions}});
    return;
  }
  if (!all.empty() || extractions.empty()) {
    printQueues(all, rejects);
  }
  printExtractionStatuses(extractions);
}

}  // namespace

Commands statusCommands() {
  struct Arguments {
    std::string name;
    bool json = false;
  };
  const auto in = std::make_shared<Arguments>();
  const auto run = [in](Session& session) {
    printStatus(session.queues(), in->name, in->json);
    return 0;
  };
  return {{"status",
           "Show what the queues hold, and how far each subscriber and extraction is",
           "deltagate status SALES --json",
           {{"NAME", "Only this DataSource or extraction", &in->name}, jsonOption(in->json)},
           run},
          rejectsCommand()};
}

}  // namespace deltagate::cli
