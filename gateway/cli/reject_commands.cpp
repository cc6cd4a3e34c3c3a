#include "gateway/cli/reject_commands.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <boost/json/value.hpp>
#include <ranges>

#include "datasource/text.hpp"
#include "gateway/cli/output.hpp"
#include "gateway/queue/rejects.hpp"

namespace deltagate::cli {
namespace {

std::string orDash(std::string_view text) { return text.empty() ? "-" : excerpt(text); }

void printList(const RejectList& list) {
  std::vector<std::vector<std::string>> rows{
      {"ID", "KEPT_AT", "FOR", "SENDER", "MESSAGE_ID", "ERROR", "CAUSE"}};
  for (const Reject& reject : list.newest) {
    const Error& error = reject.error;
    rows.push_back(
        {std::to_string(reject.id), formatTime(reject.keptAt), reject.owner.name,
         orDash(reject.sender), orDash(reject.messageId), std::string(spelling(error.name())),
         excerpt(error.problems().empty() ? error.what() : describe(error.problems().front()))});
  }
  printTable(rows);
  if (list.open > list.newest.size()) {
    tell(fmt::format("{} of {} are shown. Raise --limit for more.", list.newest.size(), list.open));
  }
}

/// The message alone goes to standard output, so that it can be saved and mended.
void printReject(Store& store, const Reject& reject) {
  tell(fmt::format("Reject {} for {}, kept at {}; sender {}, message ID {}\n{}: {}", reject.id,
                   reject.owner.name, formatTime(reject.keptAt), orDash(reject.sender),
                   orDash(reject.messageId), spelling(reject.error.name()), reject.error.report()));
  const std::string body = loadRejectBody(store, reject.id);
  if (isatty(STDOUT_FILENO) == 0) {
    print(body);
    return;
  }
  // A terminal would obey the sender's control characters.
  for (const auto line : std::views::split(body, '\n')) {
    const std::string_view text(line.begin(), line.end());
    printLine(excerpt(text.substr(0, text.find_last_not_of('\r') + 1), body.size()));
  }
}

Command dismiss() {
  const auto ids = std::make_shared<std::vector<std::string>>();
  const auto run = [ids](Session& session) {
    for (const std::string& id : *ids) {
      dismissReject(session.store(), readRejectId(id));
      tell(fmt::format("Reject {} dismissed", id));
    }
    return 0;
  };
  return {"dismiss",
          "Delete rejects for good",
          "deltagate rejects dismiss 7",
          {{"ID", "The rejects", ids.get(), true}},
          run};
}

}  // namespace

Command rejectsCommand() {
  struct Arguments {
    std::string id;
    std::uint64_t limit = 100;
    bool json = false;
  };
  const auto in = std::make_shared<Arguments>();
  const auto run = [in](Session& session) {
    Store& store = session.store();
    if (in->id.empty()) {
      const RejectList list = listRejects(store, in->limit, [](const auto&) { return true; });
      in->json ? printJson(toJson(list)) : printList(list);
    } else {
      const Reject reject = loadReject(store, readRejectId(in->id));
      in->json ? printJson(toJson(reject)) : printReject(store, reject);
    }
    return 0;
  };
  return {"rejects",
          "List refused messages and parked bundles, or print one",
          "deltagate rejects 7 > request.xml",
          {{"ID", "Print this one, with its problems on standard error", &in->id},
           {"--limit", "List at most this many, the newest first", &in->limit},
           jsonOption(in->json)},
          run,
          {dismiss()}};
}

}  // namespace deltagate::cli
