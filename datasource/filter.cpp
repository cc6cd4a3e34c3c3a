#include "datasource/filter.hpp"

#include <algorithm>

#include "datasource/filter_parser.hpp"

namespace deltagate {
namespace {

bool isLike(std::string_view text, std::span<const std::string> pieces) {
  if (pieces.size() == 1 || !text.starts_with(pieces.front())) {
    return pieces.size() == 1 && text == pieces.front();
  }
  text.remove_prefix(pieces.front().size());
  for (const std::string& piece : pieces.subspan(1, pieces.size() - 2)) {
    const std::size_t found = text.find(piece);
    if (found == std::string_view::npos) {
      return false;
    }
    text.remove_prefix(found + piece.size());
  }
  return text.ends_with(pieces.back());
}

bool holds(const Condition& condition, Type type, std::string_view value) {
  const auto against = [&](std::size_t i) {
    return compareValues(type, value, condition.values[i]);
  };
  switch (condition.comparison) {
    case Comparison::Less:
      return against(0) < 0;
    case Comparison::LessOrEqual:
      return against(0) <= 0;
    case Comparison::Greater:
      return against(0) > 0;
    case Comparison::GreaterOrEqual:
      return against(0) >= 0;
    case Comparison::Between:
      return against(0) >= 0 && against(1) <= 0;
    case Comparison::Like:
      return isLike(value, condition.values);
    case Comparison::IsNull:
      return false;
    case Comparison::Equal:
    case Comparison::In:
      break;
  }
  return std::ranges::any_of(condition.values, [&](const std::string& wanted) {
    return compareValues(type, value, wanted) == 0;
  });
}

}  // namespace

Filter::Filter(Schema schema, std::span<const std::string> texts) : schema_(std::move(schema)) {
  for (const std::string& text : texts) {
    std::ranges::move(parseConditions(schema_, text), std::back_inserter(conditions_));
  }
}

bool Filter::matches(const Record& record) const {
  return std::ranges::all_of(conditions_, [&](const Condition& condition) {
    const Field& field = schema_[condition.field];
    const Cell& cell = record.cells[condition.field];
    if (record.mode == Mode::Deletion && !field.key) {
      return true;
    }
    if (!cell) {
      return condition.comparison == Comparison::IsNull && !condition.inverted;
    }
    const bool result = field.keyFigure && isNegated(record.mode)
                            ? holds(condition, field.type, negate(*cell))
                            : holds(condition, field.type, *cell);
    return result != condition.inverted;
  });
}

}  // namespace deltagate
