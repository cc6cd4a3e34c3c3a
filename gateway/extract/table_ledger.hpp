#pragma once

#include "gateway/extract/destination.hpp"
#include "gateway/tables/writable_database.hpp"

namespace deltagate::extract {

/// What a destination's database knows of a table that an extraction writes.
struct LedgerEntry {
  std::string extraction;
  /// Else it was adopted, and is never altered or dropped.
  bool created = false;
  /// `Extraction::selection`, and the rule by which rows were updated.
  std::string selection;
  Schema columns;
  Position position;
};

/// One table's row in `deltagate_tables`, which stands beside it and is committed with it.
class TableLedger {
 public:
  static constexpr std::string_view ledgerName = "deltagate_tables";

  TableLedger(tables::WritableDatabase& database, const tables::TableName& table);

  /// Makes the ledger if there is none, in a transaction of its own.
  void create();
  std::optional<LedgerEntry> read();
  void write(const LedgerEntry& entry);

 private:
  tables::WritableDatabase& database_;
  tables::TableName ledger_;
  std::string table_;
  bool exists_;
};

}  // namespace deltagate::extract
