#include "datasource/files/csv_file.hpp"

#include <fmt/core.h>

#include "datasource/limits.hpp"
#include "datasource/text.hpp"

namespace deltagate {
namespace {

/// The header must end within these.
constexpr std::size_t headBytes = 128 * kibibyte;

FileSettings overrule(FileSettings usual, const FileSettings& given) {
  for (const auto setting : {&FileSettings::separator, &FileSettings::decimal,
                             &FileSettings::dateFormat, &FileSettings::encoding}) {
    if (!(given.*setting).empty()) {
      usual.*setting = given.*setting;
    }
  }
  return usual;
}

bool isEmpty(const CsvRows::Row& row) { return trim(row[0]).empty() && row.filled() == 0; }

}  // namespace

CsvFile::CsvFile(ByteSource& bytes, const FileSettings& usual, const FileSettings& given,
                 const KnowsName& knows)
    : bytes_(bytes, seqName.size() + 1),
      pulled_(bytes_.start().starts_with(std::string(seqName) + ',')),
      settings_(overrule(pulled_ ? FileSettings() : usual, given)),
      decoded_(bytes_, settings_.encoding),
      text_(decoded_, headBytes),
      layout_(findLayout(text_.start(), settings_.separator, knows)) {}

void CsvFile::readRows(std::size_t columns, const Visitor& visit, const Refuser& refuse,
                       std::launch parsing) {
  CsvParser parser(text_, layout_.dialect);
  CsvRows rows;
  CsvRows following;
  for (bool more = parser.next(rows); more; std::swap(rows, following)) {
    std::future<bool> parsed = std::async(parsing, [&] { return parser.next(following); });
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const CsvRows::Row row = rows[i];
      if (row.line() > layout_.headerLine && !isEmpty(row) && fits(row, columns, refuse)) {
        visit(row);
      }
    }
    more = parsed.get();
  }
}

/// Empty cells past the header's end are harmless only if every row has them. In one row alone,
/// they mean that a separator within a value has pushed the others along.
bool CsvFile::fits(const CsvRows::Row& row, std::size_t columns, const Refuser& refuse) {
  const std::size_t headerWidth = layout_.names.size();
  const auto refuseWidth = [&](std::uint64_t line, std::size_t width) {
    refuse(line, fmt::format("The row has {} cell{}, and the header has {}. {}", width,
                             width == 1 ? "" : "s", width < columns ? columns : headerWidth,
                             width < columns ? "Every row needs all of its separators."
                                             : "A value with a separator in it needs quotes."));
    return false;
  };
  if (row.size() < columns) {
    return refuseWidth(row.line(), row.size());
  }
  for (std::size_t i = columns; i < row.size(); ++i) {
    if (!trim(row[i]).empty()) {
      if (i >= headerWidth) {
        return refuseWidth(row.line(), row.size());
      }
      refuse(row.line(), describeUnnamed(row, i));
      return false;
    }
  }
  if (firstLine_ == 0) {
    firstLine_ = row.line();
    firstWidth_ = row.size();
  }
  if (row.size() > std::max(firstWidth_, headerWidth)) {
    return refuseWidth(row.line(), row.size());
  }
  if (firstWidth_ > std::max(row.size(), headerWidth)) {
    refuseWidth(firstLine_, std::exchange(firstWidth_, row.size()));
  }
  if (repeatsHeader(row, columns)) {
    refuse(row.line(), "The row repeats the header. Take it out.");
    return false;
  }
  return true;
}

bool CsvFile::repeatsHeader(const CsvRows::Row& row, std::size_t columns) const {
  for (std::size_t i = 0; i < columns; ++i) {
    if (row[i] != layout_.names[i]) {
      return false;
    }
  }
  return columns > 1;
}

std::string describeUnnamed(const CsvRows::Row& row, std::size_t cell) {
  return fmt::format("Column {} holds {}, and has no name in the header.", cell + 1,
                     quote(row[cell]));
}

}  // namespace deltagate
