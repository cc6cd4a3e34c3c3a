#include "datasource/value.hpp"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cstring>

#include "datasource/error.hpp"
#include "datasource/moment.hpp"
#include "datasource/number.hpp"
#include "datasource/text.hpp"

namespace deltagate {
namespace {

Reading copy(std::string_view text, char* out) {
  return Reading::value(out, std::ranges::copy(text, out).out);
}

[[gnu::cold]] Reading tooLong(const Field& field, std::size_t size, std::string_view unit,
                              std::string& why) {
  return Reading::refused(why, fmt::format("has {} {}, and {} holds {}.", size, unit,
                                           describeType(field), field.length));
}

Reading padWithZeros(const Field& field, std::string_view digits, char* out, std::string& why) {
  while (digits.size() > field.length && digits.front() == '0') {
    digits.remove_prefix(1);
  }
  if (digits.size() > field.length) {
    return tooLong(field, digits.size(), "digits", why);
  }
  char* const start = std::fill_n(out, field.length - digits.size(), '0');
  return Reading::value(out, std::ranges::copy(digits, start).out);
}

Reading readCharacters(const Field& field, std::string_view text, char* out, std::string& why) {
  while (text.ends_with(' ')) {
    text.remove_suffix(1);
  }
  if (field.alpha) {
    if (const std::string_view digits = trim(text); !digits.empty() && allDigits(digits)) {
      return padWithZeros(field, digits, out, why);
    }
  }
  if (field.length != 0 && text.size() > field.length) {
    if (const std::size_t size = countCharacters(text); size > field.length) {
      return tooLong(field, size, "characters", why);
    }
  }
  return copy(text, out);
}

Reading readBool(std::string_view text, char* out, std::string& why) {
  if (text == "1" || equalIgnoringCase(text, "true") || equalIgnoringCase(text, "X")) {
    return copy("true", out);
  }
  if (text == "0" || equalIgnoringCase(text, "false")) {
    return copy("false", out);
  }
  return Reading::refused(why, "is none of true, false, 1, 0 and X.");
}

Reading readRaw(const Field& field, std::string_view text, char* out, std::string& why) {
  const std::optional<std::string> bytes = decodeBase64(text);
  if (!bytes) {
    return Reading::refused(why, "is not base64.");
  }
  if (field.length != 0 && bytes->size() > field.length) {
    return tooLong(field, bytes->size(), "bytes", why);
  }
  return Reading::value(out, std::ranges::remove_copy_if(text, out, isSpace).out);
}

double toDouble(std::string_view text) {
  double value = 0;
  std::from_chars(text.begin(), text.end(), value);
  return value;
}

}  // namespace

Reading readValue(const Field& field, std::string_view text, char* out, std::string& why) {
  if (isText(field.type)) {
    return field.type == Type::String ? copy(text, out) : readCharacters(field, text, out, why);
  }
  text = trim(text);
  if (text.empty()) {
    return {};
  }
  switch (field.type) {
    case Type::Numc:
      return allDigits(text)
                 ? padWithZeros(field, text, out, why)
                 : Reading::refused(why, "has more than digits, and NUMC holds digits only.");
    case Type::Fltp:
      return readDouble(text, out, why);
    case Type::Dats:
      return readDate(text, out, why);
    case Type::Tims:
      return readTime(field, text, out, why);
    case Type::DateTime:
      return readDateTime(text, out, why);
    case Type::UtcLong:
      return readInstant(text, out, why);
    case Type::Bool:
      return readBool(text, out, why);
    case Type::Raw:
      return readRaw(field, text, out, why);
    default:
      return isInteger(field.type) ? readInteger(field, text, out, why)
                                   : readDecimal(field, text, out, why);
  }
}

bool checkRange(const Field& field, std::string_view integer, bool negated, std::string& why) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 4> ranges{{
      {"0", "255"},
      {"-32768", "32767"},
      {"-2147483648", "2147483647"},
      {"-9223372036854775808", "9223372036854775807"},
  }};
  const auto [least, most] =
      ranges.at(static_cast<std::size_t>(field.type) - static_cast<std::size_t>(Type::Int1));
  if (field.type != Type::Int1 && integer.size() < most.size()) {
    return true;
  }
  const std::string value = negated ? negate(integer) : std::string(integer);
  if (compareDecimals(value, least) >= 0 && compareDecimals(value, most) <= 0) {
    return true;
  }
  why = fmt::format("is{} outside the range of {}, {} to {}.",
                    negated ? ", once the image's negation is undone," : "", spelling(field.type),
                    least, most);
  return false;
}

std::optional<std::string> canonicalValue(const Field& field, std::string_view text) {
  std::string value(roomFor(field, text), '\0');
  std::string why;
  const Reading reading = readValue(field, text, value.data(), why);
  if (reading.outcome == Reading::Outcome::Null) {
    return std::nullopt;
  }
  value.resize(reading.size);
  if (reading.outcome == Reading::Outcome::Refused ||
      (isInteger(field.type) && !checkRange(field, value, false, why))) {
    throw Error(ErrorName::InvalidRequest, fmt::format("{}: {} {}", field.name, quote(text), why));
  }
  return value;
}

std::string negate(std::string_view number) {
  if (number.starts_with('-')) {
    return std::string(number.substr(1));
  }
  const bool zero = number.find_first_not_of("0.") == std::string_view::npos;
  return std::string(zero ? "" : "-").append(number);
}

std::weak_ordering compareValues(Type type, std::string_view a, std::string_view b) {
  if (type == Type::Fltp) {
    return std::weak_order(toDouble(a), toDouble(b));
  }
  if (isNumber(type)) {
    return compareDecimals(a, b);
  }
  if (type == Type::UtcLong) {  // the Z would sort after a fraction's point
    return a.substr(0, a.size() - 1) <=> b.substr(0, b.size() - 1);
  }
  return a <=> b;
}

}  // namespace deltagate
