#pragma once

#include <boost/json/fwd.hpp>

#include "gateway/extract/definition.hpp"
#include "gateway/tables/database.hpp"

namespace deltagate::extract::cdc {

enum class Method : std::uint8_t { Auto, Triggers, Compare };

/// In the order of `Method`.
const std::vector<std::string>& methodNames();

/// The keys of `[source]` that are table_cdc's own.
struct Settings {
  /// Throws INVALID_DEFINITION.
  explicit Settings(const Section& source);

  std::string table;
  Method capture = Method::Auto;
  bool initialLoad = true;
  /// `images = "before_after"`
  bool additive = false;
  std::vector<std::string> key;
  std::vector<std::string> keyFigures;
};

/// What is read of a table, as it was when the capture began.
struct Watch {
  /// Just the columns that are delivered, and after them those that only the filter needs.
  tables::Table table;
  std::size_t delivered = 0;

  /// The delivered columns.
  [[nodiscard]] Schema fields() const;
  [[nodiscard]] std::vector<std::string> keyNames() const;
};

/// Throws INVALID_DEFINITION if the settings do not fit the table.
Watch makeWatch(const tables::Table& table, const Extraction& extraction, const Settings& settings);

/// Where SQLite declares no type, ours is a guess from the values of the moment. This gives such
/// columns the types that they have in `watch`.
void keepGuessedTypes(const Watch& watch, tables::Table& table);

/// "the column "a" is new", or nothing if records of `before` still stand for those of `now`.
std::optional<std::string> findDifference(const Watch& before, const Watch& now);

boost::json::object toJson(const Watch& watch);
Watch watchFromJson(const boost::json::value& json);

}  // namespace deltagate::extract::cdc
