#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "datasource/error.hpp"
#include "datasource/handle.hpp"
#include "gateway/store/database_owner.hpp"

struct sqlite3;
struct sqlite3_stmt;

// SQLite's handles, wrapped once: for the store, and for other people's databases.

namespace deltagate::sqlite {

void close(sqlite3* database);
void finalize(sqlite3_stmt* statement);

enum class Access : std::uint8_t { Read, Write, Create };

using Owner = DatabaseOwner;

/// For one thread at a time. It waits up to 30 seconds for another process's lock, then throws
/// BUSY.
class Database {
 public:
  Database(std::filesystem::path path, Access access, Owner owner);

  /// Runs statements that have no parameters.
  void execute(const std::string& sql) const;
  /// The first column of the first row.
  [[nodiscard]] std::int64_t queryInteger(std::string_view sql) const;

  [[nodiscard]] bool inTransaction() const;
  [[nodiscard]] sqlite3* handle() const { return handle_.get(); }

  /// Throws unless `status` is one of SQLite's codes for success.
  void check(int status) const;

 private:
  std::filesystem::path path_;
  Owner owner_;
  Handle<sqlite3, close> handle_;
};

enum class Storage : std::uint8_t { Integer = 1, Real, Text, Blob, Null };

/// Must not outlive its database. Parameters and columns count from 0. Bound bytes are not
/// copied, so they must last until the statement has run.
class Statement {
 public:
  Statement(const Database& database, std::string_view sql);

  void bindNull(int index);
  void bindInteger(int index, std::int64_t value);
  void bindReal(int index, double value);
  void bindText(int index, std::string_view text);
  void bindBlob(int index, std::string_view bytes);

  /// Moves to the next row. After the last one, or an error, the statement is ready to run again.
  bool step();
  void reset();

  [[nodiscard]] int columns() const;
  [[nodiscard]] Storage storage(int column) const;
  [[nodiscard]] std::int64_t integer(int column) const;
  [[nodiscard]] double real(int column) const;
  /// A blob, or any other value as UTF-8. Valid until the next step.
  [[nodiscard]] std::string_view bytes(int column) const;

  [[nodiscard]] sqlite3_stmt* handle() const { return handle_.get(); }

 private:
  const Database* database_;
  Handle<sqlite3_stmt, finalize> handle_;
};

}  // namespace deltagate::sqlite
