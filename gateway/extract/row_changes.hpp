#pragma once

#include <memory>

#include "gateway/extract/table_layout.hpp"
#include "gateway/tables/writable_database.hpp"

namespace deltagate::extract {

/// The rules by which records change a table's rows. It gathers a bounded number of records, reads
/// the rows that they add to, works out what becomes of each key, and writes that once.
class RowChanges {
 public:
  /// `layout` and `database` must outlive it, and `table` must have the layout's columns.
  RowChanges(const TableLayout& layout, tables::WritableDatabase& database,
             const tables::Table& table);

  void add(const Record& record);
  /// Writes what is gathered, within the database's open transaction.
  void flush();

 private:
  class Merge;

  void checkFit(std::span<const Cell> row) const;

  const TableLayout& layout_;
  std::unique_ptr<tables::Writer> writer_;
  /// The columns that hold only some of their field's values.
  std::vector<std::pair<std::size_t, tables::Column>> narrow_;
  Batch gathered_;
  std::string why_;
};

}  // namespace deltagate::extract
