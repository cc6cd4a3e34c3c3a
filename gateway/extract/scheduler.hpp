#pragma once

#include <atomic>
#include <list>
#include <string>
#include <thread>

#include "gateway/queue/queues.hpp"

namespace deltagate::extract {

struct Job;

/// Runs the scheduled, the queued and the orphaned jobs of one server group, each on a thread of
/// its own. Any number of them may share a store. Destroying it stops its jobs, and queues them for
/// the next gateway.
class Scheduler {
 public:
  /// Further jobs wait, or go to another gateway.
  static constexpr std::size_t mostJobs = 8;

  Scheduler(Queues& queues, std::string serverGroup);

 private:
  struct Worker {
    std::atomic<bool> done = false;
    std::jthread thread;
  };

  void watch(const std::stop_token& stop);
  void startDueJobs(std::list<Worker>& workers, const std::stop_token& stop);
  void work(const Job& job, const std::stop_token& stop);

  Queues& queues_;
  std::string serverGroup_;
  std::jthread watcher_;
};

}  // namespace deltagate::extract
