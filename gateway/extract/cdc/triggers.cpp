#include "gateway/extract/cdc/triggers.hpp"

#include <fmt/core.h>

#include "datasource/error.hpp"
#include "gateway/extract/cdc/history.hpp"
#include "gateway/queue/clock.hpp"

namespace deltagate::extract::cdc {
namespace {

class LogRound {
 public:
  LogRound(const Context& context, tables::Database& database, ChangeLog& log, State state)
      : context_(context),
        database_(database),
        log_(log),
        state_(std::move(state)),
        position_(state_.position),
        round_(context, state_.watch) {}

  void load() {
    open();
    context_.requireSameColumns(database_, state_.watch);
    const std::string time = formatTime(now());
    position_.checksum = scan([&](Image image) {
      if (context_.settings.initialLoad) {
        round_.add(time, {}, image);
      }
    });
    database_.commit();
    state_.started = true;
    seal();
    context_.log(fmt::format("The initial load has {} rows.", round_.changes()));
  }

  void follow() {
    const bool suspect = openWhereLeft();
    if (sight_.isEmpty && !suspect) {
      database_.commit();
      return;
    }
    const KeyRule rule = log_.keyRule();
    History history(context_, state_.watch,
                    rule == KeyRule::Always && sight_.keyGuard == position_.keyGuard);
    readLog(history);
    position_.checksum += history.checksum();
    if (suspect || history.hasNewKeyWithNull() || (rule == KeyRule::None && history.hasNewKey())) {
      context_.log("Checking the whole table against its changes.");
      if (scan([](Image /*image*/) {}) != position_.checksum) {
        context_.requireReload("rows have changed without the triggers logging it");
      }
    }
    database_.commit();
    history.replay(round_);
    seal();
    context_.log(fmt::format("The triggers logged {} changes.", round_.changes()));
  }

 private:
  void open() {
    std::optional<Sight> sight = log_.open();
    if (!sight) {
      context_.requireReload("a trigger or the change log was dropped, disabled or copied");
    }
    sight_ = std::move(*sight);
  }

  /// Opens a snapshot whose log holds just what is new. True if that may not be all that is new.
  bool openWhereLeft() {
    open();
    // A process died before it cleared the log, or else the source was set back to that moment.
    const bool uncleared = sight_.mark == position_.markBefore;
    if (uncleared) {
      database_.commit();
      log_.clear(position_);
      open();
    }
    requireOwnMark();
    if (sight_.fingerprint == position_.fingerprint) {
      return uncleared;
    }
    requireFittingTable();
    database_.commit();
    log_.adapt();
    open();
    requireOwnMark();
    requireFittingTable();
    return true;
  }

  void requireOwnMark() const {
    if (sight_.mark != position_.markAfter) {
      context_.requireReload(
          "the change log is not where this store left it. The store or the source was restored, "
          "or another store has the same extraction");
    }
  }

  void requireFittingTable() {
    context_.requireSameColumns(database_, state_.watch);
    if (const std::optional<std::string> obstacle = log_.findObstacle()) {
      context_.requireReload(*obstacle);
    }
  }

  void readLog(History& history) {
    try {
      log_.read(context_, [&](const RowChange& change) { history.add(change); });
    } catch (const Error& error) {
      if (error.name() != ErrorName::InvalidRecords) {
        throw;
      }
      throw Error(error.name(), fmt::format("{} The change log keeps that value, so then start "
                                            "over with `deltagate run {} --reload`.",
                                            error.what(), context_.extraction.name));
    }
  }

  /// Returns the sum of the rows' hashes. Throws if two of them have the same key.
  std::uint64_t scan(const std::function<void(Image)>& visit) {
    // To SQLite, two spellings of one date are two keys.
    const bool trusted =
        log_.keyRule() != KeyRule::None && database_.engine() != tables::Engine::Sqlite;
    KeyReader keyOf(state_.watch);
    Sorter keys(context_.progress);
    std::uint64_t checksum = 0;
    scanTable(context_, database_, state_.watch, [&](Image image) {
      checksum += hashOf(image);
      if (const std::string_view key = keyOf(image); !trusted || keyOf.sawNull()) {
        keys.add({key, 0, keyOf.front()});
      }
      visit(image);
    });
    std::string last;
    for (Sorter::Reader in = keys.read(); in.item() != nullptr; in.advance()) {
      if (in.item()->key == last) {
        keyOf.refuseDuplicate(context_, in.item()->value);
      }
      last = in.item()->key;
    }
    return checksum;
  }

  void seal() {
    position_ = {sight_.seen,        sight_.mark,     randomToken(),
                 sight_.fingerprint, sight_.keyGuard, position_.checksum};
    round_.seal(state_);
    log_.clear(position_);
  }

  const Context& context_;
  tables::Database& database_;
  ChangeLog& log_;
  State state_;
  LogPosition& position_;
  Round round_;
  Sight sight_;
};

}  // namespace

void captureFromLog(const Context& context, tables::Database& database, ChangeLog& log,
                    State state) {
  const bool started = state.started;
  LogRound round(context, database, log, std::move(state));
  if (started) {
    round.follow();
  } else {
    round.load();
  }
}

}  // namespace deltagate::extract::cdc
