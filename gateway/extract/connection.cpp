#include "gateway/extract/connection.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/url/pct_string_view.hpp>

#include "datasource/error.hpp"
#include "datasource/json_records.hpp"
#include "datasource/text.hpp"
#include "gateway/store/postgres.hpp"

namespace deltagate::extract {
namespace {

std::string keyOf(std::string_view name) { return "connection/" + lowerCase(name); }

bool soundsSecret(std::string_view name) {
  const std::string lower = lowerCase(trim(name));
  return lower == "key" || lower == "sig" ||
         std::ranges::any_of(
             std::array{"password", "passwd", "pwd", "secret", "token", "apikey", "api-key",
                        "api_key", "authorization", "cookie"},
             [&](const char* word) { return lower.find(word) != std::string::npos; });
}

/// Looks for "user:password@", and for a setting such as "PWD=".
bool holdsSecret(const std::string& url) {
  if (const std::size_t start = url.find("://"); start != std::string::npos) {
    const std::string_view rest = std::string_view(url).substr(start + 3);
    const std::size_t at = rest.substr(0, rest.find('/')).rfind('@');
    if (at != std::string_view::npos && rest.find(':') < at) {
      return true;
    }
  }
  std::vector<std::string> parts;
  boost::split(parts, url.substr(url.find(':') + 1),
               [](char c) { return c == '?' || c == '&' || c == ';'; });
  return std::ranges::any_of(parts, [](const std::string& part) {
    const std::string name = part.substr(0, part.find('='));
    const auto encoded = boost::urls::make_pct_string_view(name);
    return name != part && soundsSecret(encoded ? encoded->decode() : name);
  });
}

bool isHttp(std::string_view url) {
  const std::string lower = lowerCase(url);
  return lower.starts_with("http://") || lower.starts_with("https://");
}

std::string readUrl(const Section& table, std::string_view key,
                    const std::filesystem::path& folder) {
  std::string url = table.requiredText(key);
  const tables::Engine engine = tables::engineOf(url);
  if (!isHttp(url) && engine == tables::Engine::Sqlite) {
    if (url.empty() || url.find("://") != std::string::npos) {
      table.refuse(key, fmt::format("`{}` is none of http://, https://, postgresql://, odbc: and "
                                    "the path of a SQLite file.",
                                    key));
    }
    return (folder / url).lexically_normal();
  }
  if (holdsSecret(url)) {
    table.refuse(key, fmt::format("`{}` holds a secret, which the store must not. Use a "
                                  "[connection] with `password_env`, `token_env` or `headers_env`.",
                                  key));
  }
  try {
    if (isHttp(url)) {
      client::checkUrl(url);
    } else if (engine == tables::Engine::Postgres) {
      postgres::describe(url);
    }
  } catch (const Error& error) {
    table.refuse(key, error.what());
  }
  return url;
}

std::string readVariable(const Section& table, std::string_view key) {
  const std::string name = table.text(key).value_or("");
  if (!std::ranges::all_of(upperCase(name), [](char c) {
        return isDigit(c) || c == '_' || (c >= 'A' && c <= 'Z');
      })) {
    table.refuse(key, fmt::format("`{}` must be the name of an environment variable, not the "
                                  "secret itself.",
                                  key));
  }
  return name;
}

client::Headers readHeaders(const Section& connection, std::string_view key) {
  client::Headers headers;
  const std::optional<Section> table = connection.section(key);
  const bool literal = key == "headers";
  for (const std::string& name : table ? table->keys() : std::vector<std::string>()) {
    headers.emplace_back(name, literal ? table->requiredText(name) : readVariable(*table, name));
    if (literal && soundsSecret(name)) {
      table->refuse(name, fmt::format("the header {} holds a secret, which the store must not. "
                                      "Name a variable for it in `headers_env`.",
                                      quote(name)));
    }
    for (const char* own : {"Idempotency-Key", "Content-Length", "Transfer-Encoding"}) {
      if (equalIgnoringCase(name, own)) {
        table->refuse(name, fmt::format("the header {} is set for each bundle.", own));
      }
    }
    try {
      client::checkHeader(name, headers.back().second);
    } catch (const Error& error) {
      table->refuse(name, error.what());
    }
  }
  return headers;
}

std::string secretIn(const std::string& variable) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing here changes the environment
  const char* const value = variable.empty() ? "" : std::getenv(variable.c_str());
  if (value == nullptr) {
    throw Error(ErrorName::Failed,
                fmt::format("The environment variable {} is not set. Set it for the process that "
                            "uses the connection.",
                            variable));
  }
  return value;
}

/// JSON's escapes are TOML's too.
std::string tomlText(std::string_view text) {
  std::string quoted;
  appendJsonString(quoted, text);
  return boost::replace_all_copy(quoted, "\x7F", "\\u007F");
}

Connection parse(const std::string& toml) {
  return readConnection(Section::parse(toml, "the store").section("connection").value(), {});
}

Connection named(Store& store, const Section& table, std::string_view otherKey) {
  if (table.has(otherKey)) {
    table.refuse(otherKey, fmt::format("give `connection` or `{}`, not both.", otherKey));
  }
  const std::string name = table.requiredText("connection");
  const std::optional<std::string> toml = store.get(keyOf(name));
  if (!toml) {
    table.refuse("connection",
                 fmt::format("no connection {} is active. Activate it first.", quote(name)));
  }
  return parse(*toml);
}

}  // namespace

bool Connection::isReceiver() const { return isHttp(url); }

tables::Address Connection::address() const { return {url, user, secretIn(passwordVariable)}; }

client::Settings Connection::clientSettings() const {
  return {.user = user,
          .password = secretIn(passwordVariable),
          .bearerToken = secretIn(tokenVariable),
          .caFile = caFile};
}

client::Headers Connection::allHeaders() const {
  client::Headers all = headers;
  for (const auto& [header, variable] : headerVariables) {
    all.emplace_back(header, secretIn(variable));
  }
  return all;
}

std::string Connection::redact(std::string text) const {
  const std::string password = secretIn(passwordVariable);
  std::vector secrets{secretIn(tokenVariable), password};
  if (!password.empty()) {
    secrets.insert(secrets.begin(), encodeBase64(user + ':' + password));
  }
  for (const auto& header : headerVariables) {
    secrets.push_back(secretIn(header.second));
  }
  for (const std::string& secret : secrets) {
    const std::string escaped = tomlText(secret);
    boost::replace_all(text, secret, "***");
    boost::replace_all(text, escaped.substr(1, escaped.size() - 2), "***");
  }
  return text;
}

Connection readConnection(const Section& table, const std::filesystem::path& folder) {
  table.allowOnly({"name", "url", "path", "user", "password_env", "token_env", "headers",
                   "headers_env", "ca_file"});
  const std::string caFile = table.text("ca_file").value_or("");
  Connection connection{readName(table),
                        readUrl(table, "url", folder),
                        table.text("path").value_or(""),
                        table.text("user").value_or(""),
                        readVariable(table, "password_env"),
                        readVariable(table, "token_env"),
                        readHeaders(table, "headers"),
                        readHeaders(table, "headers_env"),
                        caFile.empty() ? "" : (folder / caFile).lexically_normal()};
  for (const char* key : {"path", "token_env", "headers", "headers_env", "ca_file"}) {
    if (table.has(key) && !connection.isReceiver()) {
      table.refuse(key, fmt::format("`{}` is for an HTTP receiver, and this is a database.", key));
    }
  }
  if (connection.isReceiver() && table.has("password_env") && connection.user.empty()) {
    table.refuse("password_env", "`password_env` needs a `user`.");
  }
  return connection;
}

std::string writeDefinition(const Connection& connection) {
  std::string toml = "[connection]\n";
  for (const auto& [key, value] : {std::pair("name", connection.name),
                                   {"url", connection.url},
                                   {"path", connection.path},
                                   {"user", connection.user},
                                   {"password_env", connection.passwordVariable},
                                   {"token_env", connection.tokenVariable},
                                   {"ca_file", connection.caFile}}) {
    toml += value.empty() ? "" : fmt::format("{} = {}\n", key, tomlText(value));
  }
  for (const auto& [key, headers] :
       {std::pair("headers", connection.headers), {"headers_env", connection.headerVariables}}) {
    for (const auto& [name, value] : headers) {
      toml += fmt::format("{}.{} = {}\n", key, tomlText(name), tomlText(value));
    }
  }
  return toml;
}

std::optional<Connection> findConnection(Snapshot& snapshot, std::string_view name) {
  const std::optional<std::string> toml = snapshot.get(keyOf(name));
  return toml ? std::optional(parse(*toml)) : std::nullopt;
}

std::vector<Connection> loadConnections(Snapshot& snapshot) {
  std::vector<Connection> connections;
  for (const Entry& entry : snapshot.list(keyOf(""))) {
    connections.push_back(parse(entry.value));
  }
  return connections;
}

void saveConnection(Transaction& transaction, const Connection& connection) {
  transaction.put(keyOf(connection.name), writeDefinition(connection));
}

void eraseConnection(Transaction& transaction, std::string_view name) {
  transaction.erase(keyOf(name));
}

Connection databaseOf(Store& store, const Section& table, const std::filesystem::path& folder) {
  const bool isNamed = table.has("connection");
  Connection connection = isNamed ? named(store, table, "database")
                                  : Connection{.url = readUrl(table, "database", folder)};
  if (connection.isReceiver()) {
    table.refuse(isNamed ? "connection" : "database", "this is an HTTP receiver, not a database.");
  }
  return connection;
}

Connection receiverOf(Store& store, const Section& table) {
  const bool isNamed = table.has("connection");
  Connection connection =
      isNamed ? named(store, table, "url") : Connection{.url = readUrl(table, "url", {})};
  if (!connection.isReceiver()) {
    table.refuse(isNamed ? "connection" : "url",
                 "a receiver's URL starts with http:// or https://.");
  }
  return connection;
}

std::string readName(const Section& table) {
  std::string name = table.requiredText("name");
  const auto isLetterOrDigit = [](char c) { return isDigit(c) || (c >= 'a' && c <= 'z'); };
  const std::string lower = lowerCase(name);
  if (name.empty() || name.size() > limit::nameCharacters || !isLetterOrDigit(lower.front()) ||
      !std::ranges::all_of(
          lower, [&](char c) { return isLetterOrDigit(c) || c == '_' || c == '-' || c == '.'; })) {
    table.refuse("name",
                 fmt::format("{} is not a name. It has up to {} letters from A to Z, digits "
                             "and signs out of _-., and does not start with a sign.",
                             quote(name), limit::nameCharacters));
  }
  return name;
}

}  // namespace deltagate::extract
