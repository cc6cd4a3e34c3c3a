#pragma once

#include <sql.h>
#include <sqlext.h>

#include <functional>

#include "gateway/tables/database.hpp"

// The ODBC driver manager's handles, wrapped once. Text crosses as UTF-16, whatever the locale.

namespace deltagate::odbc {

/// An argument of a wide function.
class Wide {
 public:
  explicit Wide(std::string_view text);

  /// Null for an empty text, which means "any" to the catalog functions.
  SQLWCHAR* orNull() { return units_.empty() ? nullptr : data(); }
  SQLWCHAR* data() { return reinterpret_cast<SQLWCHAR*>(units_.data()); }
  [[nodiscard]] std::size_t size() const { return units_.size(); }

 private:
  std::u16string units_;
};

std::string narrow(std::u16string_view units);

class Handle {
 public:
  /// `secret` is kept out of the errors of this handle and its children.
  Handle(SQLSMALLINT kind, const Handle* parent, const std::string& secret = {});
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle();

  [[nodiscard]] SQLHANDLE get() const { return handle_; }
  /// Throws FAILED with the driver's words unless `status` is a success. False for "no data".
  bool check(SQLRETURN status) const;  // NOLINT(modernize-use-nodiscard): most only need the throw
  /// The SQLSTATE of the last call.
  [[nodiscard]] std::string state() const { return diagnose().first; }

 private:
  [[nodiscard]] std::pair<std::string, std::string> diagnose() const;

  SQLSMALLINT kind_;
  SQLHANDLE handle_ = SQL_NULL_HANDLE;
  std::string secret_;
};

/// How a text value is fetched: as ODBC's UTF-16, or as the bytes of a connection that speaks
/// UTF-8.
enum class TextForm : std::uint8_t { Wide, Bytes };

/// Columns count from 0, and are read once each, in order.
class Statement {
 public:
  Statement(const Handle& connection, const std::stop_token& stop, TextForm form = TextForm::Wide);

  void run(const std::string& sql, const tables::Parameters& parameters);
  bool fetch() { return handle_.check(SQLFetch(handle_.get())); }
  [[nodiscard]] std::size_t columns() const;
  [[nodiscard]] tables::Column describe(std::size_t column) const;

  /// The value in the C type `form`. Valid until the next call.
  Cell bytes(std::size_t column, SQLSMALLINT form);
  /// As UTF-8.
  Cell text(std::size_t column);

  [[nodiscard]] const Handle& handle() const { return handle_; }

 private:
  struct Bound {
    Wide text;
    SQLLEN size = 0;
  };

  Handle handle_;
  std::stop_callback<std::function<void()>> onStop_;
  TextForm form_;
  std::vector<Bound> bound_;
  std::u16string buffer_;
  std::string text_;
};

}  // namespace deltagate::odbc
