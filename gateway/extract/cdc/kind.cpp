#include "gateway/extract/cdc/kind.hpp"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <boost/json/serialize.hpp>

#include "datasource/text.hpp"
#include "gateway/extract/bookmark.hpp"
#include "gateway/extract/cdc/compare.hpp"
#include "gateway/extract/cdc/round.hpp"
#include "gateway/extract/cdc/triggers.hpp"
#include "gateway/extract/connection.hpp"
#include "gateway/extract/run.hpp"

namespace deltagate::extract::cdc {
namespace {

namespace json = boost::json;

/// An open database with a watched table in it.
class Origin {
 public:
  Origin(const Connection& connection, Method method, const std::stop_token& stop = {})
      : url_(connection.url),
        database_(tables::openDatabase(
            connection.address(),
            method == Method::Compare ? tables::Access::Read : tables::Access::Write, stop)) {}

  [[nodiscard]] const std::string& url() const { return url_; }
  [[nodiscard]] tables::Database& database() const { return *database_; }

  /// The state must outlive it.
  [[nodiscard]] std::unique_ptr<ChangeLog> log(const State& state) const {
    return database_->engine() == tables::Engine::Sqlite
               ? makeSqliteLog(*database_, state.watch, state.logName, url_)
               : makePostgresLog(*database_, state.watch, state.logName);
  }

  [[nodiscard]] std::optional<std::string> whyNoTriggers(const State& state) const {
    if (database_->engine() == tables::Engine::Odbc) {
      return "ODBC has no common way to create triggers";
    }
    if (state.watch.table.view) {
      return "it is a view, or another thing that is no plain table";
    }
    const std::optional<std::string> missing = log(state)->findMissingRight();
    return missing ? missing : log(state)->findObstacle();
  }

 private:
  std::string url_;
  std::unique_ptr<tables::Database> database_;
};

/// The same for the same definition, so that what a lost store left in the source is taken over
/// and does not grow for ever.
std::string logNameFor(const Extraction& extraction, const Watch& watch) {
  constexpr std::size_t keptCharacters = 24;
  const std::string name = lowerCase(extraction.name);
  std::string word = name.substr(0, keptCharacters);
  std::ranges::replace_if(word, [](char c) { return c == '-' || c == '.'; }, '_');
  return fmt::format("deltagate_{}_{:012x}", word,
                     hashOf(name + extraction.selection + json::serialize(toJson(watch))) >> 16U);
}

class CdcSource final : public DeltaSource {
 public:
  CdcSource(Queues& queues, const Extraction& extraction)
      : store_(queues.store), extraction_(extraction), settings_(extraction.source) {}

  Shape inspect() override {
    const Origin origin(connection(), settings_.capture);
    const Watch watch = plan(origin).watch;
    const Queue queue{.versions = {queueFor(extraction_, settings_, watch)}};
    Shape shape = shapeOf({.queue = std::make_shared<Queue>(queue), .changeFields = changeFields});
    shape.originUrl = origin.url();
    shape.originName = origin.database().qualify(watch.table.name);
    return shape;
  }

  /// Once a job has run, only a reload changes what is captured.
  void prepare() override {
    const std::string settings = describeSettings();
    std::optional<State> before;
    bool keep = false;
    store_.read([&](Snapshot& snapshot) {
      before = findState(snapshot, extraction_);
      keep =
          before && findExtraction(snapshot, extraction_.name) &&
          (before->settings == settings || !loadBookmark(snapshot, extraction_).selection.empty());
    });
    if (keep) {
      return;
    }
    const Context context{store_, extraction_, settings_,
                          [&](const auto& work) { store_.write(extraction_.scope(), work); }};
    const Origin origin(connection(), settings_.capture);
    const State state = setUp(context, origin, before);
    if (!settings_.initialLoad) {
      captureRound(context, origin, state);
    }
  }

  void activate(Transaction& transaction, const Extraction* before) override {
    const State state = findState(transaction, extraction_).value();
    if (before == nullptr || loadBookmark(transaction, extraction_).selection.empty()) {
      activateWithin(transaction, queueFor(extraction_, settings_, state.watch));
    }
  }

  Feed feed(Snapshot& snapshot) override {
    return {.queue = loadQueue(snapshot, queueNameOf(extraction_)), .changeFields = changeFields};
  }

  bool capture(Run& run) override {
    Context context{store_,
                    extraction_,
                    settings_,
                    [&](const auto& work) { run.commit(work); },
                    [&] { run.progress(); },
                    [&](std::string text) { run.log(std::move(text)); }};
    context.maxRecords = run.job().overrides.maxRecords.value_or(extraction_.maxRecords);
    store_.read([&](Snapshot& snapshot) { context.queue = feed(snapshot).queue; });
    Round::publish(context);

    State state = loadState();
    const Origin origin(connection(), state.started ? state.method : settings_.capture,
                        run.stopToken());
    if (!state.started) {
      state = setUp(context, origin, state);
      const DataSource queue = queueFor(extraction_, settings_, state.watch);
      run.commit(
          [&](Transaction& transaction) {
            context.queue = activateWithin(transaction, queue).queue;
          },
          Run::Scope::Catalog);
    } else if (state.settings != describeSettings()) {
      context.requireReload("they were captured for another definition");
    }
    captureRound(context, origin, state);
    return false;
  }

  std::uint64_t reload(Transaction& transaction) override {
    State state = findState(transaction, extraction_).value();
    state.started = false;
    saveState(transaction, extraction_, state);
    Round::discard(transaction, extraction_);
    return feed(transaction).queue->head(transaction).lastSeq;
  }

  void release(IfUnconfirmed ifUnconfirmed) override {
    bool unpublished = false;
    store_.read(
        [&](Snapshot& snapshot) { unpublished = Round::isUnpublished(snapshot, extraction_); });
    if (unpublished && ifUnconfirmed == IfUnconfirmed::Refuse) {
      throw Error(ErrorName::Conflict,
                  fmt::format("{} has captured changes that it has not delivered. Run it first, or "
                              "give them up with --force.",
                              extraction_.name));
    }
    if (const std::optional<std::string> left = uninstall(loadState())) {
      if (ifUnconfirmed == IfUnconfirmed::Refuse) {
        throw Error(ErrorName::Failed, *left + " Try again, or leave them there with --force.");
      }
      spdlog::warn("{} Drop them by hand, the triggers first.", *left);
    }
  }

  void remove(Transaction& transaction) override {
    eraseQueue(transaction, *feed(transaction).queue);
  }

  void addSettings(json::object& report) override {
    const State state = loadState();
    report["capture"] = methodNames().at(static_cast<std::size_t>(state.method));
    report["capture_reason"] = state.reason;
    report["change_log"] =
        state.method == Method::Triggers ? json::value(state.logName + "_log") : nullptr;
    report["images"] = settings_.additive ? "before_after" : "after";
    report["initial_load"] = settings_.initialLoad;
  }

  void addStatus(json::object& report) override {
    const State state = loadState();
    report["loaded"] = state.started;
    report["waiting"] = nullptr;
    if (state.method == Method::Triggers) {
      try {
        report["waiting"] = Origin(connectionOf(state), Method::Compare).log(state)->count();
      } catch (const Error& error) {
        report["source_error"] = error.what();
      }
    }
  }

 private:
  [[nodiscard]] Connection connection() const {
    return databaseOf(store_, extraction_.source, extraction_.folder);
  }

  [[nodiscard]] Connection connectionOf(const State& state) const {
    return databaseOf(store_, Section::parse(state.database, extraction_.name), state.folder);
  }

  /// A named connection may move, as after a failover.
  [[nodiscard]] std::string describeSettings() const {
    const Section& source = extraction_.source;
    return source.write({"connection", "table", "columns", "where", "capture", "initial_load",
                         "images", "key", "key_figures"}) +
           (source.has("connection") ? "" : connection().url);
  }

  [[nodiscard]] State loadState() const {
    std::optional<State> state;
    store_.read([&](Snapshot& snapshot) { state = findState(snapshot, extraction_); });
    if (!state) {
      throw Error(ErrorName::NotFound, fmt::format("{} has been removed.", extraction_.name));
    }
    return *state;
  }

  /// How the table would be captured if that began now.
  [[nodiscard]] State plan(const Origin& origin) const {
    State state{describeSettings(), extraction_.source.write({"connection", "database"}),
                extraction_.folder,
                makeWatch(origin.database().describe(settings_.table), extraction_, settings_)};
    const std::optional<std::string> obstacle =
        settings_.capture == Method::Compare ? std::nullopt : origin.whyNoTriggers(state);
    if (obstacle && settings_.capture == Method::Triggers) {
      extraction_.source.refuse(
          "capture", fmt::format(R"(triggers cannot capture {}: {}. Use capture = "compare".)",
                                 quote(settings_.table), *obstacle));
    }
    state.reason = settings_.capture == Method::Auto
                       ? obstacle.value_or("the user may create triggers on the table")
                       : "the definition says so";
    if (!obstacle && settings_.capture != Method::Compare) {
      state.method = Method::Triggers;
      state.logName = logNameFor(extraction_, state.watch);
    }
    return state;
  }

  /// Gets the store and the source ready for a first round. The store learns the name of a log
  /// before the source has it, so none is ever forgotten there.
  [[nodiscard]] State setUp(const Context& context, const Origin& origin,
                            const std::optional<State>& before) const {
    State state = plan(origin);
    if (before && before->logName != state.logName) {
      if (const std::optional<std::string> left = uninstall(*before)) {
        spdlog::warn("{} Drop them by hand, the triggers first.", *left);
        context.log(*left);
      }
    }
    context.commit([&](Transaction& transaction) {
      Round::discard(transaction, extraction_);
      saveState(transaction, extraction_, state);
    });
    if (state.method == Method::Triggers) {
      const std::unique_ptr<ChangeLog> log = origin.log(state);
      if (log->open()) {
        origin.database().commit();
        log->adapt();
      } else {
        log->install();
      }
    }
    return state;
  }

  /// Says what is left in the source, if that fails.
  [[nodiscard]] std::optional<std::string> uninstall(const State& state) const {
    try {
      if (state.method == Method::Triggers) {
        Origin(connectionOf(state), state.method).log(state)->uninstall();
      }
      return std::nullopt;
    } catch (const Error& error) {
      return fmt::format("Cannot take the triggers and tables {}* out of the source. {}",
                         state.logName, error.what());
    }
  }

  static void captureRound(const Context& context, const Origin& origin, const State& state) {
    if (state.method == Method::Triggers) {
      captureFromLog(context, origin.database(), *origin.log(state), state);
    } else {
      captureByComparing(context, origin.database(), state);
    }
  }

  Store& store_;
  const Extraction& extraction_;
  Settings settings_;
};

}  // namespace

void addSourceKinds(std::vector<SourceKind>& kinds) {
  kinds.push_back({"table_cdc",
                   {"database", "connection", "table", "capture", "initial_load", "images", "key",
                    "key_figures"},
                   [](Queues& queues, const Extraction& extraction) {
                     return std::make_unique<CdcSource>(queues, extraction);
                   }});
}

}  // namespace deltagate::extract::cdc
