#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

namespace deltagate::cli {

/// A progress bar on standard error, if that is a terminal. It shows once the work has taken a
/// moment, and is wiped when it is destroyed. For one thread at a time.
class Progress {
 public:
  enum class Unit : std::uint8_t { Records, Bytes };

  Progress(std::string label, Unit unit, std::optional<std::uint64_t> total = std::nullopt);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { wipe(); }

  void setTotal(std::optional<std::uint64_t> total) { total_ = total; }

  /// `done` counts from the start. Cheap enough to call for every batch.
  void show(std::uint64_t done);

  /// Makes room for a message; the next `show` brings the bar back.
  void wipe();

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] std::string amount(double count) const;

  std::string label_;
  Unit unit_;
  std::optional<std::uint64_t> total_;
  bool terminal_;
  bool visible_ = false;
  Clock::time_point started_ = Clock::now();
  Clock::time_point drawn_ = started_;
};

}  // namespace deltagate::cli
