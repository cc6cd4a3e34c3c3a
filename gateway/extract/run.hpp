#pragma once

#include <mutex>
#include <thread>

#include "gateway/extract/job.hpp"
#include "gateway/queue/queues.hpp"

namespace deltagate::extract {

/// One attempt at a job, in the process that holds it. A thread of its own renews the lease, and
/// watches for a cancellation and the timeout. Safe across threads.
class Run {
 public:
  /// Why a run must stop.
  enum class Halt : std::uint8_t { None, Cancelled, TimedOut, Shutdown, Replaced };

  /// `job` has been taken by this process.
  Run(Queues& queues, const Extraction& extraction, Job job);

  [[nodiscard]] Queues& queues() const { return queues_; }
  [[nodiscard]] const Extraction& extraction() const { return extraction_; }
  /// As it was when it was taken.
  [[nodiscard]] const Job& job() const { return job_; }
  /// Grows with every attempt at any job of the extraction.
  [[nodiscard]] std::uint64_t turn() const;

  void log(std::string text);

  /// Says that work goes on, which holds off the timeout. Throws if the run must stop, so call it
  /// for every batch.
  void progress();
  /// For whatever blocks, such as `openDatabase`.
  [[nodiscard]] std::stop_token stopToken() const { return stop_.get_token(); }
  void halt(Halt why);

  /// Adds to what has reached the destination.
  void count(const Counts& more);
  void resetCounts();
  [[nodiscard]] Counts counts() const;

  /// Throws CONFLICT if the job has been taken from this process. Call it before a commit in
  /// another database, while holding a lock there that a successor needs too.
  void verifyLease();
  /// The same, but free unless the process has been paused or cut off from the store.
  void verifyLeaseIfStale();

  /// A write to the store that commits only while this process holds the job. The transaction has
  /// the extraction's scope, and `catalogScope` as well if that is asked for.
  enum class Scope : std::uint8_t { Extraction, Catalog };
  void commit(const std::function<void(Transaction&)>& work, Scope scope = Scope::Extraction);

  /// Records how the job ended: `failure` is empty if all went well. After a shutdown it is queued
  /// again. Returns the job as the store has it.
  Job finish(const std::string& failure);

 private:
  Job loadHeld(Snapshot& snapshot);
  void watch(const std::stop_token& done);

  Queues& queues_;
  const Extraction& extraction_;
  const Job job_;
  std::stop_source stop_;

  std::mutex committing_;
  mutable std::mutex mutex_;
  Counts counts_;
  std::vector<LogLine> unsaved_;
  Halt halt_ = Halt::None;
  std::chrono::steady_clock::time_point progressed_ = std::chrono::steady_clock::now();
  Time renewed_;
  std::jthread watcher_;
};

/// Sleeps; false if a request to `stop` cut it short.
bool sleepFor(std::chrono::duration<double> time, const std::stop_token& stop);

}  // namespace deltagate::extract
