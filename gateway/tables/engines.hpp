#pragma once

#include <functional>

#include "gateway/tables/writable_database.hpp"

// What the three engines share, and how each is opened. For this folder only.

namespace deltagate::postgres {
class Connection;
}

namespace deltagate::tables {

std::unique_ptr<WritableDatabase> openSqlite(const Address& address, Access access,
                                             const std::stop_token& stop);
std::unique_ptr<WritableDatabase> openPostgres(const Address& address, Access access,
                                               const std::stop_token& stop);
std::unique_ptr<Database> openOdbc(const Address& address, const std::stop_token& stop);

std::unique_ptr<Writer> makePostgresWriter(Database& database, postgres::Connection& connection,
                                           const Table& table, const Schema& schema);

/// Streams what `Database::scan` is given in ranges of `key`, one statement each, for a driver that
/// would hold a whole result in memory. The caller provides the snapshot, which `atEnd` may end.
std::unique_ptr<Rows> scanInRanges(Database& database, const TableName& table, const Schema& key,
                                   std::string sql, Schema schema, const Parameters& parameters,
                                   std::function<void()> atEnd);

[[noreturn]] void refuseCell(const Field& field, std::string_view text, std::string_view why);

/// Adds the canonical form of a database's text, or throws.
inline void addExactly(Batch& batch, const Field& field, std::string_view text, std::string& why) {
  if (batch.addValue(field, text, why).outcome == Reading::Outcome::Refused) [[unlikely]] {
    refuseCell(field, text, why);
  }
}

/// A decimal column. One whose scale lies outside its digits counts as unbounded.
void makeDecimal(Field& field, long digits, long scale);

}  // namespace deltagate::tables
