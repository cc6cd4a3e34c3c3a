#include "gateway/store/sqlite.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include <chrono>
#include <system_error>
#include <thread>

namespace deltagate::sqlite {
namespace {

/// Tries often, since a busy gateway leaves only short gaps between its commits.
int waitForLock(void* /*unused*/, int attempts) {
  constexpr std::chrono::microseconds pause(500);
  constexpr std::chrono::seconds patience(30);
  std::this_thread::sleep_for(pause);
  return attempts * pause < patience ? 1 : 0;
}

/// SQLite takes a null pointer for NULL.
const char* dataOf(std::string_view bytes) { return bytes.empty() ? "" : bytes.data(); }

}  // namespace

void close(sqlite3* database) { sqlite3_close_v2(database); }
void finalize(sqlite3_stmt* statement) { sqlite3_finalize(statement); }

Database::Database(std::filesystem::path path, Access access, Owner owner)
    : path_(std::move(path)), owner_(owner) {
  int flags = access == Access::Read ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE;
  flags |= SQLITE_OPEN_NOMUTEX | (access == Access::Create ? SQLITE_OPEN_CREATE : 0);
  sqlite3* database = nullptr;
  // An absolute path is never taken for ":memory:" or a URI.
  const int status =
      sqlite3_open_v2(std::filesystem::absolute(path_).c_str(), &database, flags, nullptr);
  handle_.reset(database);
  check(status);
  sqlite3_busy_handler(database, waitForLock, nullptr);
}

void Database::execute(const std::string& sql) const {
  check(sqlite3_exec(handle(), sql.c_str(), nullptr, nullptr, nullptr));
}

std::int64_t Database::queryInteger(std::string_view sql) const {
  Statement statement(*this, sql);
  return statement.step() ? statement.integer(0) : 0;
}

bool Database::inTransaction() const { return sqlite3_get_autocommit(handle()) == 0; }

void Database::check(int status) const {
  if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) {
    return;
  }
  std::string cause = sqlite3_errmsg(handle());
  if (const int code = sqlite3_system_errno(handle());
      code != 0 && (status == SQLITE_IOERR || status == SQLITE_CANTOPEN)) {
    cause += " (" + std::generic_category().message(code) + ")";
  }
  ErrorName name = status == SQLITE_BUSY ? ErrorName::Busy : ErrorName::Failed;
  if (owner_ == Owner::Store && status != SQLITE_BUSY) {
    const bool damaged = status == SQLITE_CORRUPT || status == SQLITE_NOTADB;
    name = damaged ? ErrorName::StoreDamaged : ErrorName::StoreUnavailable;
  }
  throw Error(name, fmt::format("{}: {}.", path_.string(), cause));
}

Statement::Statement(const Database& database, std::string_view sql) : database_(&database) {
  sqlite3_stmt* statement = nullptr;
  database.check(sqlite3_prepare_v2(database.handle(), sql.data(), static_cast<int>(sql.size()),
                                    &statement, nullptr));
  handle_.reset(statement);
}

void Statement::bindNull(int index) { database_->check(sqlite3_bind_null(handle(), index + 1)); }

void Statement::bindInteger(int index, std::int64_t value) {
  database_->check(sqlite3_bind_int64(handle(), index + 1, value));
}

void Statement::bindReal(int index, double value) {
  database_->check(sqlite3_bind_double(handle(), index + 1, value));
}

void Statement::bindText(int index, std::string_view text) {
  database_->check(
      sqlite3_bind_text64(handle(), index + 1, dataOf(text), text.size(), nullptr, SQLITE_UTF8));
}

void Statement::bindBlob(int index, std::string_view bytes) {
  database_->check(sqlite3_bind_blob64(handle(), index + 1, dataOf(bytes), bytes.size(), nullptr));
}

bool Statement::step() {
  if (sqlite3_step(handle()) == SQLITE_ROW) {
    return true;
  }
  database_->check(sqlite3_reset(handle()));  // which repeats the step's error
  return false;
}

void Statement::reset() { sqlite3_reset(handle_.get()); }

int Statement::columns() const { return sqlite3_column_count(handle()); }

Storage Statement::storage(int column) const {
  return static_cast<Storage>(sqlite3_column_type(handle(), column));
}

std::int64_t Statement::integer(int column) const { return sqlite3_column_int64(handle(), column); }

double Statement::real(int column) const { return sqlite3_column_double(handle(), column); }

std::string_view Statement::bytes(int column) const {
  const void* const data = storage(column) == Storage::Blob ? sqlite3_column_blob(handle(), column)
                                                            : sqlite3_column_text(handle(), column);
  return {static_cast<const char*>(data),
          static_cast<std::size_t>(sqlite3_column_bytes(handle(), column))};
}

}  // namespace deltagate::sqlite
