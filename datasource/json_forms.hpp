#pragma once

#include <boost/json/fwd.hpp>

#include "datasource/datasource.hpp"
#include "datasource/error.hpp"

// The JSON form of the domain's types, which the store keeps and reports show.

namespace deltagate {

boost::json::array toJson(const Schema& schema);
Schema schemaFromJson(const boost::json::value& json);

boost::json::object toJson(const DataSource& source);
DataSource dataSourceFromJson(const boost::json::value& json);

/// `{"name", "text", "problems": [{"record", "field", "value", "line", "text"}]}`
boost::json::object toJson(const Error& error);

boost::json::array toJson(const std::vector<std::string>& texts);
std::vector<std::string> textsFromJson(const boost::json::value& json);

/// A member of an object. These throw if it is missing or of another kind.
std::string textAt(const boost::json::value& object, std::string_view key);
std::uint64_t countAt(const boost::json::value& object, std::string_view key);

}  // namespace deltagate
