#pragma once

#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "datasource/batch.hpp"

// Other people's databases. Whatever goes wrong in one is thrown as FAILED, or as BUSY for a lock,
// with a text that holds no password.

namespace deltagate::tables {

enum class Engine : std::uint8_t { Sqlite, Postgres, Odbc };

struct Address {
  /// "postgresql://...", "odbc:" and a connection string, or the path of a SQLite file.
  std::string url;
  std::string user;
  std::string password;
};

Engine engineOf(std::string_view url);

struct TableName {
  /// Empty for the database's default.
  std::string schema;
  std::string name;
};

/// Which conditions on a column the database can apply with no risk of missing a row that a
/// `Filter` lets pass. Collations and zero dates are why it is not all of them.
enum class Pushdown : std::uint8_t { None, Equality, Order };

struct Column {
  /// `key` marks the primary key, and `required` a NOT NULL. Every column is selectable.
  Field field;
  /// As the database spells it.
  std::string nativeType;
  Pushdown pushdown = Pushdown::None;
};

struct Table {
  TableName name;
  /// Views count as such, and so does all else that is no plain table. Not known over ODBC.
  bool view = false;
  std::vector<Column> columns;

  [[nodiscard]] Schema schema() const;
};

/// A bound value, as the canonical text of its type.
struct Parameter {
  Cell value;
  Type type = Type::String;
};

using Parameters = std::vector<Parameter>;
using Row = std::vector<std::optional<std::string>>;

/// The result of one statement, streamed. It must not outlive its database, which runs nothing else
/// meanwhile. If it is dropped before its end, the database can only be closed.
class Rows {
 public:
  virtual ~Rows() = default;

  /// Replaces the batch's content with the next rows, as canonical text; false at the end. Under a
  /// filter a batch may be empty, so that a long search shows progress. A value that its field
  /// cannot hold exactly is thrown as INVALID_RECORDS.
  virtual bool read(Batch& batch) = 0;
};

enum class Access : std::uint8_t { Read, Write, Create };

/// One connection, for one thread at a time. Closing it rolls back what is not committed.
class Database {
 public:
  virtual ~Database() = default;

  [[nodiscard]] virtual Engine engine() const = 0;

  /// Any text as an identifier.
  [[nodiscard]] virtual std::string quote(std::string_view name) const = 0;
  [[nodiscard]] std::string qualify(const TableName& name) const;

  /// The table or view of exactly this name.
  virtual std::optional<Table> find(const TableName& name) = 0;
  /// By a name as users write it: also "schema.table", and folded as SQL would. Throws NOT_FOUND.
  Table describe(const std::string& name);

  /// Runs one statement, and gives its rows as the engine's own text. Parameters are $1, $2... in
  /// PostgreSQL, and ? elsewhere.
  virtual std::vector<Row> query(const std::string& sql, const Parameters& parameters) = 0;
  void execute(const std::string& sql) { query(sql, {}); }

  /// Streams a SELECT whose columns are those of `schema`, from one snapshot. Its parameters are
  /// written with `placeholder`, and its columns with `expression` where they are a table's.
  virtual std::unique_ptr<Rows> stream(const std::string& sql, const Schema& schema,
                                       const Parameters& parameters) = 0;
  /// For the parameter at `index`, counted from 0; they must appear in order.
  [[nodiscard]] virtual std::string placeholder(std::size_t /*index*/, Type /*type*/) const {
    return "?";
  }
  [[nodiscard]] virtual std::string expression(const Column& column) const {
    return quote(column.field.name);
  }

  /// Streams these columns of the rows that meet `where`, just as a `Filter` would choose them.
  std::unique_ptr<Rows> select(const Table& table, std::span<const std::size_t> columns,
                               std::span<const std::string> where);

  enum class Isolation : std::uint8_t {
    /// Every statement sees the same state. In SQLite it must not write.
    Snapshot,
    /// READ COMMITTED in PostgreSQL. In SQLite it takes the write lock at once.
    Write,
  };

  virtual void begin(Isolation isolation) = 0;
  /// On return the writes are on disk.
  virtual void commit() { execute("COMMIT"); }
  virtual void rollback() { execute("ROLLBACK"); }

 protected:
  /// `stream` for a SELECT from this table alone, which ends with its WHERE clause.
  virtual std::unique_ptr<Rows> scan(const Table& /*table*/, const std::string& sql,
                                     const Schema& schema, const Parameters& parameters) {
    return stream(sql, schema, parameters);
  }
};

/// Only a SQLite file is ever created. A request to `stop` makes a statement that runs fail.
std::unique_ptr<Database> openDatabase(const Address& address, Access access,
                                       const std::stop_token& stop = {});

}  // namespace deltagate::tables
