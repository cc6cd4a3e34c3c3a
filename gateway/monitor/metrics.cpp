#include "gateway/monitor/metrics.hpp"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <algorithm>

#include "gateway/api/queue_routes.hpp"
#include "gateway/api/reject_routes.hpp"
#include "gateway/extract/job.hpp"

namespace deltagate::monitor {
namespace {

using prometheus::Labels;

/// The values of one scrape, so that what has been removed leaves no series behind.
class Scrape {
 public:
  template <class Number>
  void gauge(const std::string& name, const std::string& help, const Labels& labels, Number value) {
    prometheus::BuildGauge()
        .Name("deltagate_" + name)
        .Help(help)
        .Register(registry)
        .Add(labels)
        .Set(static_cast<double>(value));
  }

  void total(const std::string& name, const std::string& help, const Labels& labels,
             std::uint64_t value) {
    prometheus::BuildCounter()
        .Name("deltagate_" + name)
        .Help(help)
        .Register(registry)
        .Add(labels)
        .Increment(static_cast<double>(value));
  }

  prometheus::Registry registry;
};

void addQueue(Scrape& scrape, Snapshot& snapshot, const QueuePtr& queue) {
  const QueueStatus status = readStatus(snapshot, queue);
  const Labels labels{{"datasource", queue->source().name}};
  scrape.total("posted_records_total", "Records ever posted, by any gateway", labels,
               status.lastSeq);
  scrape.gauge("queue_records", "Records that the queue holds", labels, status.records);
  scrape.gauge("queue_messages", "Messages that the queue holds", labels, status.messages);
  scrape.gauge("open_rejects", "Refused messages that are kept", labels,
               countRejects(snapshot, RejectOwner::of(*queue)));
  for (const Subscriber& subscriber : status.subscribers) {
    scrape.gauge("subscriber_lag_records", "Records that the subscriber has not confirmed",
                 {*labels.begin(), {"subscriber", subscriber.name}},
                 status.lastSeq - subscriber.confirmedSeq);
  }
}

void addExtraction(Scrape& scrape, Snapshot& snapshot, const std::string& name) {
  using enum extract::JobState;
  using extract::Job;
  const Labels labels{{"extraction", name}};
  scrape.gauge("parked_bundles", "Refused bundles that are kept", labels,
               countRejects(snapshot, {RejectOwner::Kind::Extraction, name}));
  const std::vector<Job> jobs = extract::listJobs(snapshot, name, extract::keptJobs);
  for (const auto state : {Queued, Running, Finished, Failed, Cancelled}) {
    scrape.gauge("jobs", "The extraction's kept jobs in this state",
                 {*labels.begin(), {"state", std::string(spelling(state))}},
                 std::ranges::count(jobs, state, &Job::state));
  }
  const auto ended = std::ranges::find_if(jobs, &Job::hasEnded);
  scrape.gauge("last_job_failed", "1 if the last job that ended failed", labels,
               ended != jobs.end() && ended->state == Failed);
  if (const auto finished = std::ranges::find(jobs, Finished, &Job::state);
      finished != jobs.end()) {
    scrape.gauge("last_success_timestamp_seconds", "When a job last finished", labels,
                 toMicroseconds(finished->endedAt.value_or(Time())) / 1'000'000);
  }
}

}  // namespace

class Metrics::Requests {
 public:
  void count(const std::string& route, int status, double seconds) {
    static const prometheus::Histogram::BucketBoundaries bounds{
        0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30};
    // Finding a series by its labels costs more than the rest of a small request's bookkeeping.
    const std::lock_guard lock(mutex_);
    auto& [counter, histogram] = series_[route][status];
    if (counter == nullptr) {
      const std::string label = route.empty() ? "none" : route;
      histogram = &durations_.Add({{"route", label}}, bounds);
      counter = &totals_.Add({{"route", label}, {"status", std::to_string(status)}});
    }
    counter->Increment();
    histogram->Observe(seconds);
  }

  prometheus::Registry registry;

 private:
  using Series = std::pair<prometheus::Counter*, prometheus::Histogram*>;

  prometheus::Family<prometheus::Counter>& totals_ =
      prometheus::BuildCounter()
          .Name("deltagate_http_requests_total")
          .Help("Requests that this gateway has answered")
          .Register(registry);
  prometheus::Family<prometheus::Histogram>& durations_ =
      prometheus::BuildHistogram()
          .Name("deltagate_http_request_duration_seconds")
          .Help("From a request's head to the start of its reply")
          .Register(registry);
  std::mutex mutex_;
  std::map<std::string, std::map<int, Series>> series_;
};

Metrics::Metrics(Queues& queues) : queues_(queues), requests_(std::make_unique<Requests>()) {}

Metrics::~Metrics() = default;

void Metrics::count(const std::string& route, int status, double seconds) {
  requests_->count(route, status, seconds);
}

std::string Metrics::write(const http::Caller& caller) {
  Scrape scrape;
  bool readable = true;
  try {
    const std::vector<QueuePtr> queues = api::visibleQueues(queues_, caller);
    queues_.store.read([&](Snapshot& snapshot) {
      for (const QueuePtr& queue : queues) {
        addQueue(scrape, snapshot, queue);
      }
      for (const extract::Extraction& extraction : extract::loadExtractions(snapshot)) {
        if (api::maySee(caller, {RejectOwner::Kind::Extraction, extraction.name})) {
          addExtraction(scrape, snapshot, extraction.name);
        }
      }
    });
  } catch (const Error&) {
    readable = false;  // and the count of failed requests is wanted more than ever
  }
  scrape.gauge("store_readable", "0 if this scrape lacks what the store holds", {}, readable);
  const prometheus::TextSerializer serializer;
  // Requests are not counted by DataSource, so they are for callers who may see every one.
  return serializer.Serialize(scrape.registry.Collect()) +
         (caller.subjects.empty() ? serializer.Serialize(requests_->registry.Collect()) : "");
}

}  // namespace deltagate::monitor
