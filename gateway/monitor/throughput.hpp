#pragma once

#include <deque>
#include <thread>

#include "gateway/queue/queues.hpp"

namespace deltagate::monitor {

/// Watches how fast each queue grows, whichever process posts into it. Safe across threads.
class Throughput {
 public:
  static constexpr std::chrono::seconds step{5};
  static constexpr std::size_t keptSteps = 180;

  explicit Throughput(Queues& queues);

  /// Records a second in each of the last steps, the latest last.
  std::deque<double> recent(const Queue& queue);

 private:
  struct History {
    std::chrono::steady_clock::time_point seenAt;
    std::uint64_t lastSeq = 0;
    std::deque<double> rates;
  };

  void sample();

  Queues& queues_;
  std::mutex mutex_;
  std::map<QueueId, History> histories_;
  std::jthread sampler_;
};

}  // namespace deltagate::monitor
