#include <fmt/format.h>
#include <libpq-fe.h>
#include <sys/socket.h>

#include <boost/algorithm/hex.hpp>
#include <functional>
#include <map>

#include "datasource/limits.hpp"
#include "datasource/text.hpp"
#include "gateway/store/postgres.hpp"
#include "gateway/tables/engines.hpp"

namespace deltagate::tables {
namespace {

/// PostgreSQL cuts a longer name short.
constexpr std::size_t nameBytes = 63;

/// Reads the text format of COPY.
class CopyRows final : public Rows {
 public:
  CopyRows(postgres::Connection& connection, Schema schema)
      : connection_(connection), schema_(std::move(schema)) {}

  bool read(Batch& batch) override {
    batch.clear();
    while (more_ && batch.bytes().size() < limit::batchBytes) {
      const std::optional<std::string_view> line = connection_.nextCopyRow();
      more_ = line.has_value();
      if (more_) {
        addRow(*line, batch);
      }
    }
    return batch.records() != 0;
  }

 private:
  void addRow(std::string_view line, Batch& batch) {
    const bool plain = line.find('\\') == std::string_view::npos;
    line.remove_suffix(1);
    batch.beginRecord();
    for (const Field& field : schema_) {
      const std::string_view text = line.substr(0, line.find('\t'));
      line.remove_prefix(std::min(text.size() + 1, line.size()));
      if (!plain && text == "\\N") {
        batch.addNull();
      } else {
        addValue(field, plain ? text : unescape(text), batch);
      }
    }
  }

  void addValue(const Field& field, std::string_view text, Batch& batch) {
    if (field.type == Type::String || isInteger(field.type)) {
      batch.addCell(text);
    } else if (field.type == Type::Bool) {
      batch.addCell(text.starts_with('t') ? "true" : "false");
    } else if (field.type == Type::Raw) {
      batch.addCell(encodeBase64(boost::algorithm::unhex(std::string(text.substr(2)))));
    } else {
      addExactly(batch, field, text, why_);
    }
  }

  std::string_view unescape(std::string_view text) {
    static constexpr std::string_view letters = "bfnrtv";
    static constexpr std::string_view controls = "\b\f\n\r\t\v";
    unescaped_.clear();
    for (std::size_t i = 0; i < text.size(); ++i) {
      const std::size_t control = text[i] == '\\' ? letters.find(text[++i]) : letters.size();
      unescaped_ += control < letters.size() ? controls[control] : text[i];
    }
    return unescaped_;
  }

  postgres::Connection& connection_;
  Schema schema_;
  std::string unescaped_;
  std::string why_;
  bool more_ = true;
};

/// `base` is the type's name in the catalog. Whatever has no type of ours is read as its text.
void readType(const std::string& base, long modifier, Column& column) {
  struct Known {
    std::string_view name;
    Type type;
    Pushdown pushdown;
  };
  static constexpr std::array<Known, 16> known{{
      {"int2", Type::Int2, Pushdown::Order},
      {"int4", Type::Int4, Pushdown::Order},
      {"int8", Type::Int8, Pushdown::Order},
      {"numeric", Type::Dec, Pushdown::Order},
      {"money", Type::Dec, Pushdown::None},
      {"float4", Type::Fltp, Pushdown::None},
      {"float8", Type::Fltp, Pushdown::Order},
      {"bool", Type::Bool, Pushdown::Order},
      {"bytea", Type::Raw, Pushdown::None},
      {"date", Type::Dats, Pushdown::Order},
      {"time", Type::Tims, Pushdown::Order},
      {"timestamp", Type::DateTime, Pushdown::Order},
      {"timestamptz", Type::UtcLong, Pushdown::Order},
      {"text", Type::String, Pushdown::Equality},
      {"varchar", Type::String, Pushdown::Equality},
      {"bpchar", Type::Char, Pushdown::Equality},
  }};
  const auto* const found = std::ranges::find(known, base, &Known::name);
  if (found == known.end()) {
    return;
  }
  Field& field = column.field;
  field.type = found->type;
  column.pushdown = found->pushdown;
  const long size = modifier - 4;  // most modifiers count a header in
  if (base == "numeric" && modifier >= 0) {
    makeDecimal(field, size >> 16, size & 0xFFFF);
  } else if (isText(field.type) && modifier >= 0) {
    field.length = static_cast<std::uint32_t>(size);
  } else if (base == "float4") {
    field.length = std::numeric_limits<float>::max_digits10;
  } else if (base.starts_with("time")) {
    field.decimals = static_cast<std::uint32_t>(modifier >= 0 ? modifier : 6);
  }
}

postgres::Settings signIn(const Address& address) {
  return {{"user", address.user}, {"password", address.password}};  // libpq skips empty ones
}

class PostgresDatabase final : public WritableDatabase {
 public:
  PostgresDatabase(const Address& address, Access access, const std::stop_token& stop)
      : connection_(address.url, postgres::Owner::User, signIn(address)),
        // Unlike a request to cancel, this works when the server is gone.
        onStop_(stop, [socket = PQsocket(connection_.handle())] { shutdown(socket, SHUT_RDWR); }) {
    connection_.execute(
        "SET DateStyle = ISO; SET TimeZone = UTC; SET extra_float_digits = 3; "
        "SET bytea_output = hex; SET IntervalStyle = iso_8601; SET synchronize_seqscans = off; "
        "SELECT set_config('synchronous_commit', 'on', false) "
        "WHERE current_setting('synchronous_commit') = 'off'");
    if (access == Access::Read) {
      connection_.execute("SET default_transaction_read_only = on");
    }
  }

  [[nodiscard]] Engine engine() const override { return Engine::Postgres; }

  [[nodiscard]] std::string quote(std::string_view name) const override {
    if (name.size() > nameBytes) {
      connection_.fail(fmt::format("the name {} is longer than {} bytes. Choose a shorter one.",
                                   deltagate::quote(name), nameBytes));
    }
    return connection_.quoteIdentifier(name);
  }

  std::optional<Table> find(const TableName& name) override {
    if (name.name.empty() || std::max(name.name.size(), name.schema.size()) > nameBytes) {
      return std::nullopt;
    }
    const std::vector<Row> rows = query(R"(
        SELECT n.nspname, c.relkind IN ('r', 'p'), a.attname, a.attnotnull,
          a.attnum = ANY ((i.indkey::int2[])[0 : i.indnkeyatts - 1]),
          format_type(a.atttypid, a.atttypmod), b.typname, greatest(a.atttypmod, t.typtypmod)
        FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
          JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
          JOIN pg_type t ON t.oid = a.atttypid
          JOIN pg_type b ON b.oid = coalesce(nullif(t.typbasetype, 0), t.oid)
          LEFT JOIN pg_index i ON i.indrelid = c.oid AND i.indisprimary
        WHERE c.oid = to_regclass($1) AND c.relkind IN ('r', 'p', 'v', 'm', 'f')
        ORDER BY a.attnum)",
                                        {{qualify(name)}});
    if (rows.empty()) {
      return std::nullopt;
    }
    Table table{{*rows[0][0], name.name}, rows[0][1] != "t"};
    for (const Row& row : rows) {
      Column column{
          {.name = *row[2], .key = row[4] == "t", .required = row[3] == "t", .selectable = true},
          *row[5]};
      readType(*row[6], std::stol(*row[7]), column);
      table.columns.push_back(column);
    }
    return table;
  }

  std::vector<Row> query(const std::string& sql, const Parameters& parameters) override {
    std::vector<postgres::Parameter> bound;
    for (const Parameter& parameter : parameters) {
      bound.push_back({parameter.value});
    }
    const postgres::Result result = connection_.query(sql, bound);
    std::vector<Row> rows;
    for (int i = 0; i < result.rows(); ++i) {
      Row& row = rows.emplace_back();
      for (int column = 0; column < result.columns(); ++column) {
        row.emplace_back(result.isNull(i, column) ? Cell() : result.bytes(i, column));
      }
    }
    return rows;
  }

  /// COPY takes no parameters, so they are bound into settings of the session, which it reads.
  std::unique_ptr<Rows> stream(const std::string& sql, const Schema& schema,
                               const Parameters& parameters) override {
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      query(fmt::format("SELECT set_config('deltagate.p{}', $1, false)", i), {parameters[i]});
    }
    connection_.execute(fmt::format("COPY ({}) TO STDOUT", sql));
    return std::make_unique<CopyRows>(connection_, schema);
  }

  [[nodiscard]] std::string placeholder(std::size_t index, Type type) const override {
    return fmt::format("(SELECT current_setting('deltagate.p{}')::{})", index,
                       type == Type::Char ? "bpchar" : typeFor({.type = type}));
  }

  [[nodiscard]] std::string expression(const Column& column) const override {
    const bool money = column.field.type == Type::Dec && column.pushdown == Pushdown::None;
    return quote(column.field.name) + (money ? "::numeric" : "");
  }

  void begin(Isolation isolation) override {
    connection_.execute(isolation == Isolation::Write
                            ? "BEGIN ISOLATION LEVEL READ COMMITTED"
                            : "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
  }

  TableName locate(const std::string& name) override {
    const std::size_t dot = name.find('.');
    if (dot == std::string::npos ||
        query("SELECT FROM pg_namespace WHERE nspname = $1", {{name.substr(0, dot)}}).empty()) {
      return {.name = name};
    }
    return {name.substr(0, dot), name.substr(dot + 1)};
  }

  void lock(const std::string& name) override {
    query("SELECT pg_advisory_xact_lock(hashtextextended('deltagate ' || $1, 0))", {{name}});
  }

  void claim(const std::string& name, std::uint64_t turn) override {
    query(R"(
        SELECT pg_terminate_backend(pid) FROM pg_stat_activity,
          set_config('application_name', 'deltagate ' || left(md5($1), 20) || ' ' || $2, false) mine
        WHERE datname = current_database() AND usename = session_user
          AND starts_with(application_name, left(mine, 31)) AND application_name < mine COLLATE "C")",
          {{name}, {fmt::format("{:020}", turn)}});
  }

  [[nodiscard]] std::string typeFor(const Field& field) const override {
    if (isDecimal(field.type) && field.length != 0) {
      return fmt::format("numeric({},{})", field.length, field.decimals);
    }
    // In the order of `Type`, from INT1 on.
    static constexpr std::array names{"smallint",  "smallint",    "integer", "bigint", "numeric",
                                      "numeric",   "numeric",     "float8",  "date",   "time",
                                      "timestamp", "timestamptz", "boolean", "bytea"};
    return field.type < Type::Int1 ? "text"
                                   : names.at(static_cast<std::size_t>(field.type) -
                                              static_cast<std::size_t>(Type::Int1));
  }

  bool widen(const TableName& name, const Field& field) override {
    execute(fmt::format("ALTER TABLE {} ALTER {} TYPE {}", qualify(name), quote(field.name),
                        typeFor(field)));
    return true;
  }

  bool isUnique(const TableName& name, const std::vector<std::string>& columns) override {
    std::map<std::string, std::vector<std::string>> indexes;
    for (const Row& row : query(R"(
             SELECT indexrelid, attname FROM pg_index JOIN pg_attribute ON attrelid = indrelid
               AND attnum = ANY ((indkey::int2[])[0 : indnkeyatts - 1])
             WHERE indrelid = $1::regclass AND indisunique AND indimmediate AND indisvalid
               AND indpred IS NULL AND indexprs IS NULL)",
                                {{qualify(name)}})) {
      indexes[*row[0]].push_back(*row[1]);
    }
    return std::ranges::any_of(indexes, [&](const auto& index) {
      return std::ranges::is_permutation(index.second, columns);
    });
  }

  std::unique_ptr<Writer> writer(const Table& table, const Schema& schema) override {
    return makePostgresWriter(*this, connection_, table, schema);
  }

 private:
  postgres::Connection connection_;
  std::stop_callback<std::function<void()>> onStop_;
};

}  // namespace

std::unique_ptr<WritableDatabase> openPostgres(const Address& address, Access access,
                                               const std::stop_token& stop) {
  return std::make_unique<PostgresDatabase>(address, access, stop);
}

}  // namespace deltagate::tables
