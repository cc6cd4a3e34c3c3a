#pragma once

#include <atomic>
#include <chrono>
#include <future>
#include <mutex>

#include "gateway/store/store.hpp"

namespace deltagate::monitor {

/// Whether the store can be written. However many ask, it looks once a second at most, and while
/// all is well only every tenth look is a write. Safe across threads.
class Health {
 public:
  explicit Health(Store& store) : store_(store) {}

  /// A store that does not answer within a few seconds is not ready.
  bool isReady();

  /// Makes the next look a write, since a request has failed.
  void doubt() { doubted_ = true; }

 private:
  using Clock = std::chrono::steady_clock;

  bool look() noexcept;

  Store& store_;
  std::atomic<bool> doubted_ = true;
  /// These two belong to the one look that runs at a time.
  Clock::time_point writtenAt_;
  bool failing_ = false;

  std::mutex mutex_;
  Clock::time_point lookedAt_;
  std::shared_future<bool> look_;
};

}  // namespace deltagate::monitor
