#include "gateway/extract/job.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/locale/encoding_utf.hpp>
#include <charconv>
#include <csignal>
#include <fstream>

#include "datasource/json_forms.hpp"
#include "datasource/text.hpp"

namespace deltagate::extract {
namespace {

namespace json = boost::json;

constexpr std::array<std::string_view, 5> stateNames{"queued", "running", "finished", "failed",
                                                     "cancelled"};
constexpr std::string_view jobPrefix = "job/";

std::string jobKey(std::uint64_t id) { return fmt::format("{}{:012}", jobPrefix, id); }
std::string logKey(std::uint64_t id) { return fmt::format("job-log/{:012}", id); }

/// The boot and the namespace within which process IDs mean the same; empty if unknown.
std::string thisMachine() {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  std::error_code failure;
  const std::string space = std::filesystem::read_symlink("/proc/self/ns/pid", failure);
  return boot.empty() || failure ? "" : boot + ' ' + space;
}

json::value shown(const std::optional<Time>& time) {
  return time ? json::value(formatTime(*time)) : json::value();
}

std::optional<Time> timeAt(const json::value& stored, std::string_view key) {
  const std::uint64_t count = countAt(stored, key);
  return count == 0 ? std::nullopt : std::optional(fromMicroseconds(count));
}

Job parseJob(const std::string& text) {
  const json::value stored = json::parse(text);
  const auto* const state = std::ranges::find(stateNames, textAt(stored, "state"));
  return {.id = countAt(stored, "job"),
          .extraction = textAt(stored, "extraction"),
          .overrides = overridesFromJson(stored.at("overrides")),
          .state = static_cast<JobState>(state - stateNames.begin()),
          .counts = {countAt(stored, "records"), countAt(stored, "packages"),
                     countAt(stored, "bundles"), countAt(stored, "parked")},
          .error = stored.at("error").is_null() ? "" : textAt(stored, "error"),
          .queuedAt = timeAt(stored, "queued_at").value(),
          .startedAt = timeAt(stored, "started_at"),
          .endedAt = timeAt(stored, "ended_at"),
          .attempt = countAt(stored, "attempts"),
          .holder = {textAt(stored, "machine"), countAt(stored, "process"),
                     fromMicroseconds(countAt(stored, "seen"))},
          .cancelling = stored.at("cancelling").as_bool(),
          .reloaded = stored.at("reloaded").as_bool(),
          .delivered = stored.at("delivered").as_bool()};
}

[[noreturn]] void unknownJob(std::string_view id) {
  throw Error(ErrorName::NotFound,
              fmt::format("There is no job {}. `deltagate jobs` shows those that are kept.", id));
}

/// JSON holds UTF-8 only, and a database's or a receiver's words may be anything.
std::string toUtf8(const std::string& text) { return boost::locale::conv::utf_to_utf<char>(text); }

void note(Transaction& transaction, const Job& job, std::string text) {
  appendLog(transaction, job.id, std::array{LogLine{now(), std::move(text)}});
}

}  // namespace

std::string_view spelling(JobState state) { return stateNames.at(static_cast<std::size_t>(state)); }

bool Job::isOrphan() const {
  if (state != JobState::Running) {
    return false;
  }
  const bool gone = !holder.machine.empty() && holder.machine == thisMachine() &&
                    kill(static_cast<pid_t>(holder.process), 0) != 0 && errno == ESRCH;
  return gone || now() - holder.seen > leaseTime;
}

json::object toJson(const Job& job) {
  return {{"job", job.id},
          {"extraction", job.extraction},
          {"state", spelling(job.state)},
          {"records", job.counts.records},
          {"packages", job.counts.packages},
          {"bundles", job.counts.bundles},
          {"parked", job.counts.parked},
          {"error", job.error.empty() ? json::value() : json::value(job.error)},
          {"overrides", toJson(job.overrides)},
          {"attempts", job.attempt},
          {"queued_at", shown(job.queuedAt)},
          {"started_at", shown(job.startedAt)},
          {"ended_at", shown(job.endedAt)}};
}

json::object toJson(const Job& job, const std::vector<LogLine>& log) {
  json::object object = toJson(job);
  json::array& lines = object["log"].emplace_array();
  for (const LogLine& line : log) {
    lines.push_back({{"time", formatTime(line.time)}, {"text", line.text}});
  }
  return object;
}

Job loadJob(Snapshot& snapshot, std::uint64_t id) {
  const std::optional<std::string> text = snapshot.get(jobKey(id));
  if (!text) {
    unknownJob(std::to_string(id));
  }
  return parseJob(*text);
}

Job loadJob(Store& store, std::uint64_t id) {
  Job job;
  store.read([&](Snapshot& snapshot) { job = loadJob(snapshot, id); });
  return job;
}

std::uint64_t readJobId(std::string_view text) {
  std::uint64_t id = 0;
  if (!allDigits(text) || std::from_chars(text.begin(), text.end(), id).ec != std::errc()) {
    unknownJob(quote(text));
  }
  return id;
}

std::vector<Job> listJobs(Snapshot& snapshot, std::string_view extraction, std::size_t limit) {
  const bool all = extraction.empty();
  std::vector<Job> jobs;
  for (const Entry& entry :
       snapshot.list(all ? std::string(jobPrefix) : Extraction::keyOf(extraction, jobPrefix),
                     std::min<std::size_t>(limit, INT32_MAX), {}, Snapshot::Order::Descending)) {
    jobs.push_back(all ? parseJob(entry.value) : loadJob(snapshot, readJobId(entry.value)));
  }
  return jobs;
}

std::optional<Job> latestJob(Snapshot& snapshot, std::string_view extraction) {
  const std::vector<Job> jobs = listJobs(snapshot, extraction, 1);
  return jobs.empty() ? std::nullopt : std::optional(jobs.front());
}

std::vector<LogLine> loadLog(Snapshot& snapshot, std::uint64_t id) {
  const json::value stored = json::parse(snapshot.get(logKey(id)).value_or("[]"));
  std::vector<LogLine> log;
  for (const json::value& line : stored.as_array()) {
    log.push_back({fromMicroseconds(countAt(line, "time")), textAt(line, "text")});
  }
  return log;
}

void saveJob(Transaction& transaction, const Job& job) {
  json::object stored = toJson(job);
  stored["queued_at"] = toMicroseconds(job.queuedAt);
  stored["started_at"] = toMicroseconds(job.startedAt.value_or(Time()));
  stored["ended_at"] = toMicroseconds(job.endedAt.value_or(Time()));
  stored["machine"] = job.holder.machine;
  stored["process"] = job.holder.process;
  stored["seen"] = toMicroseconds(job.holder.seen);
  stored["cancelling"] = job.cancelling;
  stored["reloaded"] = job.reloaded;
  stored["delivered"] = job.delivered;
  transaction.put(jobKey(job.id), json::serialize(stored));
}

void appendLog(Transaction& transaction, std::uint64_t id, std::span<const LogLine> lines) {
  constexpr std::ptrdiff_t keptFirst = 20;
  std::vector<LogLine> log = loadLog(transaction, id);
  log.insert(log.end(), lines.begin(), lines.end());
  if (log.size() > keptLogLines) {
    log.erase(log.begin() + keptFirst, log.end() - (keptLogLines - keptFirst));
    log[keptFirst].text = "Lines are left out here.";
  }
  json::array stored;
  for (const LogLine& line : log) {
    stored.push_back({{"time", toMicroseconds(line.time)}, {"text", toUtf8(line.text)}});
  }
  transaction.put(logKey(id), json::serialize(stored));
}

void eraseOldJobs(Transaction& transaction, std::string_view extraction, std::size_t kept) {
  const std::vector<Entry> index = transaction.list(Extraction::keyOf(extraction, jobPrefix));
  for (std::size_t i = 0; i + kept < index.size(); ++i) {
    transaction.erase(index[i].key);
    transaction.erase(jobKey(readJobId(index[i].value)));
    transaction.erase(logKey(readJobId(index[i].value)));
  }
}

void requireNoJob(Transaction& transaction, const Extraction& extraction) {
  std::optional<Job> job = latestJob(transaction, extraction.name);
  if (job && job->isOrphan()) {
    endJob(transaction, *job, JobState::Failed, "Its process died, or fell silent.");
  } else if (job && !job->hasEnded()) {
    throw Error(ErrorName::Conflict,
                fmt::format("The job {0} of {1} is still {2}. Wait for it, or end it with "
                            "`deltagate cancel {0}`.",
                            job->id, extraction.name, spelling(job->state)));
  }
}

Job addJob(Transaction& transaction, const Extraction& extraction, const Overrides& overrides) {
  constexpr std::string_view counter = "counter/job";
  if (const std::string given = json::serialize(toJson(overrides)); toUtf8(given) != given) {
    throw Error(ErrorName::InvalidRequest, "A job's conditions, path and topic must be UTF-8.");
  }
  requireNoJob(transaction, extraction);
  transaction.lock(counter);
  Job job{.id = readJobId(transaction.get(counter).value_or("0")) + 1,
          .extraction = extraction.name,
          .overrides = overrides,
          .queuedAt = now()};
  transaction.put(counter, std::to_string(job.id));
  transaction.put(extraction.key(jobKey(job.id)), std::to_string(job.id));
  saveJob(transaction, job);
  eraseOldJobs(transaction, extraction.name, keptJobs);
  return job;
}

void takeJob(Transaction& transaction, Job& job) {
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), HOST_NAME_MAX);
  note(transaction, job,
       fmt::format("{} by process {} on {}.",
                   job.state == JobState::Running ? "Its process died, or fell silent. Taken up"
                                                  : "Started",
                   getpid(), host.data()));
  job.state = JobState::Running;
  job.startedAt = job.startedAt.value_or(now());
  job.holder = {thisMachine(), static_cast<std::uint64_t>(getpid()), now()};
  ++job.attempt;
  saveJob(transaction, job);
}

void endJob(Transaction& transaction, Job& job, JobState state, const std::string& why) {
  job.state = state;
  job.endedAt = now();
  if (state != JobState::Finished) {
    job.error = toUtf8(fmt::format("{} Before that, {} got through.", why, describe(job.counts)));
  }
  note(transaction, job,
       job.error.empty() ? fmt::format("Finished: {}.", describe(job.counts)) : job.error);
  saveJob(transaction, job);
}

std::string describe(const Counts& counts) {
  const auto several = [](std::uint64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
  };
  std::string text = several(counts.records, "record");
  if (counts.bundles != 0 || counts.packages != 0) {
    text += " in " + (counts.bundles == 0 ? several(counts.packages, "package")
                                          : several(counts.bundles, "bundle"));
  }
  return counts.parked == 0 ? text : fmt::format("{} (and {} parked)", text, counts.parked);
}

Job cancelJob(Store& store, std::uint64_t id) {
  Job job = loadJob(store, id);
  store.write(Extraction::scopeOf(job.extraction), [&](Transaction& transaction) {
    job = loadJob(transaction, id);
    if (job.hasEnded()) {
      throw Error(ErrorName::Conflict,
                  fmt::format("The job {} is over already: {}.", id, spelling(job.state)));
    }
    job.cancelling = true;
    if (job.state == JobState::Queued || job.isOrphan()) {
      endJob(transaction, job, JobState::Cancelled, "It was cancelled.");
    } else {
      saveJob(transaction, job);
    }
  });
  return job;
}

}  // namespace deltagate::extract
