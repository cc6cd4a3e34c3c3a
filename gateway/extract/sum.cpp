#include "gateway/extract/sum.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "datasource/error.hpp"
#include "datasource/text.hpp"

namespace deltagate::extract {
namespace {

using Wide = __int128_t;

/// A number as a count of units of its last decimal.
struct Fixed {
  Wide units = 0;
  std::size_t scale = 0;
};

bool shift(Wide& units, int digit) {
  return !__builtin_mul_overflow(units, 10, &units) &&
         !__builtin_add_overflow(units, digit, &units);
}

/// False for an exponent, or more digits than 128 bits hold.
bool parse(std::string_view text, Fixed& number) {
  const int sign = text.starts_with('-') ? -1 : 1;
  for (std::size_t i = sign < 0 ? 1 : 0; i < text.size(); ++i) {
    if (text[i] == '.') {
      number.scale = text.size() - i - 1;
    } else if (!isDigit(text[i]) || !shift(number.units, sign * (text[i] - '0'))) {
      return false;
    }
  }
  return true;
}

bool addExactly(std::string_view a, std::string_view b, std::string& out) {
  Fixed sum;
  Fixed other;
  if (!parse(a, sum) || !parse(b, other)) {
    return false;
  }
  if (sum.scale < other.scale) {
    std::swap(sum, other);
  }
  for (; other.scale < sum.scale; ++other.scale) {
    if (!shift(other.units, 0)) {
      return false;
    }
  }
  if (__builtin_add_overflow(sum.units, other.units, &sum.units)) {
    return false;
  }
  out.clear();
  fmt::format_to(std::back_inserter(out), "{:0{}}", sum.units, sum.scale + (sum.units < 0 ? 2 : 1));
  if (sum.scale != 0) {
    out.insert(out.size() - sum.scale, 1, '.');
  }
  return true;
}

double toDouble(std::string_view text) {
  double value = 0;
  std::from_chars(text.begin(), text.end(), value);
  return value;
}

/// Doubles are added as the decimals that they are written as, where those are short enough. So
/// 0.1 + 0.2 - 0.1 - 0.2 is zero, and a row whose records are all taken back goes.
bool addDoubles(std::string_view a, std::string_view b, std::string& out) {
  const double sum = addExactly(a, b, out) ? toDouble(out) : toDouble(a) + toDouble(b);
  out = fmt::to_string(sum);
  return std::isfinite(sum);
}

bool fits(const Field& field, std::string_view number) {
  if (std::string why; isInteger(field.type)) {
    return checkRange(field, number, false, why);
  }
  const std::string_view whole = number.substr(0, number.find('.'));
  const std::size_t digits = whole.size() - std::min(whole.find_first_not_of("-0"), whole.size());
  return field.length == 0 || digits <= field.length - field.decimals;
}

}  // namespace

void addUp(const Field& field, std::string_view a, std::string_view b, std::string& out) {
  if (field.type == Type::Fltp ? !addDoubles(a, b, out)
                               : !addExactly(a, b, out) || !fits(field, out)) {
    throw Error(ErrorName::InvalidRecords,
                fmt::format("A sum of {} overflows {}. Nothing of this package was written. Widen "
                            "the field, or leave it out.",
                            quote(field.name), describeType(field)));
  }
}

}  // namespace deltagate::extract
