#pragma once

#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>

#include "gateway/queue/message.hpp"

namespace deltagate {

/// Posts messages with group commit. It has no thread: a caller who finds the store idle commits
/// at once, and callers who arrive meanwhile share the next commit. Safe across threads.
class Poster {
 public:
  explicit Poster(Store& store) : store_(store) {}

  /// Returns once the records are on disk. After STORE_UNAVAILABLE they may be there or not, which
  /// posting again with the same ID settles; after any other error they are not.
  Receipt post(Message& message);

  /// Waits until the queue has a record after `seq`, whichever process posts it. False if
  /// `timeout` passes first, or once `stopWaiting` has been called.
  bool waitForRecords(const Queue& queue, std::uint64_t seq, std::chrono::milliseconds timeout);
  void stopWaiting();

 private:
  struct Waiter;

  /// The callers who share a lock in the store.
  struct Lane {
    bool committing = false;
    std::vector<Waiter*> waiting;
  };

  void lead(Lane& lane, const Waiter& leader);
  void commit(std::vector<Delivery*> group);

  Store& store_;
  std::mutex mutex_;
  std::map<QueueId, Lane> lanes_;
  std::condition_variable committed_;
  std::uint64_t commits_ = 0;
  bool stopped_ = false;
};

}  // namespace deltagate
