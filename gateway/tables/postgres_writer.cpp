#include <fmt/format.h>

#include <set>

#include "datasource/limits.hpp"
#include "datasource/text.hpp"
#include "gateway/store/postgres.hpp"
#include "gateway/tables/engines.hpp"

namespace deltagate::tables {
namespace {

/// Appends a value in the text format of COPY.
void appendCell(std::string& out, Type type, const Cell& cell) {
  if (!cell) {
    out += "\\N";
  } else if (type == Type::Raw) {
    out.append("\\\\x").append(encodeHex(decodeBase64(*cell).value()));
  } else if (!isText(type) ||
             std::ranges::none_of(*cell, [](unsigned char c) { return c < ' ' || c == '\\'; })) {
    out += *cell;
  } else {
    static constexpr std::string_view special = "\\\n\r\t";
    for (const char c : *cell) {
      if (const std::size_t i = special.find(c); i != std::string_view::npos) {
        out.append({'\\', "\\nrt"[i]});
      } else {
        out += c;
      }
    }
  }
}

/// Copies rows or keys into a temporary table, and applies that with one statement.
class PostgresWriter final : public Writer {
 public:
  PostgresWriter(Database& database, postgres::Connection& connection, const Table& table,
                 const Schema& schema)
      : database_(database),
        connection_(connection),
        table_(database.qualify(table.name)),
        schema_(schema),
        key_(keyOf(schema)) {}

  void insert(const Batch& rows) override { copy(table_, schema_, rows); }

  void upsert(const Batch& rows) override {
    if (insertIfNew(rows)) {
      return;
    }
    stage(stagedRows, schema_, rows);
    connection_.execute(fmt::format("INSERT INTO {} ({}) TABLE {}{}", table_,
                                    listNames(database_, schema_), stagedRows,
                                    onConflict(database_, schema_)));
  }

  void erase(const Batch& keys) override {
    stage(stagedKeys, key_, keys);
    for (const std::string& join : joinsFor(keys)) {
      connection_.execute(
          fmt::format("DELETE FROM {} t USING {} s WHERE {}", table_, stagedKeys, join));
    }
  }

  void find(const Batch& keys, Batch& rows) override {
    stage(stagedKeys, key_, keys);
    for (const std::string& join : joinsFor(keys)) {
      const std::unique_ptr<Rows> found = database_.stream(
          fmt::format("SELECT {} FROM {} t WHERE EXISTS (SELECT FROM {} s WHERE {})",
                      listNames(database_, schema_), table_, stagedKeys, join),
          schema_, {});
      while (found->read(found_)) {
        for (BatchReader in(found_, schema_.size()); in.next();) {
          rows.add(in.record());
        }
      }
    }
  }

 private:
  static constexpr std::string_view stagedRows = "pg_temp.deltagate_rows";
  static constexpr std::string_view stagedKeys = "pg_temp.deltagate_keys";

  /// A table that starts out empty is mostly being loaded, and COPY is far faster than an upsert.
  /// So that is tried until a key comes again.
  bool insertIfNew(const Batch& rows) {
    if (!loading_) {
      loading_ = connection_.execute(fmt::format("SELECT FROM {} LIMIT 1", table_)).rows() == 0;
    }
    if (!*loading_) {
      return false;
    }
    connection_.execute("SAVEPOINT loading");
    try {
      insert(rows);
    } catch (const postgres::Failure& failure) {
      if (failure.sqlState() != "23505") {  // unique_violation
        throw;
      }
      loading_ = false;
      connection_.execute("ROLLBACK TO loading");
    }
    connection_.execute("RELEASE loading");
    return *loading_;
  }

  void stage(std::string_view name, const Schema& schema, const Batch& batch) {
    connection_.execute(
        staged_.insert(name).second
            ? fmt::format("DROP TABLE IF EXISTS {0}; CREATE TABLE {0} AS SELECT {1} FROM {2} "
                          "WITH NO DATA",
                          name, listNames(database_, schema), table_)
            : fmt::format("TRUNCATE {}", name));
    copy(name, schema, batch);
  }

  void copy(std::string_view table, const Schema& schema, const Batch& batch) {
    connection_.execute(
        fmt::format("COPY {} ({}) FROM STDIN", table, listNames(database_, schema)));
    lines_.clear();
    for (BatchReader in(batch, schema.size()); in.next();) {
      for (std::size_t i = 0; i < schema.size(); ++i) {
        appendCell(lines_, schema[i].type, in.record().cells[i]);
        lines_ += '\t';
      }
      lines_.back() = '\n';
      if (lines_.size() >= 64 * kibibyte) {
        connection_.putCopyData(lines_);
        lines_.clear();
      }
    }
    connection_.putCopyData(lines_);
    connection_.endCopy();
  }

  /// IS NOT DISTINCT FROM can use no index, so each pattern of nulls has a join of its own.
  [[nodiscard]] std::vector<std::string> joinsFor(const Batch& keys) const {
    std::set<std::string> patterns;
    std::string pattern(key_.size(), ' ');
    for (BatchReader in(keys, key_.size()); in.next();) {
      std::ranges::transform(in.record().cells, pattern.begin(),
                             [](const Cell& cell) { return cell ? 'v' : 'n'; });
      patterns.insert(pattern);
    }
    std::vector<std::string> joins;
    for (const std::string& nulls : patterns) {
      std::vector<std::string> tests;
      for (std::size_t i = 0; i < key_.size(); ++i) {
        const std::string name = database_.quote(key_[i].name);
        tests.push_back(nulls[i] == 'n' ? fmt::format("t.{0} IS NULL AND s.{0} IS NULL", name)
                                        : fmt::format("t.{0} = s.{0}", name));
      }
      joins.push_back(fmt::to_string(fmt::join(tests, " AND ")));
    }
    return joins;
  }

  Database& database_;
  postgres::Connection& connection_;
  std::string table_;
  Schema schema_;
  Schema key_;
  std::set<std::string_view> staged_;
  /// Nothing until the first upsert.
  std::optional<bool> loading_;
  std::string lines_;
  Batch found_;
};

}  // namespace

std::unique_ptr<Writer> makePostgresWriter(Database& database, postgres::Connection& connection,
                                           const Table& table, const Schema& schema) {
  return std::make_unique<PostgresWriter>(database, connection, table, schema);
}

}  // namespace deltagate::tables
