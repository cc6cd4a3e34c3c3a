#pragma once

#include <algorithm>

#include "datasource/batch.hpp"
#include "datasource/error.hpp"
#include "gateway/extract/definition.hpp"

namespace deltagate::extract {

enum class Content : std::uint8_t {
  /// A whole table, with no `_seq` and no mode.
  Rows,
  /// AIM or AIMD.
  AfterImages,
  /// ABR.
  AdditiveImages,
};

/// What a source's records are like.
struct Shape {
  Schema fields;
  Content content = Content::Rows;
  /// Empty for rows.
  std::string modeName;
  /// Whether there can be `D` records.
  bool deletions = false;
  /// How many fields at the end tell about the change, such as `_operation`, and are no part of
  /// the row. Bundles and files carry them; a keyed table does not, nor a queue that lacks them.
  std::size_t changeFields = 0;
  /// Whether `columns` has left out a field of the key.
  bool partOfKey = false;
  /// The database's URL and the table, or just the queue: no destination may write there.
  std::string originUrl;
  std::string originName;

  [[nodiscard]] bool isDelta() const { return content != Content::Rows; }
};

/// The positions of the named columns, in that order; all if there are no names. Throws
/// INVALID_DEFINITION.
std::vector<std::size_t> chooseColumns(const Schema& schema, const std::vector<std::string>& names);

/// The shape with just the fields at these positions.
Shape narrowed(Shape shape, std::span<const std::size_t> columns);

/// The shape under the destination's names. Throws INVALID_DEFINITION.
Shape renamed(Shape shape, const Extraction& extraction);

[[noreturn]] inline void refuseDefinition(const std::string& why) {
  throw Error(ErrorName::InvalidDefinition, why);
}

/// Gives records with just some of their cells.
class Projection {
 public:
  explicit Projection(std::vector<std::size_t> columns = {})
      : columns_(std::move(columns)), cells_(columns_.size()) {}

  /// Valid until the next call.
  Record operator()(const Record& record) {
    std::ranges::transform(columns_, cells_.begin(),
                           [&](std::size_t column) { return record.cells[column]; });
    return {record.seq, record.mode, cells_};
  }

 private:
  std::vector<std::size_t> columns_;
  std::vector<Cell> cells_;
};

}  // namespace deltagate::extract
