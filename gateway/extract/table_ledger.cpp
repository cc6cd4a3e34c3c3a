#include "gateway/extract/table_ledger.hpp"

#include <fmt/core.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "datasource/json_forms.hpp"
#include "datasource/text.hpp"

namespace deltagate::extract {

TableLedger::TableLedger(tables::WritableDatabase& database, const tables::TableName& table)
    : database_(database),
      ledger_{table.schema, std::string(ledgerName)},
      table_(database.engine() == tables::Engine::Sqlite ? lowerCase(table.name) : table.name),
      exists_(database.find(ledger_)) {
  if (table_ == ledgerName) {
    throw Error(ErrorName::InvalidDefinition,
                fmt::format("{} holds the positions of tables. Choose another name.", ledgerName));
  }
}

void TableLedger::create() {
  if (!std::exchange(exists_, true)) {
    database_.begin(tables::Database::Isolation::Write);
    database_.lock(ledger_.name);
    database_.execute(fmt::format(
        "CREATE TABLE IF NOT EXISTS {} (name text PRIMARY KEY, extraction text NOT NULL, "
        "origin text NOT NULL, selection text NOT NULL, fields text NOT NULL, "
        "last_seq bigint NOT NULL, stamp text NOT NULL)",
        database_.qualify(ledger_)));
    database_.commit();
  }
}

std::optional<LedgerEntry> TableLedger::read() {
  if (!exists_) {
    return std::nullopt;
  }
  const std::vector<tables::Row> rows = database_.query(
      fmt::format("SELECT extraction, origin, selection, fields, last_seq, stamp FROM {} "
                  "WHERE name = $1",
                  database_.qualify(ledger_)),
      {{table_}});
  if (rows.empty()) {
    return std::nullopt;
  }
  const tables::Row& row = rows.front();
  return LedgerEntry{*row[0],
                     row[1] == "created",
                     *row[2],
                     schemaFromJson(boost::json::parse(*row[3])),
                     {std::stoull(*row[4]), std::stoull(*row[5])}};
}

void TableLedger::write(const LedgerEntry& entry) {
  database_.query(
      fmt::format("INSERT INTO {} VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (name) DO UPDATE "
                  "SET extraction = $2, origin = $3, selection = $4, fields = $5, last_seq = $6, "
                  "stamp = $7",
                  database_.qualify(ledger_)),
      {{table_},
       {entry.extraction},
       {entry.created ? "created" : "adopted"},
       {entry.selection},
       {boost::json::serialize(deltagate::toJson(entry.columns))},
       {std::to_string(entry.position.seq)},
       {std::to_string(entry.position.stamp)}});
}

}  // namespace deltagate::extract
