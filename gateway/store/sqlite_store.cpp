#include "gateway/store/sqlite_store.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <array>
#include <mutex>
#include <unordered_map>

#include "datasource/pool.hpp"
#include "gateway/store/sql_transaction.hpp"
#include "gateway/store/sqlite.hpp"

namespace deltagate {
namespace {

using sqlite::Access;
using sqlite::Database;
using sqlite::Owner;

constexpr int applicationId = 0x44475451;  // "DGTQ"

constexpr std::string_view sqliteTables = R"(
  CREATE TABLE entries (key BLOB NOT NULL PRIMARY KEY, value BLOB NOT NULL);
  CREATE TABLE blocks (position INTEGER PRIMARY KEY, message INTEGER NOT NULL, bytes BLOB NOT NULL);
  CREATE TABLE message_ids (queue INTEGER NOT NULL, id BLOB NOT NULL, bytes BLOB NOT NULL,
                            PRIMARY KEY (queue, id)) WITHOUT ROWID;
)";

class Connection final : public SqlTransaction {
 public:
  Connection(const std::filesystem::path& path, IfMoved ifMoved)
      : database_(path, Access::Write, Owner::Store), ifMoved_(ifMoved) {
    database_.execute(
        "PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF;"
        "PRAGMA journal_size_limit = 67108864");
  }

  [[nodiscard]] const Database& database() const { return database_; }

  /// After a failure the transaction may still be open; then the connection must be closed.
  template <class Work>
  void transact(const char* begin, const Work& work) {
    run(begin, {}, {});
    try {
      refuseIfMoved();
      work(*this);
    } catch (...) {
      if (database_.inTransaction()) {
        run("ROLLBACK", {}, {});
      }
      throw;
    }
    run("COMMIT", {}, {});
  }

  void lock(std::string_view /*scope*/) override {}

 private:
  void refuseIfMoved() {
    if (const auto place = ifMoved_ == IfMoved::Refuse ? get(movedKey) : std::nullopt) {
      throw Error(ErrorName::StoreUnavailable,
                  fmt::format("This store has been moved to {}. Name that with --store, and start "
                              "the gateways again. If `migrate` did not finish, run it again.",
                              *place));
    }
  }

  void run(const char* sql, std::initializer_list<Value> values, const RowVisitor& visit) override {
    sqlite::Statement& statement = statements_.try_emplace(sql, database_, sql).first->second;
    for (int index = 0; const Value& value : values) {
      if (const auto* integer = std::get_if<std::uint64_t>(&value)) {
        statement.bindInteger(index++, static_cast<std::int64_t>(*integer));
      } else {
        statement.bindBlob(index++, std::get<std::string_view>(value));
      }
    }
    try {
      while (statement.step()) {
        visit(rowOf(statement));
      }
    } catch (...) {
      statement.reset();
      throw;
    }
  }

  Row rowOf(const sqlite::Statement& statement) {
    row_.clear();
    for (int column = 0; column < statement.columns(); ++column) {
      if (statement.storage(column) == sqlite::Storage::Integer) {
        row_.emplace_back(static_cast<std::uint64_t>(statement.integer(column)));
      } else {
        row_.emplace_back(statement.bytes(column));
      }
    }
    return row_;
  }

  Database database_;
  IfMoved ifMoved_;
  std::unordered_map<const char*, sqlite::Statement> statements_;
  std::vector<Value> row_;
};

bool isStoreFailure(const Error& error) {
  return worthRetrying(error.name()) || error.name() == ErrorName::StoreDamaged;
}

class SqliteStore final : public Store {
 public:
  SqliteStore(std::filesystem::path path, IfMoved ifMoved)
      : path_(std::move(path)), ifMoved_(ifMoved) {}

  void read(const std::function<void(Snapshot&)>& work) override {
    auto reader = readers_.borrow([&] { return std::make_unique<Connection>(path_, ifMoved_); });
    try {
      reader->transact("BEGIN", work);
    } catch (const Error& error) {
      if (isStoreFailure(error)) {
        Pool<Connection>::discard(reader);
      }
      throw;
    }
  }

  void write(std::string_view /*scope*/, const std::function<void(Transaction&)>& work) override {
    const std::lock_guard lock(writing_);
    if (!writer_) {
      writer_ = openWriter();
    }
    try {
      writer_->transact("BEGIN IMMEDIATE", work);
    } catch (const Error& error) {
      // After a failed sync nobody knows what is on disk, so nothing cached may be trusted.
      if (isStoreFailure(error)) {
        syncInDoubt_ = error.name() == ErrorName::StoreUnavailable;
        writer_.reset();
        readers_.clear();
      }
      throw;
    }
  }

  [[nodiscard]] bool hasOneLock() const override { return true; }

  std::vector<std::string> checkIntegrity() override {
    const Connection connection(path_, ifMoved_);
    std::vector<std::string> findings;
    for (sqlite::Statement check(connection.database(), "PRAGMA integrity_check"); check.step();) {
      if (check.bytes(0) != "ok") {
        findings.emplace_back(check.bytes(0));
      }
    }
    return findings;
  }

 private:
  /// A commit whose sync failed stays in the page cache, where recovery finds it, and yet may never
  /// reach the disk. A power cut would then take every later commit in the log with it. So a writer
  /// starts by copying the log into the file, and after a failure it waits for readers to do so.
  std::unique_ptr<Connection> openWriter() {
    auto writer = std::make_unique<Connection>(path_, ifMoved_);
    if (!syncInDoubt_) {
      writer->database().execute("PRAGMA wal_checkpoint(PASSIVE)");
    } else if (writer->database().queryInteger("PRAGMA wal_checkpoint(RESTART)") != 0) {
      throw Error(ErrorName::Busy, fmt::format("{} is recovering from a failed write, and has to "
                                               "wait for a long read to end. Try again.",
                                               path_.string()));
    }
    return writer;
  }

  std::filesystem::path path_;
  IfMoved ifMoved_;
  Pool<Connection> readers_{8};
  std::mutex writing_;
  std::unique_ptr<Connection> writer_;
  bool syncInDoubt_ = false;
};

/// Whether the database is a store already. Throws unless it is that, or empty.
bool isStore(const Database& database, const std::filesystem::path& path) {
  sqlite::Statement marks(
      database,
      "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)"
      " FROM pragma_application_id, pragma_user_version");
  marks.step();
  if (marks.integer(0) == 0 && marks.integer(1) == 0 && marks.integer(2) == 0) {
    return false;
  }
  if (marks.integer(0) != applicationId) {
    throw Error(ErrorName::Failed,
                fmt::format("{} is another program's database, not a deltagate store. It was left "
                            "as it is. Name another file with --store.",
                            path.string()));
  }
  checkStoreFormat(path.string(), marks.integer(1));
  return true;
}

/// Whether `create` was cut off while it wrote the first page, its one step that has a journal.
bool isUnfinished(const std::filesystem::path& path) {
  constexpr std::uintmax_t pageBytes = 4096;
  return std::filesystem::exists(path.string() + "-journal") &&
         std::filesystem::file_size(path) <= pageBytes;
}

bool holdsStore(const std::filesystem::path& path) {
  try {
    // A connection that may write would tidy up another program's log when it is closed.
    return isStore(Database(path, Access::Read, Owner::Store), path);
  } catch (const Error& error) {
    if (error.name() != ErrorName::StoreDamaged) {
      throw;
    }
    throw Error(error.name(), fmt::format("{} It is not a deltagate store, or a damaged one, and "
                                          "was left as it is.",
                                          error.what()));
  }
}

void create(const std::filesystem::path& path) {
  // SQLite gives its log the mode of this file. A failure shows when the file is opened.
  ::mknod(path.c_str(), S_IFREG | S_IRUSR | S_IWUSR, 0);
  ::chmod(path.c_str(), S_IRUSR | S_IWUSR);
  const Database database(path, Access::Create, Owner::Store);
  constexpr auto start = "PRAGMA synchronous = EXTRA; PRAGMA journal_mode = WAL; BEGIN IMMEDIATE";
  try {
    database.execute(start);
  } catch (const Error& error) {
    if (error.name() != ErrorName::Busy) {
      throw;
    }
    // A change of the mode does not wait for a process that is making it too. A transaction does.
    database.execute("BEGIN IMMEDIATE; ROLLBACK");
    database.execute(start);
  }
  if (!isStore(database, path)) {
    database.execute(fmt::format("{} PRAGMA application_id = {}; PRAGMA user_version = {}",
                                 sqliteTables, applicationId, storeFormat));
  }
  database.execute("COMMIT");
}

}  // namespace

std::unique_ptr<Store> openSqliteStore(const std::filesystem::path& path, IfMissing ifMissing,
                                       IfMoved ifMoved) {
  if (!std::filesystem::exists(path) || isUnfinished(path) || !holdsStore(path)) {
    if (ifMissing == IfMissing::Refuse) {
      refuseMissingStore(path.string());
    }
    create(path);
  }
  auto store = std::make_unique<SqliteStore>(path, ifMoved);
  store->read([](Snapshot& /*snapshot*/) {});  // which refuses one that has been moved
  return store;
}

}  // namespace deltagate
