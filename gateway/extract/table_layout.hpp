#pragma once

#include "gateway/extract/shape.hpp"

namespace deltagate::extract {

enum class Update : std::uint8_t {
  /// A whole table takes the place of the content.
  Replace,
  /// Deltas with no key. The table starts with `_seq` and the mode.
  Append,
  Overwrite,
  /// The table ends with `_count`.
  Sum,
};

/// The table that a destination's settings call for.
struct TableLayout {
  Update update = Update::Replace;
  Schema columns;
  /// Where in a record the columns come from, apart from `_seq`, the mode and `_count`.
  std::vector<std::size_t> origins;
};

/// Reads `update`, `key` and `sum`, and refuses what makes no sense for the shape.
TableLayout readTableLayout(const Extraction& extraction, const Shape& shape);

}  // namespace deltagate::extract
