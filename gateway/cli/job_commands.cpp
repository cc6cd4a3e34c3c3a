#include <fmt/format.h>

#include <boost/json/value.hpp>

#include "datasource/text.hpp"
#include "gateway/cli/command.hpp"
#include "gateway/cli/output.hpp"
#include "gateway/cli/progress.hpp"
#include "gateway/cli/signals.hpp"
#include "gateway/extract/engine.hpp"

namespace deltagate::cli {
namespace {

using extract::Job;
using extract::JobState;

Job runHere(Queues& queues, const Job& job) {
  std::stop_source interrupted;
  const StopSignal signal([&] { interrupted.request_stop(); });
  Progress progress(job.extraction, Progress::Unit::Records);
  return runJob(queues, job,
                {interrupted.get_token(), extract::Run::Halt::Cancelled,
                 [&](std::uint64_t records) { progress.show(records); }});
}

int report(const Job& job, bool asJson) {
  if (asJson) {
    printJson(toJson(job));
  } else if (job.state == JobState::Queued) {
    printLine(std::to_string(job.id));
    tell(fmt::format("Queued for a gateway. `deltagate jobs {}` shows how it goes.", job.id));
  } else if (job.state == JobState::Finished) {
    printLine(fmt::format("{}: job {} finished, {}", job.extraction, job.id, describe(job.counts)));
  }
  if (!job.error.empty()) {
    tell(fmt::format("{}: job {} {}. {}", job.extraction, job.id, spelling(job.state), job.error));
  }
  return job.error.empty() ? 0 : 1;
}

Command run() {
  struct Arguments : extract::Overrides {
    std::string name;
    bool json = false;
  };
  const auto in = std::make_shared<Arguments>();
  const auto start = [in](Session& session) {
    const extract::Overrides& overrides = *in;
    const Job job = extract::startJob(session.queues(), in->name, overrides);
    return report(job.state == JobState::Running ? runHere(session.queues(), job) : job, in->json);
  };
  return {"run",
          "Run an extraction",
          "deltagate run rock --where \"UnitPrice > 1\" --max-records 10000",
          {{"NAME", "The extraction", &in->name, true},
           whereOption(in->where),
           {"--max-records", "Stop after this many records; 0 is all", &in->maxRecords},
           {"--bundle-size", "Records in each request", &in->bundleSize},
           {"--max-threads", "Requests at once", &in->maxThreads},
           {"--delay", "Seconds that a thread sleeps after each bundle", &in->delay},
           {"--path", "The path below the receiver's URL", &in->path},
           {"--topic", "The topic of each bundle", &in->topic},
           {"--background", "Leave the job to a gateway, and print its ID", &in->background},
           {"--reload", "Deliver deltas from the start again, into an emptied table", &in->reload},
           jsonOption(in->json)},
          start};
}

void printJobs(const std::vector<Job>& jobs) {
  std::vector<std::vector<std::string>> rows{
      {"JOB", "EXTRACTION", "STATE", "RECORDS", "STARTED", "ENDED", "ERROR"}};
  for (const Job& job : jobs) {
    rows.push_back({std::to_string(job.id), job.extraction,
                    std::string(spelling(job.state)) + (job.isOrphan() ? " (process lost)" : ""),
                    std::to_string(job.counts.records),
                    job.startedAt ? formatTime(*job.startedAt) : "",
                    job.endedAt ? formatTime(*job.endedAt) : "", excerpt(job.error)});
  }
  printTable(rows);
}

void showJob(Store& store, std::uint64_t id, bool asJson) {
  Job job;
  std::vector<extract::LogLine> log;
  store.read([&](Snapshot& snapshot) {
    job = extract::loadJob(snapshot, id);
    log = extract::loadLog(snapshot, id);
  });
  if (asJson) {
    printJson(toJson(job, log));
    return;
  }
  printJobs({job});
  printLine("");
  for (const extract::LogLine& line : log) {
    printLine(formatTime(line.time) + "  " + line.text);
  }
}

Command jobs() {
  struct Arguments {
    std::optional<std::uint64_t> id;
    std::string extraction;
    std::uint64_t limit = 50;
    bool json = false;
  };
  const auto in = std::make_shared<Arguments>();
  const auto list = [in](Session& session) {
    if (in->id) {
      showJob(session.store(), *in->id, in->json);
      return 0;
    }
    std::vector<Job> found;
    session.store().read([&](Snapshot& snapshot) {
      found = extract::listJobs(snapshot, in->extraction, in->limit);
    });
    boost::json::array all;
    for (const Job& job : found) {
      all.push_back(toJson(job));
    }
    in->json ? printJson({{"jobs", all}}) : printJobs(found);
    return 0;
  };
  return {"jobs",
          "List the latest jobs, or show one with its log",
          "deltagate jobs 12",
          {{"ID", "The job to show", &in->id},
           {"--extraction", "Only the jobs of this extraction", &in->extraction},
           {"--limit", "List at most this many", &in->limit},
           jsonOption(in->json)},
          list};
}

Command cancel() {
  struct Arguments {
    std::uint64_t id = 0;
    bool json = false;
  };
  const auto in = std::make_shared<Arguments>();
  const auto ask = [in](Session& session) {
    Job job = extract::cancelJob(session.store(), in->id);
    const Time patience = now() + extract::leaseTime;
    while (!job.hasEnded() && now() < patience) {
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      job = extract::loadJob(session.store(), in->id);
    }
    if (in->json) {
      printJson(toJson(job));
    }
    tell(fmt::format("job {} {}", job.id,
                     job.hasEnded() ? spelling(job.state) : "is asked to stop"));
    return 0;
  };
  return {"cancel",
          "Stop a job that is queued or running",
          "deltagate cancel 12",
          {{"ID", "The job", &in->id, true}, jsonOption(in->json)},
          ask};
}

}  // namespace

Commands jobCommands() { return {run(), jobs(), cancel()}; }

}  // namespace deltagate::cli
