#include "gateway/monitor/health.hpp"

#include <spdlog/spdlog.h>

#include "gateway/queue/clock.hpp"

namespace deltagate::monitor {
namespace {

constexpr std::chrono::seconds lookEvery(1);
constexpr std::chrono::seconds writeEvery(10);
constexpr std::chrono::seconds patience(5);
constexpr std::string_view probeKey = "health/probe";

}  // namespace

bool Health::isReady() {
  std::unique_lock lock(mutex_);
  if (!look_.valid() || (Clock::now() >= lookedAt_ + lookEvery &&
                         look_.wait_for(Clock::duration()) == std::future_status::ready)) {
    lookedAt_ = Clock::now();
    look_ = std::async(std::launch::async, [this] { return look(); });
  }
  const std::shared_future<bool> latest = look_;
  const Clock::time_point deadline = lookedAt_ + patience;
  lock.unlock();
  return latest.wait_until(deadline) == std::future_status::ready && latest.get();
}

bool Health::look() noexcept {
  try {
    if (doubted_.exchange(false) || failing_ || Clock::now() >= writtenAt_ + writeEvery) {
      // A store may skip a write that changes nothing.
      store_.write(probeKey, [](Transaction& transaction) {
        transaction.put(probeKey, std::to_string(toMicroseconds(now())));
      });
      writtenAt_ = Clock::now();
    } else {
      store_.get(probeKey);
    }
    if (std::exchange(failing_, false)) {
      spdlog::info("ready again: the store can be written");
    }
  } catch (const std::exception& error) {
    if (!std::exchange(failing_, true)) {
      spdlog::error("not ready: {}", error.what());
    }
  }
  return !failing_;
}

}  // namespace deltagate::monitor
