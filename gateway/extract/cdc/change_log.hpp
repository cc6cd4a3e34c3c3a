#pragma once

#include "gateway/extract/cdc/state.hpp"

namespace deltagate::extract::cdc {

/// One logged change. A row has all the watched columns, or none where there is no row.
struct RowChange {
  std::uint64_t order = 0;
  std::string_view time;
  std::span<const Cell> before;
  std::span<const Cell> after;
  /// Made by a trigger, and so perhaps logged ahead of the change that fired it.
  bool nested = false;
};

/// What keeps two rows from having the same key.
enum class KeyRule : std::uint8_t { None, AtCommit, Always };

/// What one snapshot shows of a log that is intact.
struct Sight {
  /// As in `LogPosition`.
  std::string mark;
  std::string seen;
  /// Differs after anything that could have changed rows without firing the triggers.
  std::string fingerprint;
  /// Differs after the index that keeps the key unique may have been missing for a while.
  std::string keyGuard;
  bool isEmpty = false;
};

/// The triggers on one table, the log that they fill, and the mark. Their names start with the
/// same word. The database and the watch outlive it.
class ChangeLog {
 public:
  ChangeLog(tables::Database& database, const Watch& watch, std::string name)
      : database_(database), watch_(watch), name_(std::move(name)) {}
  ChangeLog(const ChangeLog&) = delete;
  ChangeLog& operator=(const ChangeLog&) = delete;
  virtual ~ChangeLog() = default;

  /// Why this user cannot create triggers on the table, and why they would miss changes of it.
  virtual std::optional<std::string> findMissingRight() = 0;
  virtual std::optional<std::string> findObstacle() = 0;

  /// Replaces whatever has the name by new triggers, an empty log and a new mark.
  void install();
  /// Brings intact triggers up to date with the table's indexes, partitions and other triggers.
  void adapt();
  void uninstall();

  /// Begins a transaction that sees one snapshot. If the log or a trigger is lost, it gives nothing
  /// and begins none.
  virtual std::optional<Sight> open() = 0;
  virtual KeyRule keyRule() = 0;
  /// Every change in the log, in any order.
  virtual void read(const Context& context, const std::function<void(const RowChange&)>& visit) = 0;
  /// The number of changes in the log, filtered or not.
  virtual std::uint64_t count() = 0;

  /// Deletes the entries that were seen, and replaces the mark, unless that has been done.
  void clear(const LogPosition& position);

 protected:
  /// These run in a transaction that writes.
  virtual void createTables() = 0;
  virtual void adaptTriggers() = 0;
  virtual void dropTriggers() = 0;
  virtual void deleteSeen(const std::string& seen) = 0;
  virtual void changeSchema(const std::function<void()>& change);

  /// One of our objects, qualified and quoted.
  [[nodiscard]] std::string object(std::string_view suffix) const;
  [[nodiscard]] std::string table() const { return database_.qualify(watch_.table.name); }
  /// The first value that a statement gives; empty if there is none.
  std::string ask(const std::string& sql, const tables::Parameters& parameters = {});
  std::string readMark() { return ask("SELECT mark FROM " + object("_mark")); }

  tables::Database& database_;
  const Watch& watch_;
  std::string name_;

 private:
  void drop();
};

std::unique_ptr<ChangeLog> makeSqliteLog(tables::Database& database, const Watch& watch,
                                         const std::string& name, const std::string& path);
std::unique_ptr<ChangeLog> makePostgresLog(tables::Database& database, const Watch& watch,
                                           const std::string& name);

}  // namespace deltagate::extract::cdc
