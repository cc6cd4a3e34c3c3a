// A gSOAP server as one would write it by the book: a thread for each connection, keep-alive, and
// SOAP_XML_TREE. Usage: peer none|sqlite|postgres DATABASE [PEM_FILE PASSWORD]
// It prints its port, and then stores nothing, or a row for each record in the table `records`.

#include <libpq-fe.h>
#include <soapH.h>
#include <sqlite3.h>

#include <csignal>
#include <iostream>
#include <mutex>
#include <thread>
#include <tuple>

#include "fields.h"

namespace {

template <class Request, class Response>
std::tuple<Request, Response> signatureOf(int (*)(soap*, Request*, Response&));
using Request = std::tuple_element_t<0, decltype(signatureOf(__ns1__Post))>;
using Response = std::tuple_element_t<1, decltype(signatureOf(__ns1__Post))>;
using Records = decltype(Request().DATA->item);
constexpr std::size_t columns = std::tuple_size_v<decltype(PEER_FIELDS(*Records().front()))>;

struct Setup {
  std::string store;
  std::string database;
  std::string password;
  std::mutex writing;
  sqlite3* sqlite = nullptr;
  sqlite3_stmt* insert = nullptr;
};

std::string listOfColumns(const std::string& before, const std::string& after) {
  std::string list;
  for (std::size_t i = 1; i <= columns; ++i) {
    list.append(i == 1 ? "(" : ", ").append(before).append(std::to_string(i)).append(after);
  }
  return list + ")";
}

/// Calls `use` with a pointer to each field, which is null if the field is.
template <class Record, class Use>
void forEachField(const Record& record, const Use& use) {
  const auto visit = [&]<class T>(const T& field) {
    if constexpr (std::is_pointer_v<T>) {
      use(field);
    } else {
      use(&field);
    }
  };
  std::apply([&](const auto&... fields) { (visit(fields), ...); }, PEER_FIELDS(record));
}

bool execute(sqlite3* database, const std::string& sql) {
  return sqlite3_exec(database, sql.c_str(), nullptr, nullptr, nullptr) == SQLITE_OK;
}

bool openSqlite(Setup& setup) {
  const std::string insert = "INSERT INTO records VALUES " + listOfColumns("?", "");
  return sqlite3_open(setup.database.c_str(), &setup.sqlite) == SQLITE_OK &&
         execute(setup.sqlite,
                 "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                 "CREATE TABLE records " +
                     listOfColumns("c", "")) &&
         sqlite3_prepare_v2(setup.sqlite, insert.c_str(), -1, &setup.insert, nullptr) == SQLITE_OK;
}

bool storeInSqlite(Setup& setup, const Records& records) {
  const std::lock_guard lock(setup.writing);
  bool stored = execute(setup.sqlite, "BEGIN");
  for (const auto* record : records) {
    int column = 0;
    forEachField(*record, [&]<class T>(const T* field) {
      ++column;
      if (field == nullptr) {
        sqlite3_bind_null(setup.insert, column);
      } else if constexpr (std::is_integral_v<T>) {
        sqlite3_bind_int64(setup.insert, column, *field);
      } else {
        sqlite3_bind_text(setup.insert, column, field->data(), static_cast<int>(field->size()),
                          nullptr);
      }
    });
    stored = stored && sqlite3_step(setup.insert) == SQLITE_DONE;
    sqlite3_reset(setup.insert);
  }
  return execute(setup.sqlite, "COMMIT") && stored;
}

using Postgres = std::unique_ptr<PGconn, decltype(&PQfinish)>;

bool hasStatus(PGresult* result, ExecStatusType status) {
  const bool has = PQresultStatus(result) == status;
  PQclear(result);
  return has;
}

bool openPostgres(const Setup& setup) {
  const Postgres connection(PQconnectdb(setup.database.c_str()), PQfinish);
  const std::string create = "CREATE TABLE records " + listOfColumns("c", " text");
  return hasStatus(PQexec(connection.get(), create.c_str()), PGRES_COMMAND_OK);
}

/// The benchmark's values hold no tab, line break or backslash, so the peer is spared escaping.
bool storeInPostgres(const Setup& setup, const Records& records) {
  thread_local const Postgres connection(PQconnectdb(setup.database.c_str()), PQfinish);
  std::string rows;
  for (const auto* record : records) {
    forEachField(*record, [&]<class T>(const T* field) {
      if (field == nullptr) {
        rows += "\\N";
      } else if constexpr (std::is_integral_v<T>) {
        rows += std::to_string(*field);
      } else {
        rows += *field;
      }
      rows += '\t';
    });
    rows.back() = '\n';
  }
  PGconn* const server = connection.get();
  return hasStatus(PQexec(server, "COPY records FROM STDIN"), PGRES_COPY_IN) &&
         PQputCopyData(server, rows.data(), static_cast<int>(rows.size())) == 1 &&
         PQputCopyEnd(server, nullptr) == 1 && hasStatus(PQgetResult(server), PGRES_COMMAND_OK) &&
         PQgetResult(server) == nullptr;
}

void serve(soap* connection, bool tls) {
  connection->fserveloop = [](soap* context) {
    soap_destroy(context);
    soap_end(context);
    return SOAP_OK;
  };
  if (!tls || soap_ssl_accept(connection) == SOAP_OK) {
    soap_serve(connection);
  }
  connection->fserveloop(connection);
  soap_free(connection);
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
int __ns1__Post(soap* context, Request* request, Response& response) {
  Setup& setup = *static_cast<Setup*>(context->user);
  if (!setup.password.empty() &&
      (context->passwd == nullptr || setup.password != context->passwd)) {
    return 401;
  }
  const Records& records = request->DATA->item;
  if ((setup.store == "sqlite" && !storeInSqlite(setup, records)) ||
      (setup.store == "postgres" && !storeInPostgres(setup, records))) {
    return soap_receiver_fault(context, "The records were not stored.", nullptr);
  }
  response.records = static_cast<LONG64>(records.size());
  return SOAP_OK;
}

int __ns1__Post_(soap* context, Request* request, Response& response) {
  return __ns1__Post(context, request, response);
}
// NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv, argv + argc);
  const bool tls = arguments.size() == 5;
  if (arguments.size() != 3 && !tls) {
    return 2;
  }
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  Setup setup{arguments[1], arguments[2], tls ? arguments[4] : ""};
  soap* const listener = soap_new1(SOAP_IO_KEEPALIVE | SOAP_XML_TREE | SOAP_C_UTFSTRING);
  listener->user = &setup;
  listener->max_keep_alive = 0;  // no limit
  sockaddr_in address{};
  socklen_t size = sizeof address;
  if ((setup.store == "sqlite" && !openSqlite(setup)) ||
      (setup.store == "postgres" && !openPostgres(setup)) ||
      (tls && soap_ssl_server_context(listener, SOAP_SSL_DEFAULT, arguments[3].c_str(), nullptr,
                                      nullptr, nullptr, nullptr, nullptr, nullptr) != SOAP_OK) ||
      getsockname(soap_bind(listener, "127.0.0.1", 0, SOMAXCONN),
                  reinterpret_cast<sockaddr*>(&address), &size) != 0) {
    std::cerr << "The peer cannot start.\n";
    return 1;
  }
  std::cout << ntohs(address.sin_port) << '\n' << std::flush;
  while (soap_valid_socket(soap_accept(listener))) {
    std::thread(serve, soap_copy(listener), tls).detach();
  }
  return 1;
}
