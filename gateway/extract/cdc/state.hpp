#pragma once

#include "gateway/extract/cdc/watch.hpp"
#include "gateway/queue/queue.hpp"

namespace deltagate::extract::cdc {

/// How far the change log has been read.
struct LogPosition {
  /// Which entries the last round has seen, in the engine's own terms.
  std::string seen;
  /// The source holds a mark, which is replaced as those entries are deleted. Any third value shows
  /// that the store and the source have not lived through the same rounds.
  std::string markBefore;
  std::string markAfter;
  /// As in `Sight`.
  std::string fingerprint;
  std::string keyGuard;
  /// The sum of the hashes of all rows that the captured changes add up to.
  std::uint64_t checksum = 0;
};

/// What the store knows of an extraction's capture.
struct State {
  /// The source's settings that this was made for.
  std::string settings;
  /// Where the table is, as TOML and that file's folder. The definition may point elsewhere by now.
  std::string database;
  std::string folder;
  Watch watch;
  Method method = Method::Compare;
  std::string reason;
  /// What the names of our objects in the source start with.
  std::string logName;
  /// Whether the first round is sealed.
  bool started = false;
  LogPosition position;
};

std::optional<State> findState(Snapshot& snapshot, const Extraction& extraction);
void saveState(Transaction& transaction, const Extraction& extraction, const State& state);

/// What a capture works with, in a job or in an activation.
struct Context {
  Store& store;
  const Extraction& extraction;
  const Settings& settings;
  /// Writes to the store under the extraction's scope, and in a job under its lease.
  std::function<void(const std::function<void(Transaction&)>&)> commit;
  /// Called for every batch. It throws if the work must stop.
  std::function<void()> progress = [] {};
  std::function<void(std::string)> log = [](const std::string& /*text*/) {};
  /// Null in an activation, which captures no record.
  QueuePtr queue;
  /// The job's `max_records`.
  std::uint64_t maxRecords = 0;

  /// Throws CONFLICT: changes would be missing because of `cause`, and a reload is the way out.
  [[noreturn]] void requireReload(std::string_view cause) const;
  /// The same unless the table's columns are still those that are watched.
  void requireSameColumns(tables::Database& database, const Watch& watch) const;
};

/// Another one at every call.
std::string randomToken();

}  // namespace deltagate::extract::cdc
