#include "datasource/number.hpp"

#include <fmt/core.h>

#include <charconv>
#include <tuple>

#include "datasource/text.hpp"

namespace deltagate {
namespace {

/// A number without leading zeros, exponent or negative zero.
struct Digits {
  bool negative = false;
  std::string_view whole;
  std::string_view fraction;  // without trailing zeros
  std::size_t scale = 0;      // the decimals that were spelt, zeros included
};

std::string_view takeDigits(std::string_view& text) {
  std::size_t size = 0;
  while (size < text.size() && isDigit(text[size])) {
    ++size;
  }
  const std::string_view digits(text.data(), size);
  text.remove_prefix(size);
  return digits;
}

bool takeSign(std::string_view& text) {
  const bool minus = text.starts_with('-');
  if (minus || text.starts_with('+')) {
    text.remove_prefix(1);
  }
  return minus;
}

/// Moves the point as `exponent` ("E-2") says. The digits then live in `spare`.
bool applyExponent(Digits& number, std::string_view exponent, std::string& spare) {
  if (exponent.front() != 'e' && exponent.front() != 'E') {
    return false;
  }
  exponent.remove_prefix(1);
  const bool left = takeSign(exponent);
  std::size_t places = 0;
  const auto [end, error] = std::from_chars(exponent.begin(), exponent.end(), places);
  if (error != std::errc() || end != exponent.end() || places > maxExponent) {
    return false;
  }
  spare.assign(left ? places : 0, '0').append(number.whole).append(number.fraction);
  const std::size_t point = number.whole.size() + (left ? 0 : places);
  spare.resize(std::max(spare.size(), point), '0');
  number.whole = std::string_view(spare).substr(0, point);
  number.fraction = std::string_view(spare).substr(point);
  return true;
}

[[gnu::always_inline]] inline bool parse(std::string_view text, Digits& number,
                                         std::string& spare) {
  if (text.back() == '-') {  // SAP's trailing minus
    text.remove_suffix(1);
    number.negative = true;
  } else {
    number.negative = takeSign(text);
  }
  number.whole = takeDigits(text);
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    number.fraction = takeDigits(text);
  }
  if (number.whole.empty() && number.fraction.empty()) {
    return false;
  }
  if (!text.empty() && !applyExponent(number, text, spare)) {
    return false;
  }
  number.scale = number.fraction.size();
  while (number.whole.starts_with('0')) {
    number.whole.remove_prefix(1);
  }
  while (number.fraction.ends_with('0')) {
    number.fraction.remove_suffix(1);
  }
  number.negative = number.negative && !(number.whole.empty() && number.fraction.empty());
  return true;
}

/// Numbers are short, so a plain loop beats a call of memcpy.
char* write(const Digits& number, std::size_t scale, char* out) {
  if (number.negative) {
    *out++ = '-';
  }
  if (number.whole.empty()) {
    *out++ = '0';
  }
  for (const char digit : number.whole) {
    *out++ = digit;
  }
  if (scale != 0) {
    *out++ = '.';
  }
  for (std::size_t i = 0; i < scale; ++i) {
    *out++ = i < number.fraction.size() ? number.fraction[i] : '0';
  }
  return out;
}

[[gnu::cold]] Reading notANumber(std::string_view text, std::string& why) {
  return Reading::refused(
      why,
      text.find(',') == std::string_view::npos
          ? "is not a number."
          : "is not a number. Write it with a decimal point, and with no thousands separator.");
}

/// The digits from the first to the last that is not zero.
std::string significant(const Digits& number) {
  std::string digits = std::string(number.whole).append(number.fraction);
  digits.erase(digits.find_last_not_of('0') + 1);
  return digits.erase(0, digits.find_first_not_of('0'));
}

/// Whether a program that holds `value` could have printed these digits for it.
bool spellsDouble(const Digits& number, bool plainInteger, double value) {
  constexpr std::size_t alwaysKept = 15;
  constexpr std::size_t usuallyPrinted = 17;
  const std::string sent = significant(number);
  if (sent.size() <= (plainInteger ? alwaysKept : usuallyPrinted)) {
    return true;
  }
  const auto printsAsSent = [&](const std::string& text) {
    Digits printed;
    std::string spare;
    return parse(text, printed, spare) && significant(printed) == sent;
  };
  return printsAsSent(fmt::format("{}", value)) ||
         printsAsSent(fmt::format("{:.{}e}", value, sent.size() - 1));
}

}  // namespace

Reading readInteger(const Field& field, std::string_view text, char* out, std::string& why) {
  Digits number;
  std::string spare;
  if (!parse(text, number, spare)) {
    return notANumber(text, why);
  }
  if (!number.fraction.empty()) {
    return Reading::refused(
        why, fmt::format("has decimals, and {} holds whole numbers.", describeType(field)));
  }
  return Reading::value(out, write(number, 0, out));
}

Reading readDecimal(const Field& field, std::string_view text, char* out, std::string& why) {
  Digits number;
  std::string spare;
  if (!parse(text, number, spare)) {
    return notANumber(text, why);
  }
  if (field.length == 0) {
    return Reading::value(out, write(number, number.scale, out));
  }
  if (number.fraction.size() > field.decimals) {
    return Reading::refused(
        why, fmt::format("has {} decimals, and {} holds {}. Round it at the source, or raise "
                         "`decimals` and activate the DataSource again.",
                         number.fraction.size(), describeType(field), field.decimals));
  }
  if (number.whole.size() > field.length - field.decimals) {
    return Reading::refused(
        why, fmt::format("has {} digits before the point, and {} holds {}. If the value is right, "
                         "raise `length` and activate the DataSource again.",
                         number.whole.size(), describeType(field), field.length - field.decimals));
  }
  return Reading::value(out, write(number, field.decimals, out));
}

Reading readDouble(std::string_view text, char* out, std::string& why) {
  constexpr std::size_t longestDouble = 32;
  Digits number;
  std::string spare;
  if (!parse(text, number, spare)) {
    return notANumber(text, why);
  }
  double value = 0;
  if (std::from_chars(out, write(number, number.fraction.size(), out), value).ec != std::errc()) {
    return Reading::refused(why, "is beyond the range of FLTP.");
  }
  const bool plainInteger = text.find_first_of(".eE") == std::string_view::npos;
  if (!spellsDouble(number, plainInteger, value)) {
    return Reading::refused(why, "has more digits than FLTP keeps. DEC holds it exactly.");
  }
  return Reading::value(out, std::to_chars(out, out + longestDouble, value).ptr);
}

std::weak_ordering compareDecimals(std::string_view a, std::string_view b) {
  Digits left;
  Digits right;
  std::string spare;
  parse(a, left, spare);
  parse(b, right, spare);
  if (left.negative != right.negative) {
    return left.negative ? std::weak_ordering::less : std::weak_ordering::greater;
  }
  const auto magnitude = [](const Digits& number) {
    return std::tuple(number.whole.size(), number.whole, number.fraction);
  };
  return left.negative ? magnitude(right) <=> magnitude(left)
                       : magnitude(left) <=> magnitude(right);
}

}  // namespace deltagate
