#include "gateway/extract/cdc/state.hpp"

#include <fmt/core.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <random>

#include "datasource/json_forms.hpp"
#include "datasource/text.hpp"

namespace deltagate::extract::cdc {

namespace json = boost::json;

constexpr std::string_view stateEntry = "cdc/state";

std::optional<State> findState(Snapshot& snapshot, const Extraction& extraction) {
  const std::optional<std::string> text = snapshot.get(extraction.key(stateEntry));
  if (!text) {
    return std::nullopt;
  }
  const json::value stored = json::parse(*text);
  return State{
      textAt(stored, "settings"),
      textAt(stored, "database"),
      textAt(stored, "folder"),
      watchFromJson(stored.at("watch")),
      stored.at("triggers").as_bool() ? Method::Triggers : Method::Compare,
      textAt(stored, "reason"),
      textAt(stored, "log"),
      stored.at("started").as_bool(),
      {textAt(stored, "seen"), textAt(stored, "mark_before"), textAt(stored, "mark_after"),
       textAt(stored, "fingerprint"), textAt(stored, "key_guard"), countAt(stored, "checksum")}};
}

void saveState(Transaction& transaction, const Extraction& extraction, const State& state) {
  transaction.put(extraction.key(stateEntry),
                  json::serialize(json::object{{"settings", state.settings},
                                               {"database", state.database},
                                               {"folder", state.folder},
                                               {"watch", toJson(state.watch)},
                                               {"triggers", state.method == Method::Triggers},
                                               {"reason", state.reason},
                                               {"log", state.logName},
                                               {"started", state.started},
                                               {"seen", state.position.seen},
                                               {"mark_before", state.position.markBefore},
                                               {"mark_after", state.position.markAfter},
                                               {"fingerprint", state.position.fingerprint},
                                               {"key_guard", state.position.keyGuard},
                                               {"checksum", state.position.checksum}}));
}

void Context::requireReload(std::string_view cause) const {
  throw Error(ErrorName::Conflict,
              fmt::format("The changes of {} cannot be followed any further: {}. Start over with "
                          "`deltagate run {} --reload`.",
                          quote(settings.table), cause, extraction.name));
}

void Context::requireSameColumns(tables::Database& database, const Watch& watch) const {
  std::optional<tables::Table> table = database.find(watch.table.name);
  if (!table) {
    requireReload("the table is gone");
  }
  if (database.engine() == tables::Engine::Sqlite) {
    keepGuessedTypes(watch, *table);
  }
  std::optional<std::string> difference;
  try {
    difference = findDifference(watch, makeWatch(*table, extraction, settings));
  } catch (const Error& error) {
    throw Error(ErrorName::Conflict,
                fmt::format("{} no longer fits the definition. {} Mend the definition, activate "
                            "it, and start over with `deltagate run {} --reload`.",
                            quote(settings.table), error.what(), extraction.name));
  }
  if (difference) {
    requireReload(*difference);
  }
}

std::string randomToken() {
  std::random_device chance;
  return fmt::format("{:08x}{:08x}{:08x}", chance(), chance(), chance());
}

}  // namespace deltagate::extract::cdc
