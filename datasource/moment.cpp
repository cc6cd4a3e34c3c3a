#include "datasource/moment.hpp"

#include <chrono>

#include "datasource/text.hpp"

namespace deltagate {
namespace {

namespace chrono = std::chrono;

/// Takes the parts of a date or time off the front of a text. Each step says whether it matched.
class Moment {
 public:
  explicit Moment(std::string_view text) : rest_(text) {}

  bool date() {
    if (!digits(4, year_)) {
      return false;
    }
    const bool dashes = skip('-');
    return digits(2, month_) && (!dashes || skip('-')) && digits(2, day_);
  }

  bool time() {
    if (!digits(2, hour_)) {
      return false;
    }
    const bool colons = skip(':');
    if (!digits(2, minute_)) {
      return false;
    }
    if (colons && !skip(':')) {
      return true;
    }
    return digits(2, second_) && (!skip('.') || fraction());
  }

  bool separatorAndTime() {
    if (!skip('T') && !skip('t')) {
      skip(' ');
    }
    return time();
  }

  /// Matches what is left: a zone, or nothing.
  bool zoneAndEnd() {
    zoned_ = !rest_.empty();
    if (!zoned_ || skip('Z') || skip('z')) {
      return rest_.empty();
    }
    const bool west = skip('-');
    unsigned hours = 0;
    unsigned minutes = 0;
    if (!(west || skip('+')) || !digits(2, hours)) {
      return false;
    }
    if ((skip(':') || !rest_.empty()) && !digits(2, minutes)) {
      return false;
    }
    offset_ = chrono::minutes(hours * 60 + minutes) * (west ? -1 : 1);
    return rest_.empty() && hours < 24 && minutes < 60;
  }

  [[nodiscard]] bool timeFollows() const {
    return !rest_.empty() && rest_.find_first_of("Zz+-") != 0;
  }
  [[nodiscard]] bool zoned() const { return zoned_; }
  [[nodiscard]] std::size_t decimals() const { return fraction_.size(); }
  [[nodiscard]] bool midnight() const { return hour_ == 0 && onTheHour(); }
  [[nodiscard]] bool allZeros() const { return year_ + month_ + day_ == 0 && midnight(); }
  [[nodiscard]] bool endOfDay() const { return hour_ == 24 && onTheHour(); }
  [[nodiscard]] bool validDate() const { return year_ >= 1 && year_ <= 9999 && calendar().ok(); }
  [[nodiscard]] bool validTime() const {
    return (hour_ < 24 && minute_ < 60 && second_ < 60) || endOfDay();
  }

  /// Moves to UTC, and from 24:00 to the next day. False if that leaves the years 1 to 9999.
  bool normalise() {
    if (offset_.count() == 0 && hour_ < 24) {
      return true;
    }
    const auto utc = chrono::sys_days(calendar()) + chrono::minutes(hour_ * 60 + minute_) - offset_;
    const auto days = chrono::floor<chrono::days>(utc);
    const chrono::year_month_day date(days);
    year_ = static_cast<unsigned>(static_cast<int>(date.year()));
    month_ = static_cast<unsigned>(date.month());
    day_ = static_cast<unsigned>(date.day());
    hour_ = static_cast<unsigned>((utc - days).count() / 60);
    minute_ = static_cast<unsigned>((utc - days).count() % 60);
    return validDate();
  }

  char* writeDate(char* out) const {
    return writeThree(writeTwo(out, year_ / 100), '-', year_ % 100, month_, day_);
  }

  char* writeTime(char* out) const {
    out = writeThree(out, ':', hour_, minute_, second_);
    if (!fraction_.empty()) {
      *out++ = '.';
      out = std::ranges::copy(fraction_, out).out;
    }
    return out;
  }

 private:
  static char* writeTwo(char* out, unsigned value) {
    *out++ = static_cast<char>('0' + value / 10);
    *out++ = static_cast<char>('0' + value % 10);
    return out;
  }

  static char* writeThree(char* out, char between, unsigned a, unsigned b, unsigned c) {
    out = writeTwo(out, a);
    *out++ = between;
    out = writeTwo(out, b);
    *out++ = between;
    return writeTwo(out, c);
  }

  bool skip(char c) {
    const bool found = rest_.starts_with(c);
    rest_.remove_prefix(found ? 1 : 0);
    return found;
  }

  bool digits(std::size_t count, unsigned& value) {
    if (rest_.size() < count) {
      return false;
    }
    for (std::size_t i = 0; i < count; ++i) {
      if (!isDigit(rest_[i])) {
        return false;
      }
      value = value * 10 + static_cast<unsigned>(rest_[i] - '0');
    }
    rest_.remove_prefix(count);
    return true;
  }

  bool fraction() {
    const std::string_view spelt = rest_.substr(0, rest_.find_first_not_of("0123456789"));
    rest_.remove_prefix(spelt.size());
    fraction_ = spelt.substr(0, spelt.find_last_not_of('0') + 1);
    return !spelt.empty();
  }

  [[nodiscard]] bool onTheHour() const { return minute_ + second_ == 0 && fraction_.empty(); }

  [[nodiscard]] chrono::year_month_day calendar() const {
    return {chrono::year(static_cast<int>(year_)), chrono::month(month_), chrono::day(day_)};
  }

  std::string_view rest_;
  unsigned year_ = 0;
  unsigned month_ = 0;
  unsigned day_ = 0;
  unsigned hour_ = 0;
  unsigned minute_ = 0;
  unsigned second_ = 0;
  std::string_view fraction_;
  bool zoned_ = false;
  chrono::minutes offset_{0};
};

constexpr std::string_view noSuchDay = "is not a day of the calendar.";
constexpr std::string_view noSuchTime = "is not a time of day.";

Reading writeDateAndTime(Moment& moment, char* out, std::string& why) {
  if (!moment.validTime()) {
    return Reading::refused(why, noSuchTime);
  }
  if (!moment.validDate() || !moment.normalise()) {
    return Reading::refused(why, noSuchDay);
  }
  char* end = moment.writeDate(out);
  *end++ = 'T';
  end = moment.writeTime(end);
  if (moment.zoned()) {
    *end++ = 'Z';
  }
  return Reading::value(out, end);
}

}  // namespace

Reading readDate(std::string_view text, char* out, std::string& why) {
  Moment moment(text);
  if (!moment.date() || (moment.timeFollows() && !moment.separatorAndTime()) ||
      !moment.zoneAndEnd()) {
    return Reading::refused(why, "is not a date. Write it as 2024-02-29 or 20240229.");
  }
  if (moment.allZeros()) {
    return {};
  }
  if (!moment.validDate()) {
    return Reading::refused(why, noSuchDay);
  }
  if (!moment.midnight()) {
    return Reading::refused(why, "has a time of day, which DATS would lose. DATETIME keeps it.");
  }
  return Reading::value(out, moment.writeDate(out));
}

Reading readTime(const Field& field, std::string_view text, char* out, std::string& why) {
  Moment moment(text);
  if (!moment.time() || !moment.zoneAndEnd()) {
    return Reading::refused(why, "is not a time. Write it as 08:26:00 or 082600.");
  }
  if (!moment.validTime()) {
    return Reading::refused(why, noSuchTime);
  }
  if (moment.decimals() > field.decimals) {
    return Reading::refused(why, "has a fraction of a second, which TIMS would lose.");
  }
  return Reading::value(out, moment.writeTime(out));
}

Reading readDateTime(std::string_view text, char* out, std::string& why) {
  constexpr std::size_t maxDecimals = 9;
  Moment moment(text);
  if (!moment.date() || (moment.timeFollows() && !moment.separatorAndTime()) ||
      !moment.zoneAndEnd()) {
    return Reading::refused(why, "is not a date and time. Write it as 2024-02-29T08:26:00.");
  }
  if (moment.allZeros()) {
    return {};
  }
  if (moment.zoned()) {
    return Reading::refused(
        why, "has a time zone, which DATETIME would lose. Leave it out, or use UTCLONG.");
  }
  if (moment.decimals() > maxDecimals) {
    return Reading::refused(why, "has more than the 9 decimals of a second that DATETIME holds.");
  }
  return writeDateAndTime(moment, out, why);
}

Reading readInstant(std::string_view text, char* out, std::string& why) {
  constexpr std::size_t maxDecimals = 7;
  Moment moment(text);
  if (!moment.date() || !moment.separatorAndTime() || !moment.zoneAndEnd()) {
    return Reading::refused(why, "is not an instant. Write it as 2024-02-29T08:26:00+01:00.");
  }
  if (moment.allZeros()) {
    return {};
  }
  if (!moment.zoned()) {
    return Reading::refused(
        why, "has no time zone. Add Z or an offset such as +01:00, or use DATETIME.");
  }
  if (moment.decimals() > maxDecimals) {
    return Reading::refused(why, "has more than the 7 decimals of a second that UTCLONG holds.");
  }
  return writeDateAndTime(moment, out, why);
}

}  // namespace deltagate
