#include <fmt/format.h>
#include <unistd.h>

#include <map>

#include "datasource/text.hpp"
#include "gateway/extract/cdc/change_log.hpp"

// REPLACE removes rows without firing a trigger, and a BEFORE trigger cannot know whether its
// statement will go through. So the log holds no changes, only sightings: how a row was, or that
// there was none, just before something may have happened to it. A row's change is the step from
// one sighting to the next, or to the row as the table has it now.

namespace deltagate::extract::cdc {
namespace {

/// SQLite bounds the depth of an expression at 1,000, and the triggers join on every column.
constexpr std::size_t mostColumns = 900;
constexpr std::array<std::string_view, 4> triggerSuffixes{"_insert", "_inserted", "_update",
                                                          "_delete"};

struct IndexColumn {
  std::string name;
  std::string collation = "BINARY";
  /// What REPLACE puts in place of a null, if that is a literal.
  std::optional<std::string> fallback;
};

using Index = std::vector<IndexColumn>;

class SqliteLog final : public ChangeLog {
 public:
  SqliteLog(tables::Database& database, const Watch& watch, std::string name, std::string path)
      : ChangeLog(database, watch, std::move(name)), path_(std::move(path)) {}

  std::optional<std::string> findMissingRight() override {
    if (::access(path_.c_str(), W_OK) != 0 || ::access(path_.parent_path().c_str(), W_OK) != 0) {
      return "the file or its folder is read-only";
    }
    return std::nullopt;
  }

  std::optional<std::string> findObstacle() override {
    const std::string index = askAboutTable(R"(
        SELECT i.name FROM pragma_index_list(?1) i, pragma_index_xinfo(i.name) c
        WHERE i."unique" AND c.key
          AND (i.partial OR c.cid = -2 OR upper(c.coll) NOT IN ('BINARY', 'NOCASE', 'RTRIM')))");
    if (!index.empty()) {
      return fmt::format(
          "triggers cannot tell which rows REPLACE removes through the index {}, which is partial, "
          "or has an expression or a collation of the application's",
          quote(index));
    }
    if (!askAboutTable("SELECT 1 FROM pragma_table_xinfo(?1) WHERE name = '_rowid_' COLLATE NOCASE")
             .empty()) {
      return "a column hides the table's _rowid_";
    }
    if (watch_.table.columns.size() > mostColumns) {
      return fmt::format("a trigger can read {} columns at most", mostColumns);
    }
    return std::nullopt;
  }

  std::optional<Sight> open() override {
    database_.begin(tables::Database::Isolation::Snapshot);
    const std::string objects = ask(R"(
        SELECT count(*) FROM sqlite_schema WHERE name GLOB ?2 || '_*'
          AND (type = 'table' OR type = 'trigger' AND tbl_name = ?1 COLLATE NOCASE))",
                                    {{watch_.table.name.name}, {name_}});
    if (std::stoul(objects) != triggerSuffixes.size() + 3) {
      database_.rollback();
      return std::nullopt;
    }
    const std::string last = ask("SELECT ifnull(max(id), 0) FROM " + object("_log"));
    const std::string version = ask("PRAGMA schema_version");
    return Sight{readMark(), last, version, coversPrimaryKey() ? "" : version, last == "0"};
  }

  KeyRule keyRule() override {
    const auto covered = [&](const Index& index) { return isInKey(index); };
    return coversPrimaryKey() || std::ranges::any_of(uniqueIndexes(), covered) ? KeyRule::Always
                                                                               : KeyRule::None;
  }

  void read(const Context& context, const std::function<void(const RowChange&)>& visit) override {
    Schema schema{{.type = Type::Int8}, {.type = Type::UtcLong}, {.type = Type::Bool}};
    std::ranges::copy(watch_.table.schema(), std::back_inserter(schema));
    const auto rowIn = [](std::span<const Cell> cells) {
      return cells[2] == "true" ? cells.subspan(3) : std::span<const Cell>();
    };
    const auto rows = database_.stream(sightingsQuery(), schema, {});
    Batch previous;
    for (Batch batch; rows->read(batch); context.progress()) {
      for (BatchReader in(batch, schema.size()); in.next();) {
        const Record& next = in.record();
        if (BatchReader kept(previous, schema.size()); kept.next()) {
          const std::span<const Cell> cells = kept.record().cells;
          visit({std::stoull(std::string(*cells[0])), *cells[1], rowIn(cells), rowIn(next.cells)});
        }
        previous.clear();
        if (next.cells[1]) {
          previous.add(next);
        }
      }
    }
  }

  std::uint64_t count() override {
    return std::stoull(ask(fmt::format("SELECT count(*) FROM {} WHERE counted", object("_log"))));
  }

 private:
  /// Each row's sightings in order, and then the row as it is, which has no time.
  std::string sightingsQuery() {
    const Index identity = rowIdentity();
    std::vector<std::string> tests;
    tests.reserve(identity.size());
    for (std::size_t i = 0; i < identity.size(); ++i) {
      tests.push_back(fmt::format("t.{} = l.k{} COLLATE {}", database_.quote(identity[i].name), i,
                                  identity[i].collation));
    }
    return fmt::format(R"(
        SELECT id, strftime('%Y-%m-%dT%H:%M:%fZ', day), present, {cells}, {keys} FROM {log}
        UNION ALL
        SELECT {last}, NULL, t.{first} IS NOT NULL, {columns}, {logged}
        FROM (SELECT DISTINCT {keys} FROM {log}) l LEFT JOIN {table} t ON {same}
        ORDER BY {keys}, id)",
                       fmt::arg("cells", numbered("c", watch_.table.columns.size())),
                       fmt::arg("keys", numbered("k", identity.size())),
                       fmt::arg("logged", numbered("l.k", identity.size())),
                       fmt::arg("log", object("_log")), fmt::arg("last", INT64_MAX),
                       fmt::arg("first", database_.quote(identity.front().name)),
                       fmt::arg("columns", columnsOf("t.")), fmt::arg("table", table()),
                       fmt::arg("same", fmt::format("{}", fmt::join(tests, " AND "))));
  }

  /// The log has no constraint, since a writer's OR clause would apply to it, and no types, which
  /// would convert values.
  void createTables() override {
    std::string keys;
    for (std::size_t i = 0; const IndexColumn& column : rowIdentity()) {
      keys += fmt::format("k{} COLLATE {}, ", i++, column.collation);
    }
    database_.execute(
        fmt::format("CREATE TABLE {} (id INTEGER PRIMARY KEY, day, counted, present, {}{})",
                    object("_log"), keys, numbered("c", watch_.table.columns.size())));
    database_.execute(fmt::format("CREATE TABLE {} ({})", object("_none"), columnsOf("")));
  }

  /// The newest trigger fires first, and ours must see a new row before any other changes it.
  void adaptTriggers() override {
    const std::vector<std::string> wanted = triggers();
    const auto exists = [&](const std::string& sql) {
      return !ask(R"(
          SELECT 1 FROM sqlite_schema WHERE sql = ?2 AND rowid > (
            SELECT ifnull(max(rowid), 0) FROM sqlite_schema WHERE type = 'trigger'
              AND tbl_name = ?1 COLLATE NOCASE AND name NOT GLOB 'deltagate_*'))",
                  {{watch_.table.name.name}, {sql}})
                  .empty();
    };
    if (std::ranges::all_of(wanted, exists)) {
      return;
    }
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      database_.execute("DROP TRIGGER IF EXISTS " + object(triggerSuffixes.at(i)));
      database_.execute(wanted[i]);
    }
  }

  void dropTriggers() override {
    for (const std::string_view suffix : triggerSuffixes) {
      database_.execute("DROP TRIGGER IF EXISTS " + object(suffix));
    }
    database_.execute("DROP TABLE IF EXISTS " + object("_none"));
  }

  void deleteSeen(const std::string& seen) override {
    database_.query(fmt::format("DELETE FROM {} WHERE id <= ?", object("_log")),
                    {{seen, Type::Int8}});
  }

  /// In the order of `triggerSuffixes`.
  std::vector<std::string> triggers() {
    const Index identity = rowIdentity();
    // Through the join with the empty table a dropped column reads as null. A trigger that named
    // OLD.column would make SQLite refuse to drop it.
    const auto sight = [&](bool counted, const std::string& where) {
      return fmt::format(
          "INSERT INTO {} SELECT NULL, julianday('now'), {:d}, 1, {}, {} "
          "FROM {} t NATURAL LEFT JOIN {} WHERE {};\n",
          object("_log"), counted, namesOf(identity, "t."), columnsOf(""), table(), object("_none"),
          where);
    };
    const auto absent = [&](bool counted, const std::string& where) {
      return fmt::format(
          "INSERT INTO {} (day, counted, present, {}) SELECT julianday('now'), {:d}, 0, {}{};\n",
          object("_log"), numbered("k", identity.size()), counted, namesOf(identity, "NEW."),
          where);
    };
    std::vector<Index> indexes = uniqueIndexes();
    if (hasRowId()) {
      indexes.push_back(identity);
    }
    const std::string isOld = matches(identity, "OLD.");
    std::string inInsertsWay;
    std::string inUpdatesWay;
    for (const Index& index : indexes) {
      inInsertsWay += sight(false, matches(index, "NEW."));
      inUpdatesWay += sight(false, fmt::format("{} AND NOT ({})", matches(index, "NEW."), isOld));
    }
    const std::string moves =
        absent(false, fmt::format(" WHERE NOT EXISTS (SELECT 1 FROM {} t WHERE {})", table(),
                                  matches(identity, "NEW.")));
    std::vector<std::string> all;
    for (const auto& [event, body] :
         {std::pair("BEFORE INSERT", inInsertsWay),
          {"AFTER INSERT", absent(true, "")},
          {"BEFORE UPDATE", inUpdatesWay.append(sight(true, isOld)).append(moves)},
          {"BEFORE DELETE", sight(true, isOld)}}) {
      all.push_back(fmt::format("CREATE TRIGGER {} {} ON {} BEGIN\n{}END",
                                object(triggerSuffixes.at(all.size())), event, table(), body));
    }
    return all;
  }

  /// Whether the row `t` has the same entry in the index as `row`.
  [[nodiscard]] std::string matches(const Index& index, std::string_view row) const {
    std::vector<std::string> tests;
    for (const IndexColumn& column : index) {
      const std::string name = database_.quote(column.name);
      const std::string value = std::string(row) + name;
      tests.push_back(fmt::format(
          "t.{} = {} COLLATE {}", name,
          column.fallback ? fmt::format("ifnull({}, {}\n)", value, *column.fallback) : value,
          column.collation));
    }
    return fmt::format("{}", fmt::join(tests, " AND "));
  }

  /// The primary key's comes first.
  std::vector<Index> uniqueIndexes() {
    std::vector<Index> indexes;
    for (const tables::Row& row : database_.query(R"(
             SELECT c.seqno, c.name, c.coll,
               iif(t."notnull" AND t.dflt_value GLOB '[-+0-9'']*', t.dflt_value, NULL)
             FROM pragma_index_list(?1) i, pragma_index_xinfo(i.name) c
               JOIN pragma_table_xinfo(?1) t USING (cid)
             WHERE i."unique" AND c.key ORDER BY i.origin != 'pk', i.name, c.seqno)",
                                                  {{watch_.table.name.name}})) {
      if (row[0] == "0") {
        indexes.emplace_back();
      }
      indexes.back().push_back({*row[1], *row[2], row[3]});
    }
    return indexes;
  }

  [[nodiscard]] bool isInKey(const Index& index) const {
    return std::ranges::all_of(index, [key = watch_.keyNames()](const IndexColumn& column) {
      return std::ranges::count(key, column.name) != 0;
    });
  }

  /// The primary key cannot be dropped, and may have no index.
  bool coversPrimaryKey() {
    Index primary;
    for (const tables::Row& row : database_.query("SELECT name FROM pragma_table_info(?) WHERE pk",
                                                  {{watch_.table.name.name}})) {
      primary.push_back({*row[0]});
    }
    return !primary.empty() && isInKey(primary);
  }

  bool hasRowId() { return askAboutTable("SELECT wr FROM pragma_table_list(?1)") == "0"; }
  Index rowIdentity() { return hasRowId() ? Index{{"_rowid_"}} : uniqueIndexes().front(); }

  std::string askAboutTable(const std::string& sql) { return ask(sql, {{watch_.table.name.name}}); }

  [[nodiscard]] std::string namesOf(const Index& index, std::string_view row) const {
    std::string names;
    for (const IndexColumn& column : index) {
      names.append(names.empty() ? "" : ", ").append(row).append(database_.quote(column.name));
    }
    return names;
  }

  [[nodiscard]] std::string columnsOf(std::string_view row) const {
    Index columns;
    for (const tables::Column& column : watch_.table.columns) {
      columns.push_back({column.field.name});
    }
    return namesOf(columns, row);
  }

  /// "c0, c1, c2"
  static std::string numbered(std::string_view prefix, std::size_t count) {
    std::string names;
    for (std::size_t i = 0; i < count; ++i) {
      names += fmt::format("{}{}{}", i == 0 ? "" : ", ", prefix, i);
    }
    return names;
  }

  std::filesystem::path path_;
};

}  // namespace

std::unique_ptr<ChangeLog> makeSqliteLog(tables::Database& database, const Watch& watch,
                                         const std::string& name, const std::string& path) {
  return std::make_unique<SqliteLog>(database, watch, name, path);
}

}  // namespace deltagate::extract::cdc
