#pragma once

#include <boost/json/fwd.hpp>

#include "gateway/extract/definition.hpp"
#include "gateway/extract/overrides.hpp"
#include "gateway/queue/clock.hpp"

// Jobs as the store keeps them. Whatever changes one holds its extraction's scope.

namespace deltagate::extract {

/// Of each extraction.
inline constexpr std::size_t keptJobs = 100;
inline constexpr std::size_t keptLogLines = 200;
/// A job whose process has been silent for this long may be taken from it.
inline constexpr std::chrono::seconds leaseTime{10};

enum class JobState : std::uint8_t { Queued, Running, Finished, Failed, Cancelled };

std::string_view spelling(JobState state);

/// What has reached the destination.
struct Counts {
  std::uint64_t records = 0;
  std::uint64_t packages = 0;
  std::uint64_t bundles = 0;
  /// Records of refused bundles that went to the rejects instead.
  std::uint64_t parked = 0;
};

/// "6601 records in 7 bundles"
std::string describe(const Counts& counts);

/// The process that runs a job.
struct Holder {
  /// The same for processes that can see each other.
  std::string machine;
  std::uint64_t process = 0;
  Time seen;
};

struct Job {
  std::uint64_t id = 0;
  std::string extraction;
  Overrides overrides;
  JobState state = JobState::Queued;
  Counts counts;
  std::string error;
  Time queuedAt;
  std::optional<Time> startedAt;
  std::optional<Time> endedAt;

  /// Counts the times that it was taken up. Only the latest attempt may commit.
  std::uint64_t attempt = 0;
  Holder holder;
  bool cancelling = false;
  /// Set with the commit of a step that a later attempt must not repeat.
  bool reloaded = false;
  bool delivered = false;

  [[nodiscard]] bool hasEnded() const { return state > JobState::Running; }
  /// Running, but its process is gone or its lease has run out.
  [[nodiscard]] bool isOrphan() const;
};

/// `{"job", "extraction", "state", "records", "packages", "bundles", ...}`
boost::json::object toJson(const Job& job);

struct LogLine {
  Time time;
  std::string text;
};

/// With `"log": [{"time", "text"}]`.
boost::json::object toJson(const Job& job, const std::vector<LogLine>& log);

/// Throws NOT_FOUND.
Job loadJob(Snapshot& snapshot, std::uint64_t id);
Job loadJob(Store& store, std::uint64_t id);
/// Reads an ID as users give it. Throws NOT_FOUND.
std::uint64_t readJobId(std::string_view text);
/// The newest first; those of all extractions if `extraction` is empty.
std::vector<Job> listJobs(Snapshot& snapshot, std::string_view extraction, std::size_t limit);
std::optional<Job> latestJob(Snapshot& snapshot, std::string_view extraction);
std::vector<LogLine> loadLog(Snapshot& snapshot, std::uint64_t id);

void saveJob(Transaction& transaction, const Job& job);
/// Past `keptLogLines`, lines go from the middle.
void appendLog(Transaction& transaction, std::uint64_t id, std::span<const LogLine> lines);
/// Keeps the newest `kept` of an extraction's jobs.
void eraseOldJobs(Transaction& transaction, std::string_view extraction, std::size_t kept);

/// Ends an orphan as failed. Throws CONFLICT if another job of the extraction is still alive.
void requireNoJob(Transaction& transaction, const Extraction& extraction);
/// Adds a queued job, after `requireNoJob`.
Job addJob(Transaction& transaction, const Extraction& extraction, const Overrides& overrides);
/// Makes this process the holder of a job that is queued or an orphan.
void takeJob(Transaction& transaction, Job& job);
void endJob(Transaction& transaction, Job& job, JobState state, const std::string& why);

/// Ends a job that nobody runs, and asks the holder of any other to. Throws CONFLICT if it is over.
Job cancelJob(Store& store, std::uint64_t id);

}  // namespace deltagate::extract
