#pragma once

#include "gateway/tables/database.hpp"

namespace deltagate::tables {

/// Changes one table, within its database's open transaction. Rows have the writer's schema, and
/// keys that schema's key fields alone. No key is in a batch twice; a null in a key equals a null.
class Writer {
 public:
  virtual ~Writer() = default;

  virtual void insert(const Batch& rows) = 0;
  /// Inserts or replaces rows whose keys hold no null.
  virtual void upsert(const Batch& rows) = 0;
  virtual void erase(const Batch& keys) = 0;
  /// Adds the rows that have these keys to `rows`, in any order.
  virtual void find(const Batch& keys, Batch& rows) = 0;
};

/// A database that can be a destination: SQLite or PostgreSQL.
class WritableDatabase : public Database {
 public:
  /// Where a table that users call `name` is, or would be made.
  virtual TableName locate(const std::string& name) = 0;

  /// Holds a lock, which only other callers of this ask for, until the transaction ends.
  virtual void lock(const std::string& name) = 0;
  /// Ends the sessions that have claimed `name` with a lower `turn`, where the engine can.
  virtual void claim(const std::string& /*name*/, std::uint64_t /*turn*/) {}

  /// The type for a new column that holds every value of the field.
  [[nodiscard]] virtual std::string typeFor(const Field& field) const = 0;
  /// With the key fields as its key, if there are any.
  void create(const TableName& name, const Schema& schema);
  void addColumn(const TableName& name, const Field& field);
  /// Gives a column the type for `field`, and keeps its values. False if the engine cannot.
  virtual bool widen(const TableName& name, const Field& field) = 0;
  /// Whether a unique index has just these columns.
  virtual bool isUnique(const TableName& name, const std::vector<std::string>& columns) = 0;

  /// Each field of `schema` is a column of `table`, whose `fit` is not `Never`.
  virtual std::unique_ptr<Writer> writer(const Table& table, const Schema& schema) = 0;
};

std::unique_ptr<WritableDatabase> openWritable(const Address& address, Access access,
                                               const std::stop_token& stop = {});

/// Whether a column holds a field's values. Where only some fit, `checkFit` must see each one,
/// since databases round in silence.
enum class Fit : std::uint8_t { Always, Sometimes, Never };
Fit fit(const Field& column, const Field& field);

/// Throws INVALID_RECORDS unless the column would keep the canonical value as it is.
void checkFit(const Column& column, std::string_view value);

Schema keyOf(const Schema& schema);

/// The quoted names, with commas between them.
std::string listNames(const Database& database, const Schema& schema);

/// What follows an INSERT of all fields to make it replace the row with the same key.
std::string onConflict(const Database& database, const Schema& schema);

}  // namespace deltagate::tables
