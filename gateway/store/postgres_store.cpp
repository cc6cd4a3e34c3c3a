#include "gateway/store/postgres_store.hpp"

#include <fmt/core.h>

#include <condition_variable>

#include "datasource/pool.hpp"
#include "gateway/store/postgres_transaction.hpp"

namespace deltagate {
namespace {

/// Apart, so that readers never hold up a commit, and a write may read.
constexpr int mostReadingConnections = 8;
constexpr int mostWritingConnections = 16;
constexpr std::chrono::seconds patienceForConnection(30);

// Blocks are compressed already, and entries are rewritten often. Everything is looked up by key.
constexpr std::string_view postgresTables = R"(
  CREATE TABLE entries (key bytea PRIMARY KEY, value bytea NOT NULL) WITH (fillfactor = 70);
  CREATE TABLE blocks (position bigint PRIMARY KEY, message bigint NOT NULL, bytes bytea NOT NULL)
    WITH (autovacuum_vacuum_scale_factor = 0.02, toast.autovacuum_vacuum_scale_factor = 0.02);
  ALTER TABLE blocks ALTER bytes SET STORAGE EXTERNAL;
  CREATE TABLE message_ids (queue bigint, id bytea, bytes bytea NOT NULL, PRIMARY KEY (queue, id));
  CREATE TABLE store_format (version integer NOT NULL);
)";

// Waits 20 seconds, and meanwhile ends a holder whose gateway has been silent for 10. The server's
// own timeouts miss a client that stops in the middle of a pipeline. A holder that is waiting for
// the standby is left alone, since its end would make its commit visible too early.
constexpr std::string_view waitForLock = R"(
  CREATE FUNCTION wait_for_lock(wanted bigint) RETURNS boolean
  LANGUAGE plpgsql SET lock_timeout = '2s' AS $$
  BEGIN
    FOR attempt IN 1..10 LOOP
      BEGIN
        PERFORM pg_advisory_xact_lock(wanted);
        RETURN true;
      EXCEPTION WHEN lock_not_available THEN
        PERFORM pg_stat_clear_snapshot();
        PERFORM pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
          WHERE locktype = 'advisory' AND granted AND datname = current_database()
            AND (classid::bigint << 32 | objid::bigint) = wanted AND objsubid = 1
            AND wait_event_type = 'Client' AND state_change < clock_timestamp() - interval '10s';
      END;
    END LOOP;
    RAISE lock_not_available USING MESSAGE =
      'another transaction has held a lock for 20 seconds. Is the synchronous standby down?';
  END $$;
)";

// Whatever the server, the database or the role has as its default. Every statement has one right
// plan, through a primary key, which these settings keep even while a table is young.
constexpr const char* sessionSettings = R"(
  SET search_path = deltagate_store;
  SELECT set_config('synchronous_commit', CASE current_setting('synchronous_commit')
                    WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, false);
  SET client_min_messages = warning;
  SET statement_timeout = 0;
  SET lock_timeout = '20s';
  SET idle_in_transaction_session_timeout = '5min';
  SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 4;
  SET plan_cache_mode = force_generic_plan;
  SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off;
)";

postgres::Connection connect(const std::string& url) {
  postgres::Connection connection(url, postgres::Owner::Store,
                                  {{"target_session_attrs", "read-write"}},
                                  {{"connect_timeout", "5"}, {"tcp_user_timeout", "30000"}});
  connection.execute(sessionSettings);
  return connection;
}

/// Connections to the primary, of which only so many are open at once.
class Connections {
 public:
  Connections(std::string url, int most)
      : url_(std::move(url)), free_(most), idle_(static_cast<std::size_t>(most)) {}

  void transact(const char* begin, const std::function<void(Transaction&)>& work) {
    const Turn turn(*this);
    auto connection = borrow();
    try {
      connection->transact(begin, work);
    } catch (...) {
      if (connection->hasFailed()) {
        Pool<PostgresTransaction>::discard(connection);
        idle_.clear();  // they lead to the same server, which may no longer be the primary
      }
      throw;
    }
  }

 private:
  class Turn {
   public:
    explicit Turn(Connections& all) : all_(all) {
      std::unique_lock lock(all.mutex_);
      if (!all.freed_.wait_for(lock, patienceForConnection, [&] { return all.free_ > 0; })) {
        throw Error(ErrorName::Busy, "Every connection to the store is in use. Try again.");
      }
      --all.free_;
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() {
      const std::lock_guard lock(all_.mutex_);
      ++all_.free_;
      all_.freed_.notify_one();
    }

   private:
    Connections& all_;
  };

  Pool<PostgresTransaction>::Loan borrow() {
    while (true) {
      bool isNew = false;
      auto connection = idle_.borrow([&] {
        isNew = true;
        return std::make_unique<PostgresTransaction>(connect(url_));
      });
      if (isNew || !connection->wasClosed()) {
        return connection;
      }
      Pool<PostgresTransaction>::discard(connection);
    }
  }

  std::string url_;
  std::mutex mutex_;
  std::condition_variable freed_;
  int free_;
  Pool<PostgresTransaction> idle_;
};

class PostgresStore final : public Store {
 public:
  explicit PostgresStore(std::string url) : url_(std::move(url)) {}

  void read(const std::function<void(Snapshot&)>& work) override {
    readers_.transact("BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY", work);
  }

  void write(std::string_view scope, const std::function<void(Transaction&)>& work) override {
    // At this level each statement sees what was committed before the lock was granted.
    writers_.transact("BEGIN ISOLATION LEVEL READ COMMITTED", [&](Transaction& transaction) {
      transaction.lock(scope);
      work(transaction);
    });
  }

  [[nodiscard]] bool hasOneLock() const override { return false; }

  /// Reads every page, and holds each table against its index. Deeper checks need a superuser.
  std::vector<std::string> checkIntegrity() override {
    postgres::Connection connection = connect(url_);
    connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY");
    std::vector<std::string> findings;
    for (const auto& [table, key] : {std::pair{"entries", "key"}, std::pair{"blocks", "position"},
                                     std::pair{"message_ids", "queue, id"}}) {
      const postgres::Result held = connection.execute(fmt::format(
          "SET enable_seqscan = on; SET enable_indexscan = off; SELECT count(*) FROM {}", table));
      const postgres::Result indexed = connection.execute(
          fmt::format("SET enable_seqscan = off; SET enable_indexscan = on; SELECT count(*)"
                      " FROM (SELECT DISTINCT {1} FROM {0} ORDER BY {1}) AS keys",
                      table, key));
      if (held.bytes(0, 0) != indexed.bytes(0, 0)) {
        findings.push_back(fmt::format("The table {} has {} rows, and its index {}.", table,
                                       held.bytes(0, 0), indexed.bytes(0, 0)));
      }
    }
    return findings;
  }

 private:
  std::string url_;
  Connections readers_{url_, mostReadingConnections};
  Connections writers_{url_, mostWritingConnections};
};

enum class Found : std::uint8_t { Nothing, EmptySchema, Store };

/// Throws if the schema holds something else.
Found inspect(postgres::Connection& connection, const std::string& place) {
  const postgres::Result marks = connection.execute(
      "SELECT count(relname), bool_or(relname = 'store_format')"
      " FROM pg_namespace LEFT JOIN pg_class ON relnamespace = pg_namespace.oid"
      " WHERE nspname = 'deltagate_store' GROUP BY nspname");
  if (marks.rows() == 0) {
    return Found::Nothing;
  }
  if (marks.bytes(0, 0) == "0") {
    return Found::EmptySchema;
  }
  if (marks.bytes(0, 1) != "t") {
    throw Error(ErrorName::Failed,
                fmt::format("The schema deltagate_store of {} holds tables that are not a "
                            "deltagate store. It was left as it is. Name another database.",
                            place));
  }
  const postgres::Result format =
      connection.execute("SELECT coalesce(max(version), 0) FROM deltagate_store.store_format");
  checkStoreFormat(place, std::stoll(std::string(format.bytes(0, 0))));
  return Found::Store;
}

void create(postgres::Connection& connection, const std::string& place) {
  // The lock makes processes that start together take turns.
  connection.execute(
      "BEGIN ISOLATION LEVEL READ COMMITTED;"
      "SELECT pg_advisory_xact_lock(hashtext('deltagate_store'), 0)");
  const Found found = inspect(connection, place);
  if (found == Found::Nothing) {
    connection.execute("CREATE SCHEMA deltagate_store");
  }
  if (found != Found::Store) {
    connection.execute(fmt::format("{}{} INSERT INTO store_format VALUES ({})", postgresTables,
                                   waitForLock, storeFormat));
  }
  connection.execute("COMMIT");
}

}  // namespace

std::unique_ptr<Store> openPostgresStore(const std::string& url, IfMissing ifMissing) {
  const std::string place = postgres::describe(url);
  postgres::Connection connection = connect(url);
  if (inspect(connection, place) != Found::Store) {
    if (ifMissing == IfMissing::Refuse) {
      refuseMissingStore(place);
    }
    create(connection, place);
  }
  return std::make_unique<PostgresStore>(url);
}

}  // namespace deltagate
