#pragma once

#include <boost/json/fwd.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace deltagate::extract {

/// What one job does differently from its definition.
struct Overrides {
  std::vector<std::string> where;
  std::optional<std::uint64_t> maxRecords;
  std::optional<std::uint64_t> bundleSize;
  std::optional<std::uint64_t> maxThreads;
  std::optional<double> delay;
  std::optional<std::string> path;
  std::optional<std::string> topic;
  bool background = false;
  bool reload = false;
};

/// With just the members that are set.
boost::json::object toJson(const Overrides& overrides);
/// Throws INVALID_REQUEST for an unknown member, or one of the wrong kind.
Overrides overridesFromJson(const boost::json::value& json);

}  // namespace deltagate::extract
