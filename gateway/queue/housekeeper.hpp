#pragma once

#include <thread>

#include "gateway/store/store.hpp"

namespace deltagate {

/// Does `work`, which must not throw, at once and then after each pause, for as long as the thread
/// exists. The thread takes no signals.
std::jthread repeatEvery(std::chrono::seconds pause,
                         std::function<void(const std::stop_token&)> work);

/// Deletes what has expired, every few seconds, on a thread of its own and for as long as it
/// exists. Failures are logged, and tried again.
std::jthread startHousekeeper(Store& store);

}  // namespace deltagate
