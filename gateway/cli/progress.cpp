#include "gateway/cli/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "datasource/text.hpp"

namespace deltagate::cli {
namespace {

constexpr std::chrono::milliseconds redrawAfter{100};
constexpr std::size_t barColumns = 20;

/// With wrapping switched off meanwhile, so that a narrow terminal cuts the line and does not
/// scroll.
void draw(std::string_view line) {
  static_cast<void>(std::fputs(fmt::format("\r\x1b[K\x1b[?7l{}\x1b[?7h", line).c_str(), stderr));
}

}  // namespace

Progress::Progress(std::string label, Unit unit, std::optional<std::uint64_t> total)
    : label_(std::move(label)),
      unit_(unit),
      total_(total),
      terminal_(::isatty(STDERR_FILENO) == 1) {}

void Progress::show(std::uint64_t done) {
  if (!terminal_ || Clock::now() - drawn_ < redrawAfter) {
    return;
  }
  drawn_ = Clock::now();
  const auto count = static_cast<double>(done);
  const double seconds = std::chrono::duration<double>(drawn_ - started_).count();
  std::string bar;
  std::string left;
  if (total_.value_or(0) != 0 && done != 0) {
    const double share = std::min(1.0, count / static_cast<double>(*total_));
    bar = fmt::format("[{:<{}}] {:3.0f}%  ",
                      std::string(static_cast<std::size_t>(share * barColumns), '#'), barColumns,
                      share * 100);
    left = fmt::format(", {:.0f} s left", seconds / share - seconds);
  }
  draw(fmt::format("{}  {}{}, {}/s{}", excerpt(label_), bar, amount(count), amount(count / seconds),
                   left));
  visible_ = true;
}

void Progress::wipe() {
  if (visible_) {
    draw({});
    visible_ = false;
  }
}

std::string Progress::amount(double count) const {
  return unit_ == Unit::Bytes ? fmt::format("{:.1f} MB", count / 1e6)
                              : fmt::format("{:.0f} records", count);
}

}  // namespace deltagate::cli
