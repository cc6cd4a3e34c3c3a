#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <thread>

#include "datasource/error.hpp"
#include "gateway/extract/cdc/change_log.hpp"

// A log entry holds the old and the new row as arrays of text, and its transaction's ID. A round
// reads all that its snapshot shows and later deletes just that, so a late commit stays behind.

namespace deltagate::extract::cdc {
namespace {

/// Starts a query about the table $1, and its partitions or children.
constexpr std::string_view withTree = R"(
    WITH RECURSIVE ids (id) AS (
      SELECT to_regclass($1)::oid
      UNION SELECT inhrelid FROM pg_inherits JOIN ids ON inhparent = id),
    tree AS (SELECT c.* FROM pg_class c JOIN ids ON c.oid = id) )";

/// The rows' text is built apart from the INSERT, so that an error, as after a change of a column,
/// fails no write and yet costs no subtransaction ID. An entry with no row stands for such an
/// error.
constexpr std::string_view functionBody = R"(
DECLARE
  o text[];
  n text[];
BEGIN
  IF to_regclass({logName}) IS NULL THEN
    RETURN NULL;
  ELSIF TG_OP = 'TRUNCATE' THEN
    BEGIN
      IF EXISTS (SELECT FROM pg_trigger WHERE tgrelid = TG_RELID AND tgname = '{name}') THEN
        EXECUTE {copy} || TG_RELID::regclass || ' old';
      END IF;
      RETURN NULL;
    EXCEPTION WHEN OTHERS THEN
    END;
  ELSE
    BEGIN
      IF TG_OP <> 'INSERT' THEN o := {old}; END IF;
      IF TG_OP <> 'DELETE' THEN n := {new}; END IF;
      IF o = n THEN RETURN NULL; END IF;
    EXCEPTION WHEN OTHERS THEN
      o := NULL;
      n := NULL;
    END;
  END IF;
  INSERT INTO {log} (old_row, new_row) VALUES (o, n);
  RETURN NULL;
END)";

/// An xmin shows that a trigger was disabled or the log renamed for a while, a file node a rewrite
/// or TRUNCATE, and the server's start that an unlogged table may have been emptied.
constexpr std::string_view fingerprintQuery = R"(
    SELECT md5(string_agg(fact, ';' ORDER BY fact)) FROM (
      SELECT concat_ws(' ', oid, relfilenode, row_security_active(oid),
        CASE relpersistence WHEN 'u' THEN pg_postmaster_start_time() END) FROM tree
      UNION ALL SELECT concat_ws(' ', c.oid, c.xmin, n.xmin) FROM pg_class c
        JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = to_regclass($3)
      UNION ALL SELECT concat_ws(' ', attnum, xmin) FROM pg_attribute
        WHERE attrelid = to_regclass($1)
      UNION ALL SELECT concat_ws(' ', t.oid, t.xmin, p.xmin) FROM pg_trigger t
        JOIN pg_proc p ON p.oid = tgfoid WHERE tgrelid IN (TABLE ids) AND proname = $2
      UNION ALL SELECT concat_ws(' ', indexrelid, indisprimary) FROM pg_index
        WHERE indrelid = to_regclass($1) AND indisunique
      UNION ALL SELECT concat_ws(' ', e.oid, enumlabel) FROM pg_attribute
        JOIN pg_type t ON t.oid = atttypid
        JOIN pg_enum e ON enumtypid IN (t.oid, typelem, typbasetype)
        WHERE attrelid = to_regclass($1)) facts (fact))";

/// The settings that the columns' text depends on. Each costs a writer time, for every row.
std::string formatsFor(const tables::Table& table) {
  using enum Type;
  std::string clauses;
  for (const auto& [setting, types] : {std::pair("DateStyle", std::vector{Dats, DateTime, UtcLong}),
                                       {"TimeZone", {UtcLong}},
                                       {"IntervalStyle", {}},
                                       {"extra_float_digits", {Fltp}},
                                       {"bytea_output", {Raw}}}) {
    for (const auto& [field, nativeType, pushdown] : table.columns) {
      const bool mayHoldAnything = field.type == String && pushdown == tables::Pushdown::None;
      if (mayHoldAnything || std::ranges::count(types, field.type) != 0) {
        clauses += fmt::format(" SET {} FROM CURRENT", setting);
        break;
      }
    }
  }
  return clauses;
}

class PostgresLog final : public ChangeLog {
 public:
  using ChangeLog::ChangeLog;

  std::optional<std::string> findMissingRight() override {
    return firstReason(R"(
        SELECT CASE
          WHEN current_setting('transaction_read_only')::bool THEN 'the connection is read-only'
          WHEN NOT bool_and(pg_has_role(relowner, 'USAGE')) THEN 'the user does not own the table'
          WHEN NOT bool_and(has_schema_privilege(relnamespace, 'CREATE') OR oid <> to_regclass($1))
            THEN 'the user may not create objects in the table''s schema' END FROM tree)");
  }

  std::optional<std::string> findObstacle() override {
    return firstReason(R"(
        SELECT CASE
          WHEN row_security_active(to_regclass($1)) THEN 'row security hides rows from the user'
          WHEN bool_or(oid <> to_regclass($1) AND (relkind = 'f' OR NOT relispartition))
            THEN 'the table has child tables or foreign partitions' END FROM tree)");
  }

  std::optional<Sight> open() override {
    if (!isIntact()) {
      return std::nullopt;
    }
    // To a snapshot from before its rewrite a table looks empty, so its lock is taken first.
    database_.execute("BEGIN ISOLATION LEVEL REPEATABLE READ");
    database_.execute(fmt::format("LOCK TABLE {} IN ACCESS SHARE MODE", table()));
    // Entries from the future were restored from a dump of another server.
    const std::string own = ask(
        "SELECT bool_and(txid_visible_in_snapshot(txid, (SELECT txid_current_snapshot()))) FROM " +
        object("_log"));
    if (own == "f" || !isIntact()) {
      database_.rollback();
      return std::nullopt;
    }
    return Sight{readMark(), ask("SELECT txid_current_snapshot()"),
                 askTree(fingerprintQuery, {{name_}, {object("_log")}}),
                 askTree("SELECT array_agg(indexrelid ORDER BY indexrelid) FROM pg_index "
                         "WHERE indrelid = to_regclass($1) AND indisunique"),
                 own.empty()};
  }

  KeyRule keyRule() override {
    std::map<std::string, KeyRule> indexes;
    const std::vector<std::string> key = watch_.keyNames();
    for (const tables::Row& row : database_.query(R"(
             SELECT indexrelid, indimmediate, attname FROM pg_index
               JOIN pg_attribute ON attrelid = indrelid
                 AND attnum = ANY ((indkey::int2[])[0 : indnkeyatts - 1])
             WHERE indrelid = $1::regclass AND indisunique AND indisvalid
               AND indpred IS NULL AND indexprs IS NULL)",
                                                  {{table()}})) {
      KeyRule& rule =
          indexes.try_emplace(*row[0], row[1] == "t" ? KeyRule::Always : KeyRule::AtCommit)
              .first->second;
      rule = std::ranges::count(key, *row[2]) == 0 ? KeyRule::None : rule;
    }
    KeyRule strongest = KeyRule::None;
    for (const auto& [index, rule] : indexes) {
      strongest = std::max(strongest, rule);
    }
    return strongest;
  }

  void read(const Context& context, const std::function<void(const RowChange&)>& visit) override {
    const Schema fields = watch_.table.schema();
    Schema schema{{.type = Type::Int8}, {.type = Type::UtcLong}, {.type = Type::Bool}};
    std::string values = "id, changed_at, nested";
    for (const char* row : {"old_row", "new_row"}) {
      schema.push_back({.type = Type::Bool});
      values += fmt::format(", {} IS NOT NULL", row);
      for (std::size_t i = 0; i < fields.size(); ++i) {
        schema.push_back(fields[i]);
        values += fmt::format(", {}[{}]", row, i + 1);
      }
    }
    const auto rowIn = [&](std::span<const Cell> cells) {
      return cells.subspan(1, cells[0] == "true" ? fields.size() : 0);
    };
    const auto rows =
        database_.stream(fmt::format("SELECT {} FROM {}", values, object("_log")), schema, {});
    for (Batch batch; rows->read(batch); context.progress()) {
      for (BatchReader in(batch, schema.size()); in.next();) {
        const std::span<const Cell> cells = in.record().cells;
        const RowChange change{std::stoull(std::string(*cells[0])), *cells[1],
                               rowIn(cells.subspan(3)), rowIn(cells.subspan(4 + fields.size())),
                               cells[2] == "true"};
        if (change.before.empty() && change.after.empty()) {
          context.requireReload("the trigger could not read a row while a column was changed");
        }
        visit(change);
      }
    }
  }

  std::uint64_t count() override {
    return std::stoull(ask("SELECT count(*) FROM " + object("_log")));
  }

 private:
  void createTables() override {
    database_.execute(fmt::format(R"(
        CREATE TABLE {} (
          id bigserial, txid bigint DEFAULT txid_current(),
          changed_at timestamptz DEFAULT clock_timestamp(),
          nested bool DEFAULT pg_trigger_depth() > 1, old_row text[], new_row text[]))",
                                  object("_log")));
    // Without an identity, a publication of all tables would forbid deleting from it.
    database_.execute(fmt::format("ALTER TABLE {} REPLICA IDENTITY FULL", object("_log")));
    writeFunction();
    database_.execute(fmt::format("REVOKE ALL ON FUNCTION {}() FROM PUBLIC", object("")));
    // A new partition gets a copy of the trigger, in the name of whoever makes it.
    database_.execute(fmt::format(
        "GRANT EXECUTE ON FUNCTION {}() TO {}", object(""),
        ask("SELECT relowner::regrole FROM pg_class WHERE oid = $1::regclass", {{table()}})));
    createTrigger(name_, "AFTER INSERT OR UPDATE OR DELETE", table(), "ROW");
  }

  void adaptTriggers() override {
    if (ask("SELECT prosrc FROM pg_proc WHERE oid = to_regprocedure($1)", {{object("") + "()"}}) !=
        body()) {
      writeFunction();
    }
    // A TRUNCATE of one partition fires no trigger of its parent.
    const std::string trigger = name_ + "_truncate";
    for (const tables::Row& row : database_.query(std::string(withTree) + R"(
             SELECT oid::regclass FROM tree WHERE relkind = 'r' AND NOT EXISTS (
               SELECT FROM pg_trigger
               WHERE tgrelid = tree.oid AND tgname = $2 AND tgenabled = 'A'))",
                                                  {{table()}, {trigger}})) {
      database_.execute(fmt::format("DROP TRIGGER IF EXISTS {} ON {}", trigger, *row[0]));
      createTrigger(trigger, "BEFORE TRUNCATE", *row[0], "STATEMENT");
    }
  }

  void dropTriggers() override {
    database_.execute(fmt::format("DROP FUNCTION IF EXISTS {}() CASCADE", object("")));
  }

  void deleteSeen(const std::string& seen) override {
    database_.query(
        fmt::format("DELETE FROM {} WHERE txid_visible_in_snapshot(txid, $1)", object("_log")),
        {{seen}});
  }

  /// Writers queue up behind a wait for the table's lock, so each wait is short.
  void changeSchema(const std::function<void()>& change) override {
    constexpr int attempts = 10;
    for (int attempt = 1;; ++attempt) {
      try {
        ChangeLog::changeSchema([&] {
          database_.execute("SET LOCAL lock_timeout = '2s'");
          change();
        });
        return;
      } catch (const Error& error) {
        if (error.name() != ErrorName::Busy) {
          throw;
        }
        if (attempt == attempts) {
          throw Error(ErrorName::Busy, fmt::format("Cannot change the triggers on {} while a long "
                                                   "transaction uses it. Try again later.",
                                                   table()));
        }
      }
      database_.rollback();
      std::this_thread::sleep_for(std::chrono::seconds(1));
    }
  }

  /// It runs with our rights and our formats, whoever writes.
  void writeFunction() {
    database_.execute(
        fmt::format("CREATE OR REPLACE FUNCTION {}() RETURNS trigger LANGUAGE plpgsql "
                    "SECURITY DEFINER SET search_path = pg_catalog, pg_temp{} AS {}",
                    object(""), formatsFor(watch_.table), literal(body())));
  }

  std::string body() {
    const std::string copy = fmt::format("INSERT INTO {} (old_row) SELECT {} FROM ONLY ",
                                         object("_log"), textsOf("old"));
    return fmt::format(functionBody, fmt::arg("name", name_), fmt::arg("copy", literal(copy)),
                       fmt::arg("old", textsOf("old")), fmt::arg("new", textsOf("new")),
                       fmt::arg("log", object("_log")),
                       fmt::arg("logName", literal(object("_log"))));
  }

  /// `concat` gives a value the text that COPY gives it, which a cast does not always.
  [[nodiscard]] std::string textsOf(std::string_view row) const {
    std::vector<std::string> texts;
    texts.reserve(watch_.table.columns.size());
    for (const tables::Column& column : watch_.table.columns) {
      texts.push_back(fmt::format("CASE num_nulls({0}.{1}) WHEN 0 THEN concat({0}.{1}) END", row,
                                  database_.expression(column)));
    }
    return fmt::format("ARRAY[{}]", fmt::join(texts, ", "));
  }

  /// Its WHEN makes it depend on the log, which then cannot be dropped from under the writers.
  void createTrigger(const std::string& name, std::string_view events, const std::string& on,
                     std::string_view each) {
    database_.execute(
        fmt::format("CREATE TRIGGER {} {} ON {} FOR EACH {} WHEN ({}::regclass IS NOT NULL) "
                    "EXECUTE FUNCTION {}()",
                    name, events, on, each, literal(object("_log")), object("")));
    database_.execute(fmt::format("ALTER TABLE {} ENABLE ALWAYS TRIGGER {}", on, name));
  }

  bool isIntact() {
    return askTree(R"(
        SELECT to_regclass($3) IS NOT NULL AND to_regclass($4) IS NOT NULL AND bool_and(EXISTS (
          SELECT FROM pg_trigger WHERE tgrelid = tree.oid AND tgname = $2 AND tgenabled = 'A'))
        FROM tree)",
                   {{name_}, {object("_log")}, {object("_mark")}}) == "t";
  }

  std::string askTree(std::string_view query, tables::Parameters further = {}) {
    const std::string name = table();
    further.insert(further.begin(), {name});
    return ask(std::string(withTree).append(query), further);
  }

  std::optional<std::string> firstReason(std::string_view query) {
    std::string reason = askTree(query);
    return reason.empty() ? std::nullopt : std::optional(std::move(reason));
  }

  std::string literal(const std::string& text) { return ask("SELECT quote_literal($1)", {{text}}); }
};

}  // namespace

std::unique_ptr<ChangeLog> makePostgresLog(tables::Database& database, const Watch& watch,
                                           const std::string& name) {
  return std::make_unique<PostgresLog>(database, watch, name);
}

}  // namespace deltagate::extract::cdc
