#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>

#include "datasource/schema.hpp"

// Every value has one canonical text, which is what batches hold and what JSON shows.

namespace deltagate {

/// A value's canonical text, or null.
using Cell = std::optional<std::string_view>;

/// What became of a text. It is returned in registers, since this runs for every value.
struct Reading {
  enum class Outcome : std::uint8_t { Value, Null, Refused };

  Outcome outcome = Outcome::Null;
  std::size_t size = 0;

  static Reading value(const char* begin, const char* end) {
    return {Outcome::Value, static_cast<std::size_t>(end - begin)};
  }

  static Reading refused(std::string& why, std::string_view reason) {
    why = reason;
    return {Outcome::Refused, 0};
  }
};

/// The most digits that an exponent may add to a number.
inline constexpr std::size_t maxExponent = 400;

/// The room that `readValue` needs.
inline std::size_t roomFor(const Field& field, std::string_view text) {
  return text.size() + field.length + maxExponent + 32;
}

/// Writes the canonical form of UTF-8 `text` to `out`. Nothing is ever rounded or cut: such a text
/// is refused, and `why` completes a sentence about it ("has 3 decimals, and ..."). An integer's
/// range depends on its record's mode, so it is left to `checkRange`.
Reading readValue(const Field& field, std::string_view text, char* out, std::string& why);

/// Whether a canonical integer, un-negated first if `negated`, fits its type. If not, sets `why`.
bool checkRange(const Field& field, std::string_view integer, bool negated, std::string& why);

/// `readValue` and `checkRange` for a single value. Throws INVALID_REQUEST.
std::optional<std::string> canonicalValue(const Field& field, std::string_view text);

/// The canonical number with the other sign.
std::string negate(std::string_view number);

/// Orders canonical values by what they mean. Decimals may differ in scale.
std::weak_ordering compareValues(Type type, std::string_view a, std::string_view b);

}  // namespace deltagate
