#include <fmt/core.h>

#include <boost/json/value.hpp>

#include "datasource/json_forms.hpp"
#include "gateway/cli/command.hpp"
#include "gateway/cli/output.hpp"
#include "gateway/queue/transfer.hpp"

namespace deltagate::cli {
namespace {

struct StoreArguments {
  std::string target;
  bool json = false;
};

void report(const StoreArguments& in, const Verification& result, std::string_view outcome) {
  if (in.json) {
    printJson({{"queues", result.queues},
               {"records", result.records},
               {"message_ids", result.messageIds},
               {"entries", result.entries},
               {"faults", result.faults},
               {"findings", toJson(result.findings)}});
    return;
  }
  for (const std::string& finding : result.findings) {
    printLine(finding);
  }
  printLine(fmt::format("{} (queues: {}, records: {}, message IDs: {}).", outcome, result.queues,
                        result.records, result.messageIds));
}

/// A store that has been moved can still be checked and copied.
std::unique_ptr<Store> openToRead(const Session& session) {
  return openStore(session.location(), IfMissing::Refuse, IfMoved::Open);
}

Command backupCommand() {
  const auto in = std::make_shared<StoreArguments>();
  return {"backup",
          "Copy the store, while it is in use, into a new SQLite file",
          "deltagate backup /var/backups/deltagate-2024-02-29.db",
          {{"FILE", "The copy, which is a store itself", &in->target, true}, jsonOption(in->json)},
          [in](Session& session) {
            report(*in, backUp(*openToRead(session), in->target), "Wrote " + in->target);
            return 0;
          }};
}

Command verifyCommand() {
  const auto in = std::make_shared<StoreArguments>();
  return {"verify",
          "Check every record, message ID and entry in the store",
          "deltagate --store backup.db verify",
          {jsonOption(in->json)},
          [in](Session& session) {
            const Verification result = verifyStore(*openToRead(session));
            report(*in, result, result.faults == 0 ? "The store is sound" : "Checked the store");
            if (result.faults != 0) {
              throw Error(
                  ErrorName::StoreDamaged,
                  fmt::format("The store is damaged (faults: {}). Restore it from a backup.",
                              result.faults));
            }
            return 0;
          }};
}

Command migrateCommand() {
  const auto in = std::make_shared<StoreArguments>();
  return {"migrate",
          "Move a SQLite store to PostgreSQL, and close the old one",
          "deltagate migrate --to postgresql://gateway@db1,db2/deltagate",
          {{"--to", "The URL of a database that holds no store yet", &in->target, true},
           jsonOption(in->json)},
          [in](Session& session) {
            const Verification result = migrate(session.location(), in->target);
            report(*in, result, "Moved the store to " + describeStore(in->target));
            tell("The old store takes nothing more. Start the gateways with the URL as --store.");
            return 0;
          }};
}

}  // namespace

Commands migrateCommands() { return {backupCommand(), verifyCommand(), migrateCommand()}; }

}  // namespace deltagate::cli
