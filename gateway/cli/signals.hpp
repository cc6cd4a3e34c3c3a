#pragma once

#include <functional>
#include <thread>

namespace deltagate::cli {

/// Calls `stop`, on a thread of its own, at the first SIGTERM or SIGINT; a second one ends the
/// process. Make it before any other thread, since threads inherit what it sets up.
class StopSignal {
 public:
  explicit StopSignal(std::function<void()> stop);
  StopSignal(const StopSignal&) = delete;
  StopSignal& operator=(const StopSignal&) = delete;
  ~StopSignal();

 private:
  std::jthread thread_;
};

}  // namespace deltagate::cli
