#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Numbers, dates and times as spreadsheets in different countries write them.

namespace deltagate {

/// What a text means under each of two conventions, in the form that `readValue` takes; empty
/// where it means nothing. For a number the first is the decimal point and the second the decimal
/// comma; for a date they are the day first and the month first.
struct Meanings {
  std::string first;
  std::string second;

  [[nodiscard]] bool none() const { return first.empty() && second.empty(); }
  [[nodiscard]] bool ambiguous() const {
    return !first.empty() && !second.empty() && first != second;
  }
};

enum class Convention : std::uint8_t { First, Second };

/// What `date_format` says.
struct DateFormat {
  /// Nothing if the year comes first.
  std::optional<Convention> order;
  /// Years from 69 are 19xx, and the others 20xx.
  bool shortYear = false;
  /// Digits with nothing between them.
  bool compact = false;
  bool dotted = false;
};

/// Reads "DD.MM.YYYY", "M/D/YY" or "%d.%m.%Y"; a time after it plays no part.
std::optional<DateFormat> parseDateFormat(std::string_view format);

/// The texts are trimmed and not empty.
void readLocalNumber(std::string_view text, Meanings& meanings);
/// A date, perhaps with a time after it.
void readLocalDate(std::string_view text, const DateFormat& format, Meanings& meanings);
/// Adds "20:26:00" for "8:26 PM" to `out`, and anything that it does not know as it is.
void appendLocalTime(std::string_view text, std::string& out);

}  // namespace deltagate
