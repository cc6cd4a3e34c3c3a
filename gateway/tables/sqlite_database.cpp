#include <fmt/format.h>
#include <sqlite3.h>

#include <boost/algorithm/string/replace.hpp>
#include <functional>

#include "datasource/limits.hpp"
#include "datasource/text.hpp"
#include "gateway/tables/engines.hpp"
#include "gateway/tables/sqlite_values.hpp"

namespace deltagate::tables {
namespace {

/// A statement with its own copy of its parameters.
class BoundStatement {
 public:
  BoundStatement(const sqlite::Database& file, const std::string& sql, const Parameters& parameters)
      : texts_(parameters.size() * 2), statement_(file, sql) {
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      Parameter copy = parameters[i];
      if (copy.value) {
        copy.value = texts_[2 * i] = *copy.value;
      }
      bindSqliteValue(statement_, static_cast<int>(i), copy, texts_[2 * i + 1]);
    }
  }

  sqlite::Statement& get() { return statement_; }

 private:
  std::vector<std::string> texts_;
  sqlite::Statement statement_;
};

class SqliteRows final : public Rows {
 public:
  SqliteRows(const sqlite::Database& file, const std::string& sql, Schema schema,
             const Parameters& parameters)
      : statement_(file, sql, parameters), schema_(std::move(schema)) {}

  bool read(Batch& batch) override {
    batch.clear();
    while (more_ && batch.bytes().size() < limit::batchBytes) {
      more_ = statement_.get().step();
      if (more_) {
        addSqliteRow(statement_.get(), schema_, batch);
      }
    }
    return batch.records() != 0;
  }

 private:
  BoundStatement statement_;
  Schema schema_;
  bool more_ = true;
};

class SqliteWriter final : public Writer {
 public:
  SqliteWriter(const Database& database, const sqlite::Database& file, const Table& table,
               Schema schema)
      : file_(file), schema_(std::move(schema)), spares_(schema_.size()) {
    std::vector<std::string> tests;
    const Schema columns = table.schema();
    for (const Field& field : schema_) {
      const Column& column = table.columns.at(findField(columns, field.name).value());
      rowTypes_.push_back(bindingFor(column, field));
      if (field.key) {
        keyTypes_.push_back(rowTypes_.back());
        tests.push_back(database.quote(field.name) + " IS ?");
      }
    }
    const std::string name = database.qualify(table.name);
    const std::string names = listNames(database, schema_);
    const std::string where = fmt::format("FROM {} WHERE {}", name, fmt::join(tests, " AND "));
    insert_ = fmt::format("INSERT OR ABORT INTO {} ({}) VALUES ({})", name, names,
                          fmt::join(std::vector(schema_.size(), '?'), ", "));
    upsert_ = insert_ + onConflict(database, schema_);
    erase_ = "DELETE " + where;
    find_ = fmt::format("SELECT {} {}", names, where);
  }

  void insert(const Batch& rows) override { runForEach(insert_, rows, rowTypes_, nullptr); }
  void upsert(const Batch& rows) override { runForEach(upsert_, rows, rowTypes_, nullptr); }
  void erase(const Batch& keys) override { runForEach(erase_, keys, keyTypes_, nullptr); }
  void find(const Batch& keys, Batch& rows) override { runForEach(find_, keys, keyTypes_, &rows); }

 private:
  static Type bindingFor(const Column& column, const Field& field) {
    if (!convertsToNumber(column.nativeType)) {
      return isDecimal(field.type) || field.type == Type::Fltp ? Type::String : field.type;
    }
    if (field.type <= Type::Numc) {
      throw Error(ErrorName::Conflict,
                  fmt::format("The column {} is of type {}, in which SQLite turns \"007\" into 7. "
                              "Give it the type TEXT.",
                              quote(field.name), excerpt(column.nativeType)));
    }
    return field.type;
  }

  void runForEach(const std::string& sql, const Batch& batch, const std::vector<Type>& types,
                  Batch* found) {
    sqlite::Statement statement(file_, sql);
    for (BatchReader in(batch, types.size()); in.next();) {
      for (std::size_t i = 0; i < types.size(); ++i) {
        bindSqliteValue(statement, static_cast<int>(i), {in.record().cells[i], types[i]},
                        spares_[i]);
      }
      while (statement.step() && found != nullptr) {
        addSqliteRow(statement, schema_, *found);
      }
    }
  }

  const sqlite::Database& file_;
  Schema schema_;
  std::vector<std::string> spares_;
  std::vector<Type> rowTypes_;
  std::vector<Type> keyTypes_;
  std::string insert_;
  std::string upsert_;
  std::string erase_;
  std::string find_;
};

class SqliteDatabase final : public WritableDatabase {
 public:
  SqliteDatabase(const Address& address, Access access, const std::stop_token& stop)
      : file_(address.url, static_cast<sqlite::Access>(access), sqlite::Owner::User),
        onStop_(stop, [this] { sqlite3_interrupt(file_.handle()); }) {
    // Otherwise the quoted name of a column that is gone would be read as a text.
    sqlite3_db_config(file_.handle(), SQLITE_DBCONFIG_DQS_DML, 0, nullptr);
    file_.execute("PRAGMA synchronous = EXTRA; PRAGMA cache_size = -32000");
  }

  [[nodiscard]] Engine engine() const override { return Engine::Sqlite; }

  [[nodiscard]] std::string quote(std::string_view name) const override {
    return '"' + boost::replace_all_copy(std::string(name), "\"", "\"\"") + '"';
  }

  std::optional<Table> find(const TableName& name) override {
    const std::vector<Row> found = query(
        "SELECT name, type = 'view' OR rootpage = 0 FROM sqlite_schema "
        "WHERE type IN ('table', 'view') AND name = ? COLLATE NOCASE",
        {{name.name}});
    if (found.empty() || !(name.schema.empty() || name.schema == "main")) {
      return std::nullopt;
    }
    Table table{{.name = *found[0][0]}, found[0][1] == "1"};
    for (const Row& row :
         query("SELECT name, type, \"notnull\", pk FROM pragma_table_xinfo(?) WHERE hidden != 1",
               {{table.name.name}})) {
      Column& column = table.columns.emplace_back(Column{
          {.name = *row[0], .key = row[3] != "0", .required = row[2] == "1", .selectable = true},
          *row[1]});
      if (!readSqliteType(column.nativeType, column.field)) {
        column.field.type = typeOfValues(table.name, column.field.name);
      } else if (column.field.type == Type::DateTime) {
        column.field.type = typeOfMoments(table.name, column.field.name);
        column.field.decimals = isNumber(column.field.type) ? 0 : column.field.decimals;
      } else if (!table.view && column.field.type == Type::Int8) {
        column.pushdown = Pushdown::Order;
      } else if (!table.view && column.field.type == Type::String) {
        column.pushdown = Pushdown::Equality;
      }
    }
    markRowId(table);
    return table;
  }

  std::vector<Row> query(const std::string& sql, const Parameters& parameters) override {
    BoundStatement bound(file_, sql, parameters);
    std::vector<Row> rows;
    for (sqlite::Statement& statement = bound.get(); statement.step();) {
      Row& row = rows.emplace_back();
      for (int i = 0; i < statement.columns(); ++i) {
        row.emplace_back(statement.storage(i) == sqlite::Storage::Null ? Cell()
                                                                       : statement.bytes(i));
      }
    }
    return rows;
  }

  std::unique_ptr<Rows> stream(const std::string& sql, const Schema& schema,
                               const Parameters& parameters) override {
    return std::make_unique<SqliteRows>(file_, sql, schema, parameters);
  }

  void begin(Isolation isolation) override {
    file_.execute(isolation == Isolation::Write ? "BEGIN IMMEDIATE"
                                                : "BEGIN; SELECT 1 FROM sqlite_schema LIMIT 1");
  }

  TableName locate(const std::string& name) override { return {.name = name}; }

  /// A transaction that writes has the whole file to itself.
  void lock(const std::string& /*name*/) override {}

  [[nodiscard]] std::string typeFor(const Field& field) const override {
    return sqliteTypeFor(field);
  }

  bool widen(const TableName& name, const Field& field) override {
    if (field.key) {
      return false;
    }
    Field wider = field;
    wider.name = "_deltagate_wider";
    addColumn(name, wider);
    file_.execute(
        fmt::format("UPDATE {0} SET {2} = {1}; ALTER TABLE {0} DROP COLUMN {1}; "
                    "ALTER TABLE {0} RENAME COLUMN {2} TO {1}",
                    qualify(name), quote(field.name), wider.name));
    return true;
  }

  bool isUnique(const TableName& name, const std::vector<std::string>& columns) override {
    try {
      Schema key;
      for (const std::string& column : columns) {
        key.push_back({.name = column, .key = true});
      }
      const sqlite::Statement upsert(
          file_, fmt::format("INSERT INTO {0} ({1}) SELECT {1} FROM {0} WHERE 0{2}", qualify(name),
                             listNames(*this, key), onConflict(*this, key)));
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  std::unique_ptr<Writer> writer(const Table& table, const Schema& schema) override {
    return std::make_unique<SqliteWriter>(*this, file_, table, schema);
  }

 private:
  /// An INTEGER PRIMARY KEY is never null, though it does not say so.
  static void markRowId(Table& table) {
    const bool single = keyOf(table.schema()).size() == 1;
    for (Column& column : table.columns) {
      column.field.required |=
          single && column.field.key && equalIgnoringCase(column.nativeType, "INTEGER");
    }
  }

  /// Applications also keep Unix times, Julian days and instants with a zone in a DATETIME column.
  Type typeOfMoments(const TableName& table, const std::string& column) {
    const std::vector<Row> first = query(
        fmt::format("SELECT typeof(v), v GLOB '*:*[Z+-]*' FROM (SELECT {} AS v FROM {} LIMIT 1000) "
                    "WHERE v != '' LIMIT 1",
                    quote(column), qualify(table)),
        {});
    if (first.empty()) {
      return Type::DateTime;
    }
    if (first[0][0] != "text") {
      return first[0][0] == "integer" ? Type::Int8 : Type::Fltp;
    }
    return first[0][1] == "1" ? Type::UtcLong : Type::DateTime;
  }

  Type typeOfValues(const TableName& table, const std::string& column) {
    const std::vector<Row> kinds =
        query(fmt::format("SELECT DISTINCT typeof({0}) FROM {1} WHERE {0} IS NOT NULL ORDER BY 1",
                          quote(column), qualify(table)),
              {});
    if (kinds.empty() || kinds.back()[0] == "text") {
      return Type::String;
    }
    if (kinds.front()[0] == "blob") {
      return Type::Raw;
    }
    return kinds.back()[0] == "integer" ? Type::Int8 : Type::Dec;
  }

  sqlite::Database file_;
  std::stop_callback<std::function<void()>> onStop_;
};

}  // namespace

std::unique_ptr<WritableDatabase> openSqlite(const Address& address, Access access,
                                             const std::stop_token& stop) {
  return std::make_unique<SqliteDatabase>(address, access, stop);
}

}  // namespace deltagate::tables
