#include "gateway/queue/clock.hpp"

#include <fmt/chrono.h>

namespace deltagate {

std::string formatTime(Time time) {
  return fmt::format("{:%FT%TZ}", fmt::gmtime(std::chrono::system_clock::to_time_t(time)));
}

}  // namespace deltagate
