#pragma once

#include <functional>

#include "datasource/files/csv_parser.hpp"

namespace deltagate {

struct CsvLayout {
  CsvDialect dialect;
  /// The lines above it are titles.
  std::uint64_t headerLine = 0;
  /// Without blanks around them. A column may have no name.
  std::vector<std::string> names;
};

/// Whether a column's name stands for a field.
using KnowsName = std::function<bool(std::string_view)>;

/// Finds the separator and the header in the start of a CSV text: the row with the most names
/// that are known, else the first that has the shape of the table. `separator`, if not empty, is
/// tried before the usual ones. Throws MALFORMED_MESSAGE.
CsvLayout findLayout(std::string_view start, std::string_view separator, const KnowsName& knows);

/// The field name that a column's name suggests: BILLED_ON for "Billed on", and COLUMN_3 for a
/// third column whose name has nothing to keep.
std::string fieldNameFor(std::string_view columnName, std::size_t column);

}  // namespace deltagate
