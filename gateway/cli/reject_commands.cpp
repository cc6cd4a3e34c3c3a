#include "gateway/cli/reject_commands.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <boost/json/value.hpp>
#include <ranges>

#include "datasource/text.hpp"
#include "gateway/cli/input_file.hpp"
#include "gateway/cli/output.hpp"
#include "gateway/extract/parked.hpp"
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
    printLine(excerpt(text.substr(0, text.find_last_not_of('\r') + 1), SIZE_MAX));
  }
}

struct RetryArguments {
  std::string id;
  std::string file;
  std::string newId;
  ReadOptions reading;
};

/// What the command line does not say is as the refused request said it.
FileSettings settingsFor(const Reject& reject, const RetryArguments& in) {
  FileSettings settings = in.reading.settings();
  for (const auto setting : {&FileSettings::separator, &FileSettings::decimal,
                             &FileSettings::dateFormat, &FileSettings::encoding}) {
    if ((settings.*setting).empty()) {
      settings.*setting = reject.settings.*setting;
    }
  }
  return settings;
}

/// Returns the ID that stands in the message.
std::string readMessage(Store& store, const Reject& reject, const RetryArguments& in,
                        Checker& checker) {
  using enum InputFile::Format;
  if (!in.file.empty()) {
    InputFile file(in.file);
    return readRecords(file, file.guessFormat(), checker, settingsFor(reject, in));
  }
  const std::string body = loadRejectBody(store, reject.id);
  MemorySource bytes(body);
  const InputFile::Format ofApi = reject.format == "csv" ? Csv : Json;
  return readRecords(bytes, reject.format == "soap" ? Xml : ofApi, checker,
                     settingsFor(reject, in));
}

std::string chooseMessageId(const Reject& reject, const RetryArguments& in,
                            const std::string& inBody) {
  for (const std::string& id : {in.newId, reject.idMayBeInBody ? inBody : "", reject.messageId}) {
    if (!trim(id).empty()) {
      return id;
    }
  }
  // A retry that is cut off before it has dismissed the reject can then be run again.
  return fmt::format("reject:{}:{}", reject.id, toMicroseconds(reject.keptAt));
}

void retryMessage(Queues& queues, const Reject& reject, const RetryArguments& in) {
  Draft draft(queues, queues.catalog.find(reject.owner.name), reject.sender);
  const std::string inBody = readMessage(queues.store, reject, in, draft.checker());
  if (draft.checker().records() == 0) {
    throw Error(ErrorName::InvalidRequest,
                fmt::format("The message holds no record. To drop it, run `deltagate rejects "
                            "dismiss {}`.",
                            reject.id));
  }
  const Receipt receipt = draft.post(chooseMessageId(reject, in, inBody));
  dismissReject(queues.store, reject.id);
  printLine(
      fmt::format("Reject {}: {} {} {}, _seq {} to {}", reject.id, reject.owner.name,
                  receipt.duplicate ? "already had its" : "took",
                  receipt.records == 1 ? "1 record" : fmt::format("{} records", receipt.records),
                  receipt.firstSeq, receipt.lastSeq));
}

void retryBundle(Store& store, const Reject& reject, const RetryArguments& in) {
  extract::resendParked(store, reject,
                        in.file.empty()
                            ? std::nullopt
                            : std::optional(InputFile(in.file).readAll(limit::parkedBundleBytes)));
  printLine(
      fmt::format("Reject {}: the receiver of {} took the bundle", reject.id, reject.owner.name));
}

Command retry() {
  const auto in = std::make_shared<RetryArguments>();
  const auto run = [in](Session& session) {
    const Reject reject = loadReject(session.store(), readRejectId(in->id));
    reject.owner.kind == RejectOwner::Kind::DataSource ? retryMessage(session.queues(), reject, *in)
                                                       : retryBundle(session.store(), reject, *in);
    return 0;
  };
  std::vector<Option> options{
      {"ID", "The reject", &in->id, true},
      {"--file", "The mended message, in place of the one that was kept", &in->file},
      {"--id", "Another message ID, for a message whose own stands for other records", &in->newId}};
  std::ranges::move(in->reading.settingOptions(), std::back_inserter(options));
  return {"retry", "Post a reject again, under its first message ID, and dismiss it",
          "deltagate rejects retry 7 --file request.xml", options, run};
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
          {retry(), dismiss()}};
}

}  // namespace deltagate::cli
