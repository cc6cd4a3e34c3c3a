#include "gateway/store/postgres.hpp"

#include <fmt/core.h>
#include <libpq-fe.h>
#include <poll.h>

#include <cstdlib>
#include <map>
#include <utility>

#include "datasource/limits.hpp"
#include "datasource/text.hpp"

namespace deltagate::postgres {
namespace {

/// An unescaped @ or / would move a part of the password into the host's or the database's name.
bool hasStrayAtSign(std::string_view url) {
  url.remove_prefix(url.find("://") + 3);
  url.remove_prefix(url.find_first_of("@/") + 1);
  return url.substr(0, url.find('?')).find('@') != std::string_view::npos;
}

std::string oneLine(std::string_view text) {
  std::string line;
  for (const char c : trim(text)) {
    if (!isSpace(c) || !line.ends_with(' ')) {
      line += isSpace(c) ? ' ' : c;
    }
  }
  return line.ends_with('.') || line.ends_with('?') ? line : line + '.';
}

std::string fieldOf(const PGresult* result, int code) {
  const char* const text = PQresultErrorField(result, code);
  return text == nullptr ? "" : text;
}

void keepWarning(void* warning, const PGresult* notice) {
  if (fieldOf(notice, PG_DIAG_SEVERITY_NONLOCALIZED) == "WARNING") {
    *static_cast<std::string*>(warning) = fieldOf(notice, PG_DIAG_MESSAGE_PRIMARY);
  }
}

/// libpq would silently end the text there.
void refuseNul(const Connection& connection, std::string_view text) {
  if (text.find('\0') != std::string_view::npos) {
    connection.fail(fmt::format("{} holds a NUL, which PostgreSQL's text cannot", quote(text)),
                    "22021");
  }
}

/// Parameters as libpq takes them.
struct Bound {
  Bound(const Connection& connection, std::span<const Parameter> parameters)
      : count(static_cast<int>(parameters.size())) {
    for (const auto& [bytes, format] : parameters) {
      const char* value = nullptr;
      if (bytes && format == Format::Text) {
        refuseNul(connection, *bytes);
        texts.reserve(parameters.size());  // so that none moves
        value = texts.emplace_back(*bytes).c_str();
      } else if (bytes) {
        value = bytes->empty() ? "" : bytes->data();
      }
      values.push_back(value);
      lengths.push_back(bytes ? static_cast<int>(bytes->size()) : 0);
      formats.push_back(static_cast<int>(format));
    }
  }

  int count;
  std::vector<std::string> texts;
  std::vector<const char*> values;
  std::vector<int> lengths;
  std::vector<int> formats;
};

}  // namespace

void finish(pg_conn* connection) { PQfinish(connection); }
void clear(pg_result* result) { PQclear(result); }
void release(char* memory) { PQfreemem(memory); }

bool isUrl(std::string_view location) {
  return location.starts_with("postgresql://") || location.starts_with("postgres://");
}

std::string describe(const std::string& url) {
  // libpq's own complaint would quote the URL, with its password.
  const Handle<PQconninfoOption, PQconninfoFree> options(PQconninfoParse(url.c_str(), nullptr));
  if (!options || !isUrl(url) || hasStrayAtSign(url)) {
    throw Error(
        ErrorName::InvalidRequest,
        "The PostgreSQL URL cannot be read. Its form is postgresql://USER@HOST:PORT/DATABASE"
        "?SETTING=VALUE, with libpq's settings. In a name or a password, write @ as %40, / "
        "as %2F and % as %25.");
  }
  std::map<std::string_view, std::string> given;
  for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
    given[option->keyword] = option->val == nullptr ? "" : option->val;
  }
  return fmt::format("postgresql://{}{}{}/{}", given["host"], given["port"].empty() ? "" : ":",
                     given["port"], given["dbname"]);
}

int Result::rows() const { return PQntuples(handle()); }
int Result::columns() const { return PQnfields(handle()); }
std::string_view Result::name(int column) const { return PQfname(handle(), column); }
unsigned Result::type(int column) const { return PQftype(handle(), column); }
int Result::modifier(int column) const { return PQfmod(handle(), column); }
bool Result::isNull(int row, int column) const { return PQgetisnull(handle(), row, column) != 0; }

std::string_view Result::bytes(int row, int column) const {
  return {PQgetvalue(handle(), row, column),
          static_cast<std::size_t>(PQgetlength(handle(), row, column))};
}

std::uint64_t Result::count() const { return std::strtoull(PQcmdTuples(handle()), nullptr, 10); }

Connection::Connection(const std::string& url, Owner owner, const Settings& overrides,
                       const Settings& defaults)
    : place_(describe(url)), owner_(owner) {
  Settings settings{{"connect_timeout", "10"},
                    {"keepalives_idle", "15"},
                    {"keepalives_interval", "5"},
                    {"keepalives_count", "4"},
                    {"fallback_application_name", "deltagate"}};
  settings.insert(settings.end(), defaults.begin(), defaults.end());
  settings.emplace_back("dbname", url);
  settings.insert(settings.end(), overrides.begin(), overrides.end());
  settings.emplace_back("client_encoding", "UTF8");
  std::vector<const char*> keywords;
  std::vector<const char*> values;
  for (const auto& [keyword, value] : settings) {
    keywords.push_back(keyword.c_str());
    values.push_back(value.c_str());
  }
  keywords.push_back(nullptr);
  values.push_back(nullptr);
  handle_.reset(PQconnectdbParams(keywords.data(), values.data(), 1));
  require(PQstatus(handle()) == CONNECTION_OK);
  PQsetNoticeReceiver(handle(), keepWarning, warning_.get());
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the session
Result Connection::execute(const std::string& sql) {
  refuseNul(*this, sql);
  return check(PQexec(handle(), sql.c_str()));
}

Result Connection::query(const std::string& sql, std::span<const Parameter> parameters,
                         Format results) {
  refuseNul(*this, sql);
  const Bound bound(*this, parameters);
  return check(PQexecParams(handle(), sql.c_str(), bound.count, nullptr, bound.values.data(),
                            bound.lengths.data(), bound.formats.data(), static_cast<int>(results)));
}

Result Connection::query(const std::string& sql, std::initializer_list<std::string_view> texts) {
  std::vector<Parameter> parameters;
  for (const std::string_view text : texts) {
    parameters.push_back({text});
  }
  return query(sql, parameters);
}

void Connection::putCopyData(std::string_view data) {
  for (std::size_t sent = 0; sent < data.size(); sent += mebibyte) {
    const std::string_view piece = data.substr(sent, mebibyte);
    require(PQputCopyData(handle(), piece.data(), static_cast<int>(piece.size())) == 1);
  }
}

Result Connection::endCopy() {
  require(PQputCopyEnd(handle(), nullptr) == 1);
  return copyResult();
}

std::optional<std::string_view> Connection::nextCopyRow() {
  char* row = nullptr;
  const int size = PQgetCopyData(handle(), &row, 0);
  copyRow_.reset(row);
  if (size >= 0) {
    return std::string_view(row, static_cast<std::size_t>(size));
  }
  require(size == -1);
  copyResult();
  return std::nullopt;
}

Result Connection::copyResult() const {
  PGresult* const result = PQgetResult(handle());
  const Result end(PQgetResult(handle()));  // null, which makes the connection ready again
  return check(result);
}

void Connection::enterPipeline() { require(PQenterPipelineMode(handle()) == 1); }

void Connection::queuePrepare(const std::string& name, const char* sql) {
  require(PQsendPrepare(handle(), name.c_str(), sql, 0, nullptr) == 1);
}

void Connection::queuePrepared(const std::string& name, std::span<const Parameter> parameters,
                               Format results) {
  const Bound bound(*this, parameters);
  require(PQsendQueryPrepared(handle(), name.c_str(), bound.count, bound.values.data(),
                              bound.lengths.data(), bound.formats.data(),
                              static_cast<int>(results)) == 1);
}

void Connection::sendSync() { require(PQpipelineSync(handle()) == 1); }

Result Connection::receive(std::chrono::milliseconds patience) {
  Result result = nextResult(patience);
  if (result.handle() == nullptr) {  // which only ends the statement before
    result = nextResult(patience);
  }
  require(result.handle() != nullptr);
  return result;
}

Result Connection::nextResult(std::chrono::milliseconds patience) {
  while (PQisBusy(handle()) != 0) {
    pollfd socket{.fd = PQsocket(handle()), .events = POLLIN};
    if (poll(&socket, 1, static_cast<int>(patience.count())) == 0) {
      fail(
          fmt::format("the server gave no answer in {} seconds. Is it, or its synchronous "
                      "standby, down?",
                      patience.count() / 1000));
    }
    require(PQconsumeInput(handle()) == 1);
  }
  PGresult* const result = PQgetResult(handle());
  return result == nullptr ? Result(nullptr) : check(result);
}

std::string Connection::quoteIdentifier(std::string_view name) const {
  refuseNul(*this, name);
  return quoted(PQescapeIdentifier(handle(), std::string(name).c_str(), name.size()));
}

std::string Connection::quoteLiteral(std::string_view text) const {
  refuseNul(*this, text);
  return quoted(PQescapeLiteral(handle(), std::string(text).c_str(), text.size()));
}

std::string Connection::quoted(char* text) const {
  const Handle<char, release> owned(text);
  require(text != nullptr);
  return text;
}

bool Connection::inTransaction() const { return PQtransactionStatus(handle()) != PQTRANS_IDLE; }

std::string Connection::takeWarning() { return std::exchange(*warning_, {}); }

Result Connection::check(pg_result* result) const {
  Result owned(result);
  const ExecStatusType status = PQresultStatus(result);
  if (status != PGRES_FATAL_ERROR && status != PGRES_BAD_RESPONSE &&
      status != PGRES_PIPELINE_ABORTED) {
    return owned;
  }
  const std::string cause = fieldOf(result, PG_DIAG_MESSAGE_PRIMARY);
  require(!cause.empty());
  fail(oneLine(cause) + ' ' + fieldOf(result, PG_DIAG_MESSAGE_DETAIL),
       fieldOf(result, PG_DIAG_SQLSTATE));
}

void Connection::require(bool succeeded) const {
  if (!succeeded) {
    fail(PQerrorMessage(handle()));
  }
}

void Connection::fail(std::string_view cause, const std::string& sqlState) const {
  ErrorName name = ErrorName::Failed;
  if (sqlState == "55P03" || sqlState == "40P01") {  // a lock timed out; a deadlock
    name = ErrorName::Busy;
  } else if (owner_ == Owner::Store) {
    const bool damaged = sqlState == "XX001" || sqlState == "XX002";
    name = damaged ? ErrorName::StoreDamaged : ErrorName::StoreUnavailable;
  }
  throw Failure(name, fmt::format("{}: {}", place_, oneLine(cause)), sqlState);
}

}  // namespace deltagate::postgres
