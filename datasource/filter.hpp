#pragma once

#include <span>
#include <string>
#include <vector>

#include "datasource/batch.hpp"

namespace deltagate {

enum class Comparison : std::uint8_t {
  Equal,
  Less,
  LessOrEqual,
  Greater,
  GreaterOrEqual,
  Between,
  In,
  Like,
  IsNull,
};

/// As in SQL, a null meets no condition but `is null`, inverted or not.
struct Condition {
  std::size_t field = 0;
  Comparison comparison = Comparison::Equal;
  /// `!=`, or `not`.
  bool inverted = false;
  /// Canonical values. For `like`, the literal pieces before, between and after its stars.
  std::vector<std::string> values;
};

/// Conditions that must all hold. Safe across threads.
class Filter {
 public:
  /// Lets everything pass.
  Filter() = default;

  /// Each text is a condition on a selectable field, or several joined by `and`. Throws
  /// INVALID_REQUEST.
  Filter(Schema schema, std::span<const std::string> texts);

  [[nodiscard]] const std::vector<Condition>& conditions() const { return conditions_; }

  /// Sees key figures un-negated. A deletion passes every condition outside the key.
  [[nodiscard]] bool matches(const Record& record) const;

 private:
  Schema schema_;
  std::vector<Condition> conditions_;
};

}  // namespace deltagate
