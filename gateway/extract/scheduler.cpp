#include "gateway/extract/scheduler.hpp"

#include <spdlog/spdlog.h>

#include "datasource/text.hpp"
#include "gateway/extract/engine.hpp"
#include "gateway/extract/schedule.hpp"

namespace deltagate::extract {
namespace {

constexpr std::chrono::milliseconds lookEvery{250};
/// So that a job which brings its gateway down does not do so for ever.
constexpr std::uint64_t mostAttempts = 20;

bool isDue(Snapshot& snapshot, const Extraction& extraction) {
  if (const std::optional<Job> job = latestJob(snapshot, extraction.name);
      job && !job->hasEnded()) {
    return job->state == JobState::Queued || job->isOrphan();
  }
  const std::optional<Time> next = loadNextRun(snapshot, extraction);
  return next && *next <= now();
}

/// Nothing if another gateway was quicker.
std::optional<Job> takeDueJob(Transaction& transaction, std::string_view name,
                              std::string_view group) {
  const std::optional<Extraction> extraction = findExtraction(transaction, name);
  if (!extraction || !equalIgnoringCase(extraction->serverGroup, group) ||
      !isDue(transaction, *extraction)) {
    return std::nullopt;
  }
  std::optional<Job> job = latestJob(transaction, name);
  if (!job || job->hasEnded()) {
    advanceSchedule(transaction, *extraction, now());
    job = addJob(transaction, *extraction, {});
  } else if (job->cancelling) {
    endJob(transaction, *job, JobState::Cancelled, "It was cancelled.");
    return std::nullopt;
  } else if (job->state == JobState::Running && job->attempt >= mostAttempts) {
    endJob(transaction, *job, JobState::Failed, "Its process died again and again.");
    return std::nullopt;
  }
  job->overrides.background = true;
  takeJob(transaction, *job);
  return job;
}

}  // namespace

Scheduler::Scheduler(Queues& queues, std::string serverGroup)
    : queues_(queues),
      serverGroup_(std::move(serverGroup)),
      watcher_([this](const std::stop_token& stop) { watch(stop); }) {}

void Scheduler::watch(const std::stop_token& stop) {
  std::list<Worker> workers;
  std::string lastFailure;
  do {
    workers.remove_if([](const Worker& worker) { return worker.done.load(); });
    try {
      startDueJobs(workers, stop);
      lastFailure.clear();
    } catch (const std::exception& error) {
      if (std::exchange(lastFailure, error.what()) != error.what()) {
        spdlog::warn("cannot look for jobs: {}", error.what());
      }
    }
  } while (sleepFor(lookEvery, stop));
}

void Scheduler::startDueJobs(std::list<Worker>& workers, const std::stop_token& stop) {
  // Who has waited longest since its last job comes first, so that none starves.
  std::vector<std::pair<std::uint64_t, std::string>> due;
  queues_.store.read([&](Snapshot& snapshot) {
    for (const Extraction& extraction : loadExtractions(snapshot)) {
      if (equalIgnoringCase(extraction.serverGroup, serverGroup_) && isDue(snapshot, extraction)) {
        due.emplace_back(latestJob(snapshot, extraction.name).value_or(Job()).id, extraction.name);
      }
    }
  });
  std::ranges::sort(due);
  for (std::size_t i = 0; i < due.size() && workers.size() < mostJobs; ++i) {
    std::optional<Job> job;
    queues_.store.write(Extraction::scopeOf(due[i].second), [&](Transaction& transaction) {
      job = takeDueJob(transaction, due[i].second, serverGroup_);
    });
    if (job) {
      Worker& worker = workers.emplace_back();
      worker.thread = std::jthread([this, &worker, taken = *job, stop] {
        work(taken, stop);
        worker.done = true;
      });
    }
  }
}

void Scheduler::work(const Job& job, const std::stop_token& stop) {
  try {
    const Job ended = runJob(queues_, job, {stop, Run::Halt::Shutdown});
    auto level = ended.counts.records == 0 ? spdlog::level::debug : spdlog::level::info;
    level = ended.state == JobState::Failed ? spdlog::level::err : level;
    spdlog::log(level, "job {} of {} {}: {}", job.id, job.extraction, spelling(ended.state),
                ended.error.empty() ? describe(ended.counts) : ended.error);
  } catch (const std::exception& error) {
    spdlog::warn("job {} of {}: {}", job.id, job.extraction, error.what());
  }
}

}  // namespace deltagate::extract
