#pragma once

#include <thread>

#include "gateway/store/store.hpp"

namespace deltagate {

/// Deletes what has expired, every few seconds, on a thread of its own and for as long as it
/// exists. Failures are logged, and tried again.
std::jthread startHousekeeper(Store& store);

}  // namespace deltagate
