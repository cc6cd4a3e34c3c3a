#include <boost/json/value.hpp>

#include "gateway/cli/command.hpp"
#include "gateway/cli/output.hpp"
#include "gateway/queue/reader.hpp"

namespace deltagate::cli {

Commands messagesCommands() {
  struct Arguments {
    std::string name;
    std::uint64_t after = 0;
    std::optional<std::uint64_t> limit;
  };
  const auto in = std::make_shared<Arguments>();
  const auto run = [in](Session& session) {
    const QueueStatus status = readStatus(session.store(), session.queues().catalog.find(in->name));
    QueueReader reader(session.store(), status, std::max(in->after, status.unreadableSeq));
    for (std::uint64_t left = in->limit.value_or(maxSeq); left != 0 && reader.next();) {
      if (reader.atMessageEnd()) {
        printJson({{"last_seq", reader.seq()},
                   {"posted_at", formatTime(reader.header().postedAt)},
                   {"sender", reader.header().sender},
                   {"version", reader.header().version}});
        --left;
      }
    }
    return 0;
  };
  return {{"messages",
           "Print who sent each message of a queue, and when",
           "deltagate messages SALES --after 4710 --limit 1",
           {nameArgument(in->name),
            {"--after", "Start with the message that holds the record after this _seq", &in->after},
            {"--limit", "Print at most this many messages", &in->limit}},
           run}};
}

}  // namespace deltagate::cli
