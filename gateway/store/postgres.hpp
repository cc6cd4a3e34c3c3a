#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "datasource/error.hpp"
#include "datasource/handle.hpp"
#include "gateway/store/database_owner.hpp"

struct pg_conn;
struct pg_result;

// libpq's handles, wrapped once: for the store, and for other people's databases.

namespace deltagate::postgres {

void finish(pg_conn* connection);
void clear(pg_result* result);
void release(char* memory);

using Owner = DatabaseOwner;

/// Whether a location starts with postgresql:// or postgres://.
bool isUrl(std::string_view location);

/// A URL's hosts, ports and database, fit to be shown. Throws INVALID_REQUEST for a bad URL.
std::string describe(const std::string& url);

/// An `Error` that came from the server or the connection. Its text holds no password.
class Failure : public Error {
 public:
  Failure(ErrorName name, const std::string& text, std::string sqlState)
      : Error(name, text), sqlState_(std::move(sqlState)) {}

  /// Such as "42P01". Empty if the server gave no answer, as when the connection is lost.
  [[nodiscard]] const std::string& sqlState() const { return sqlState_; }

 private:
  std::string sqlState_;
};

enum class Format : std::uint8_t { Text, Binary };

/// The server infers its type from the statement.
struct Parameter {
  /// Nothing is NULL.
  std::optional<std::string_view> bytes;
  Format format = Format::Text;
};

/// Rows and columns count from 0. What it gives lasts as long as it does.
class Result {
 public:
  explicit Result(pg_result* result) : handle_(result) {}

  [[nodiscard]] int rows() const;
  [[nodiscard]] int columns() const;
  [[nodiscard]] std::string_view name(int column) const;
  /// The OID of the column's type, and its modifier (-1 for none).
  [[nodiscard]] unsigned type(int column) const;
  [[nodiscard]] int modifier(int column) const;

  [[nodiscard]] bool isNull(int row, int column) const;
  [[nodiscard]] std::string_view bytes(int row, int column) const;
  /// The number of rows that the statement wrote, copied or gave.
  [[nodiscard]] std::uint64_t count() const;

  [[nodiscard]] pg_result* handle() const { return handle_.get(); }

 private:
  Handle<pg_result, clear> handle_;
};

/// Pairs of libpq's keywords and values, such as {"password", "..."}.
using Settings = std::vector<std::pair<std::string, std::string>>;

/// For one thread at a time. It speaks UTF-8, prints no notices, and by default gives a host 10
/// seconds to connect and notices a dead one within a minute. A wait for a lock that the server
/// gives up is BUSY.
class Connection {
 public:
  /// The URL's own settings override `defaults`, and `overrides` override both.
  Connection(const std::string& url, Owner owner, const Settings& overrides = {},
             const Settings& defaults = {});

  /// Runs statements that have no parameters, and gives the last one's result.
  Result execute(const std::string& sql);
  Result query(const std::string& sql, std::span<const Parameter> parameters,
               Format results = Format::Text);
  /// The same with parameters that are all text.
  Result query(const std::string& sql, std::initializer_list<std::string_view> texts);

  /// After `execute("COPY ... FROM STDIN")`: sends data, cut anywhere, and ends it.
  void putCopyData(std::string_view data);
  Result endCopy();
  /// After `execute("COPY ... TO STDOUT")`: the next row, valid until the next call. Once it has
  /// given nothing, the whole copy has succeeded.
  std::optional<std::string_view> nextCopyRow();

  /// From here on statements are queued, and only the calls of this group may be used. Each one
  /// that is queued, and each `sendSync`, is answered by one `receive`, in order.
  void enterPipeline();
  void queuePrepare(const std::string& name, const char* sql);
  void queuePrepared(const std::string& name, std::span<const Parameter> parameters,
                     Format results);
  void sendSync();
  /// Throws if the server is silent for longer than `patience`. After any error in a pipeline the
  /// connection must be closed.
  Result receive(std::chrono::milliseconds patience);

  [[nodiscard]] std::string quoteIdentifier(std::string_view name) const;
  [[nodiscard]] std::string quoteLiteral(std::string_view text) const;

  [[nodiscard]] bool inTransaction() const;
  /// The last warning that the server has sent since this was called before; empty if none.
  std::string takeWarning();
  [[nodiscard]] pg_conn* handle() const { return handle_.get(); }

  /// Takes over what a libpq call returned, and throws unless it stands for success.
  Result check(pg_result* result) const;
  /// Throws this connection's kind of `Failure`.
  [[noreturn]] void fail(std::string_view cause, const std::string& sqlState = {}) const;

 private:
  void require(bool succeeded) const;
  [[nodiscard]] std::string quoted(char* text) const;
  Result nextResult(std::chrono::milliseconds patience);
  Result copyResult() const;

  std::string place_;
  Owner owner_;
  /// On the heap, since libpq keeps its address.
  std::unique_ptr<std::string> warning_ = std::make_unique<std::string>();
  Handle<pg_conn, finish> handle_;
  Handle<char, release> copyRow_;
};

}  // namespace deltagate::postgres
