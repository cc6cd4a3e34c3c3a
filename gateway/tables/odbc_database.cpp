#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>

#include "datasource/error.hpp"
#include "datasource/limits.hpp"
#include "datasource/text.hpp"
#include "gateway/tables/engines.hpp"
#include "gateway/tables/odbc.hpp"

namespace deltagate::tables {
namespace {

class OdbcRows final : public Rows {
 public:
  OdbcRows(const odbc::Handle& connection, const std::stop_token& stop, odbc::TextForm form,
           const std::string& sql, Schema schema, const Parameters& parameters)
      : statement_(connection, stop, form), schema_(std::move(schema)) {
    statement_.run(sql, parameters);
  }

  bool read(Batch& batch) override {
    batch.clear();
    while (more_ && batch.bytes().size() < limit::batchBytes) {
      more_ = statement_.fetch();
      if (more_) {
        batch.beginRecord();
        for (std::size_t i = 0; i < schema_.size(); ++i) {
          addValue(i, batch);
        }
      }
    }
    return batch.records() != 0;
  }

 private:
  /// The shortest text that reads back as the same number.
  template <class Number>
  Cell number(std::size_t column, SQLSMALLINT form) {
    const Cell bytes = statement_.bytes(column, form);
    if (!bytes) {
      return std::nullopt;
    }
    Number value{};
    std::memcpy(&value, bytes->data(), sizeof value);
    return spelt_ = fmt::to_string(value);
  }

  Cell textOf(std::size_t column) {
    const Field& field = schema_[column];
    if (field.type == Type::Fltp) {
      return field.length == 0 ? number<double>(column, SQL_C_DOUBLE)
                               : number<float>(column, SQL_C_FLOAT);
    }
    if (field.type == Type::Bool) {
      return number<std::uint8_t>(column, SQL_C_BIT);
    }
    return isText(field.type) ? statement_.text(column) : statement_.bytes(column, SQL_C_CHAR);
  }

  void addValue(std::size_t column, Batch& batch) {
    const Field& field = schema_[column];
    const Cell value =
        field.type == Type::Raw ? statement_.bytes(column, SQL_C_BINARY) : textOf(column);
    if (!value) {
      batch.addNull();
    } else if (field.type == Type::Raw) {
      batch.addCell(encodeBase64(*value));
    } else {
      addExactly(batch, field, *value, why_);
    }
  }

  odbc::Statement statement_;
  Schema schema_;
  std::string spelt_;
  std::string why_;
  bool more_ = true;
};

/// ODBC passes a whole number where it declares a pointer.
SQLPOINTER attribute(std::uintptr_t value) {
  return reinterpret_cast<SQLPOINTER>(value);  // NOLINT(performance-no-int-to-ptr)
}

std::string connectionString(const Address& address) {
  std::string text = address.url.substr(address.url.find(':') + 1);
  for (const auto& [key, value] : {std::pair("UID", address.user), {"PWD", address.password}}) {
    if (!value.empty()) {
      text += fmt::format("{}{}={{{}}}", text.ends_with(';') ? "" : ";", key,
                          boost::replace_all_copy(value, "}", "}}"));
    }
  }
  return text;
}

class Environment : public odbc::Handle {
 public:
  explicit Environment(const std::string& secret) : Handle(SQL_HANDLE_ENV, nullptr, secret) {
    check(SQLSetEnvAttr(get(), SQL_ATTR_ODBC_VERSION, attribute(SQL_OV_ODBC3), 0));
  }
};

class OdbcDatabase final : public Database {
 public:
  OdbcDatabase(const Address& address, std::stop_token stop)
      : environment_(address.password),
        connection_(SQL_HANDLE_DBC, &environment_),
        stop_(std::move(stop)) {
    constexpr std::uintptr_t loginSeconds = 30;
    set(SQL_ATTR_LOGIN_TIMEOUT, loginSeconds);
    connection_.check(SQLDriverConnectW(connection_.get(), nullptr,
                                        odbc::Wide(connectionString(address)).data(), SQL_NTS,
                                        nullptr, 0, nullptr, SQL_DRIVER_NOPROMPT));
    mark_ = infoText(SQL_IDENTIFIER_QUOTE_CHAR);
    const std::string product = infoText(SQL_DBMS_NAME);
    isMySql_ = product == "MariaDB" || product == "MySQL";
    if (isMySql_ &&
        OdbcDatabase::query("SELECT @@character_set_results", {}).at(0).at(0) != "utf8mb4") {
      throw Error(ErrorName::Failed,
                  "ODBC: this connection would lose characters. Put CHARSET=utf8mb4 into its "
                  "string.");
    }
    if (trim(mark_).empty()) {
      throw Error(ErrorName::Failed, "ODBC: this driver cannot quote names, so it is not used.");
    }
    SQLUINTEGER usage = 0;
    connection_.check(
        SQLGetInfoW(connection_.get(), SQL_SCHEMA_USAGE, &usage, sizeof usage, nullptr));
    hasSchemas_ = usage != 0;
  }

  [[nodiscard]] Engine engine() const override { return Engine::Odbc; }

  [[nodiscard]] std::string quote(std::string_view name) const override {
    return mark_ + boost::replace_all_copy(std::string(name), mark_, mark_ + mark_) + mark_;
  }

  std::optional<Table> find(const TableName& name) override {
    Table table{name};
    {
      odbc::Statement probe(connection_, stop_);
      try {
        probe.run(fmt::format("SELECT * FROM {} WHERE 1 = 0", qualify(name)), {});
      } catch (const Error&) {
        if (probe.handle().state() == "42S02") {
          return std::nullopt;
        }
        throw;
      }
      for (std::size_t i = 0; i < probe.columns(); ++i) {
        table.columns.push_back(probe.describe(i));
      }
    }
    for (const std::size_t column : keyColumns(table)) {
      table.columns[column].field.key = true;
    }
    return table;
  }

  std::vector<Row> query(const std::string& sql, const Parameters& parameters) override {
    odbc::Statement statement(connection_, stop_);
    statement.run(sql, parameters);
    std::vector<Row> rows;
    const std::size_t columns = statement.columns();
    while (columns != 0 && statement.fetch()) {
      Row& row = rows.emplace_back();
      for (std::size_t i = 0; i < columns; ++i) {
        row.emplace_back(statement.text(i));
      }
    }
    return rows;
  }

  std::unique_ptr<Rows> stream(const std::string& sql, const Schema& schema,
                               const Parameters& parameters) override {
    return std::make_unique<OdbcRows>(connection_, stop_,
                                      isMySql_ ? odbc::TextForm::Bytes : odbc::TextForm::Wide, sql,
                                      schema, parameters);
  }

  void begin(Isolation isolation) override {
    set(SQL_ATTR_TXN_ISOLATION,
        isolation == Isolation::Snapshot ? SQL_TXN_REPEATABLE_READ : SQL_TXN_READ_COMMITTED);
    set(SQL_ATTR_AUTOCOMMIT, SQL_AUTOCOMMIT_OFF);
    transaction_ = isolation;
  }

  void commit() override { end(SQL_COMMIT); }
  void rollback() override { end(SQL_ROLLBACK); }

 protected:
  std::unique_ptr<Rows> scan(const Table& table, const std::string& sql, const Schema& schema,
                             const Parameters& parameters) override {
    const Schema key = rangeKey(table);
    if (key.empty()) {
      return stream(sql, schema, parameters);
    }
    const bool own = !transaction_;
    if (own) {
      begin(Isolation::Snapshot);
    }
    return scanInRanges(*this, table.name, key, sql, schema, parameters, [this, own] {
      if (own) {
        commit();
      }
    });
  }

 private:
  /// The front of the primary key, as far as its values compare exactly when they are bound. None
  /// if ranges are not needed, or if several statements would not see one state.
  Schema rangeKey(const Table& table) {
    Schema key;
    if (!isMySql_ || transaction_ == Isolation::Write ||
        query("SELECT 1 FROM information_schema.tables WHERE engine = 'InnoDB' AND table_name = ? "
              "AND table_schema = coalesce(nullif(?, ''), database())",
              {{table.name.name}, {table.name.schema}})
            .empty()) {
      return key;
    }
    for (const std::size_t column : keyColumns(table)) {
      const Field& field = table.columns[column].field;
      if (!isInteger(field.type) && !isText(field.type)) {
        break;
      }
      key.push_back(field);
    }
    return key;
  }

  std::string infoText(SQLUSMALLINT subject) {
    std::array<char16_t, 128> text{};
    connection_.check(SQLGetInfoW(connection_.get(), subject, text.data(), sizeof text, nullptr));
    return odbc::narrow(text.data());
  }

  void set(SQLINTEGER name, std::uintptr_t value) {
    connection_.check(SQLSetConnectAttrW(connection_.get(), name, attribute(value), 0));
  }

  void end(SQLSMALLINT how) {
    connection_.check(SQLEndTran(SQL_HANDLE_DBC, connection_.get(), how));
    set(SQL_ATTR_AUTOCOMMIT, SQL_AUTOCOMMIT_ON);
    transaction_.reset();
  }

  /// In the key's own order.
  std::vector<std::size_t> keyColumns(const Table& table) {
    constexpr std::size_t columnName = 3;
    odbc::Statement keys(connection_, stop_);
    // Where there are no schemas, what stands before the dot is a catalog.
    odbc::Wide qualifier(table.name.schema);
    keys.handle().check(SQLPrimaryKeysW(keys.handle().get(),
                                        hasSchemas_ ? nullptr : qualifier.orNull(), SQL_NTS,
                                        hasSchemas_ ? qualifier.orNull() : nullptr, SQL_NTS,
                                        odbc::Wide(table.name.name).data(), SQL_NTS));
    const Schema schema = table.schema();
    std::vector<std::size_t> columns;
    while (keys.fetch()) {
      if (const auto column = findField(schema, keys.text(columnName).value_or(""))) {
        columns.push_back(*column);
      }
    }
    return columns;
  }

  Environment environment_;
  odbc::Handle connection_;
  std::stop_token stop_;
  std::string mark_;
  bool hasSchemas_ = false;
  /// Its drivers fetch a whole result before they give the first row, and MariaDB's ends wide
  /// text at a NUL.
  bool isMySql_ = false;
  std::optional<Isolation> transaction_;
};

}  // namespace

std::unique_ptr<Database> openOdbc(const Address& address, const std::stop_token& stop) {
  return std::make_unique<OdbcDatabase>(address, stop);
}

}  // namespace deltagate::tables
