#include "gateway/monitor/throughput.hpp"

#include <spdlog/spdlog.h>

#include "gateway/queue/housekeeper.hpp"

namespace deltagate::monitor {

Throughput::Throughput(Queues& queues)
    : queues_(queues), sampler_(repeatEvery(step, [this](const std::stop_token& /*stop*/) {
        try {
          sample();
        } catch (const std::exception& error) {
          spdlog::debug("cannot measure the throughput: {}", error.what());
        }
      })) {}

void Throughput::sample() {
  std::map<QueueId, History> seen;
  queues_.store.read([&](Snapshot& snapshot) {
    for (const QueuePtr& queue : loadQueues(snapshot)) {
      seen[queue->id] = {std::chrono::steady_clock::now(), queue->head(snapshot).lastSeq};
    }
  });
  const std::lock_guard lock(mutex_);
  for (auto& [id, history] : seen) {
    const auto before = histories_.find(id);
    if (before == histories_.end() || before->second.lastSeq > history.lastSeq) {
      continue;
    }
    const std::chrono::duration<double> passed = history.seenAt - before->second.seenAt;
    // Steps in which the store could not be read share what arrived in them.
    const auto steps =
        std::clamp<std::size_t>(static_cast<std::size_t>(passed / step), 1, keptSteps);
    std::deque<double>& rates = history.rates = std::move(before->second.rates);
    rates.insert(rates.end(), steps,
                 static_cast<double>(history.lastSeq - before->second.lastSeq) / passed.count());
    while (rates.size() > keptSteps) {
      rates.pop_front();
    }
  }
  histories_ = std::move(seen);
}

std::deque<double> Throughput::recent(const Queue& queue) {
  const std::lock_guard lock(mutex_);
  const auto found = histories_.find(queue.id);
  return found == histories_.end() ? std::deque<double>() : found->second.rates;
}

}  // namespace deltagate::monitor
