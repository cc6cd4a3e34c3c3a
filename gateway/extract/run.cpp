#include "gateway/extract/run.hpp"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <condition_variable>

namespace deltagate::extract {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds watchEvery{250};
constexpr std::chrono::seconds renewEvery{1};

}  // namespace

Run::Run(Queues& queues, const Extraction& extraction, Job job)
    : queues_(queues),
      extraction_(extraction),
      job_(std::move(job)),
      counts_(job_.counts),
      renewed_(job_.holder.seen),
      watcher_([this](const std::stop_token& done) { watch(done); }) {}

std::uint64_t Run::turn() const { return (job_.id << 16U) + job_.attempt; }

void Run::log(std::string text) {
  const std::lock_guard lock(mutex_);
  unsaved_.push_back({now(), std::move(text)});
}

void Run::progress() {
  if (stop_.stop_requested()) {
    throw Error(ErrorName::Failed, "The job was stopped.");
  }
  const std::lock_guard lock(mutex_);
  progressed_ = Clock::now();
}

void Run::halt(Halt why) {
  {
    const std::lock_guard lock(mutex_);
    halt_ = halt_ == Halt::None ? why : halt_;
  }
  stop_.request_stop();
}

void Run::count(const Counts& more) {
  const std::lock_guard lock(mutex_);
  counts_ = {counts_.records + more.records, counts_.packages + more.packages,
             counts_.bundles + more.bundles, counts_.parked + more.parked};
  progressed_ = Clock::now();
}

void Run::resetCounts() {
  const std::lock_guard lock(mutex_);
  counts_ = {};
}

Counts Run::counts() const {
  const std::lock_guard lock(mutex_);
  return counts_;
}

Job Run::loadHeld(Snapshot& snapshot) {
  std::optional<Job> job = latestJob(snapshot, job_.extraction);
  if (!job || job->id != job_.id || job->attempt != job_.attempt ||
      job->state != JobState::Running) {
    halt(Halt::Replaced);
    throw Error(ErrorName::Conflict,
                fmt::format("The job {} was taken from this process, which had been silent for "
                            "too long. It commits nothing more.",
                            job_.id));
  }
  if (job->cancelling) {
    halt(Halt::Cancelled);
  }
  return std::move(*job);
}

void Run::verifyLease() {
  queues_.store.read([&](Snapshot& snapshot) { loadHeld(snapshot); });
}

void Run::verifyLeaseIfStale() {
  std::unique_lock lock(mutex_);
  if (now() - renewed_ > leaseTime / 2) {
    lock.unlock();
    verifyLease();
  }
}

void Run::commit(const std::function<void(Transaction&)>& work, Scope scope) {
  const std::lock_guard oneAtATime(committing_);
  std::vector<LogLine> lines;
  Time renewed;
  const std::string own = extraction_.scope();
  queues_.store.write(scope == Scope::Catalog ? catalogScope : own, [&](Transaction& transaction) {
    transaction.lock(own);
    loadHeld(transaction);
    {
      const std::lock_guard lock(mutex_);
      lines = unsaved_;
    }
    if (!lines.empty()) {
      appendLog(transaction, job_.id, lines);
    }
    work(transaction);
    Job job = loadJob(transaction, job_.id);
    job.counts = counts();
    job.holder.seen = renewed = now();
    saveJob(transaction, job);
  });
  const std::lock_guard lock(mutex_);
  renewed_ = renewed;
  unsaved_.erase(unsaved_.begin(), unsaved_.begin() + std::ssize(lines));
}

Job Run::finish(const std::string& failure) {
  watcher_ = {};
  Job job;
  commit([&](Transaction& transaction) {
    job = loadJob(transaction, job_.id);
    const std::lock_guard lock(mutex_);
    job.counts = counts_;
    if (failure.empty()) {
      endJob(transaction, job, JobState::Finished, {});
    } else if (job.cancelling || halt_ == Halt::Cancelled) {
      endJob(transaction, job, JobState::Cancelled, "It was cancelled.");
    } else if (halt_ == Halt::Shutdown) {
      job.state = JobState::Queued;
      saveJob(transaction, job);
      appendLog(transaction, job.id, std::array{LogLine{now(), "Its gateway stops."}});
    } else {
      endJob(transaction, job, JobState::Failed,
             halt_ == Halt::TimedOut
                 ? fmt::format("It made no progress for {} seconds, which is its `timeout`.",
                               extraction_.timeout.count())
                 : failure);
    }
  });
  return job;
}

void Run::watch(const std::stop_token& done) {
  for (auto renewed = Clock::now(); sleepFor(watchEvery, done);) {
    std::unique_lock lock(mutex_);
    const bool late = Clock::now() - progressed_ > extraction_.timeout;
    lock.unlock();
    try {
      if (Clock::now() - renewed < renewEvery) {
        verifyLease();
      } else {
        renewed = Clock::now();
        commit([](Transaction& /*nothing but the lease*/) {});
      }
    } catch (const std::exception& error) {
      spdlog::debug("job {}: the lease was not renewed: {}", job_.id, error.what());
    }
    if (late && job_.overrides.background) {
      halt(Halt::TimedOut);
    }
  }
}

bool sleepFor(std::chrono::duration<double> time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, time, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace deltagate::extract
