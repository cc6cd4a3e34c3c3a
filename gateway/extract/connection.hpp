#pragma once

#include <filesystem>

#include "datasource/section.hpp"
#include "gateway/client/connection.hpp"
#include "gateway/store/store.hpp"
#include "gateway/tables/database.hpp"

namespace deltagate::extract {

/// A receiver or a database. It names the environment variables that hold its secrets.
struct Connection {
  /// Empty if an extraction gives the URL itself.
  std::string name;
  /// A SQLite file's path is absolute here.
  std::string url;
  std::string path;
  std::string user;
  std::string passwordVariable;
  std::string tokenVariable;
  client::Headers headers;
  /// Headers' names, and the variables that hold their values.
  client::Headers headerVariables;
  std::string caFile;

  bool operator==(const Connection&) const = default;

  [[nodiscard]] bool isReceiver() const;

  /// These read the secrets, and throw FAILED for a variable that is not set.
  [[nodiscard]] tables::Address address() const;
  [[nodiscard]] client::Settings clientSettings() const;
  [[nodiscard]] client::Headers allHeaders() const;

  /// Someone else's text, without the secrets that it may echo.
  [[nodiscard]] std::string redact(std::string text) const;
};

/// Reads a `[connection]` table whose file is in `folder`. Throws INVALID_DEFINITION.
Connection readConnection(const Section& table, const std::filesystem::path& folder);
std::string writeDefinition(const Connection& connection);

std::optional<Connection> findConnection(Snapshot& snapshot, std::string_view name);
std::vector<Connection> loadConnections(Snapshot& snapshot);
void saveConnection(Transaction& transaction, const Connection& connection);
void eraseConnection(Transaction& transaction, std::string_view name);

/// Where a `[source]` or `[destination]` table points with `connection`, or else with `database`.
Connection databaseOf(Store& store, const Section& table, const std::filesystem::path& folder);
/// The same with `url`.
Connection receiverOf(Store& store, const Section& table);

/// The `name` of a connection or an extraction.
std::string readName(const Section& table);

}  // namespace deltagate::extract
