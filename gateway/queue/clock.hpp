#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace deltagate {

/// The time that the store keeps.
using Time = std::chrono::sys_time<std::chrono::microseconds>;

inline Time now() { return std::chrono::floor<Time::duration>(std::chrono::system_clock::now()); }

inline std::uint64_t toMicroseconds(Time time) {
  return static_cast<std::uint64_t>(time.time_since_epoch().count());
}

inline Time fromMicroseconds(std::uint64_t count) { return Time(Time::duration(count)); }

/// "2024-02-29T07:26:00Z"
std::string formatTime(Time time);

}  // namespace deltagate
