#include "datasource/schema.hpp"

#include <fmt/core.h>

#include "datasource/text.hpp"

namespace deltagate {

const std::vector<std::string>& typeNames() {
  static const std::vector<std::string> names{
      "CHAR", "CUKY", "UNIT", "LANG", "STRING", "NUMC", "INT1",     "INT2",    "INT4", "INT8",
      "DEC",  "CURR", "QUAN", "FLTP", "DATS",   "TIMS", "DATETIME", "UTCLONG", "BOOL", "RAW"};
  return names;
}

std::string_view spelling(Type type) { return typeNames().at(static_cast<std::size_t>(type)); }

std::optional<Type> findType(std::string_view name) {
  const auto found = std::ranges::find(typeNames(), upperCase(name));
  if (found == typeNames().end()) {
    return std::nullopt;
  }
  return static_cast<Type>(found - typeNames().begin());
}

std::string describeType(const Field& field) {
  if (field.length == 0) {
    return std::string(spelling(field.type));
  }
  if (isDecimal(field.type)) {
    return fmt::format("{} {},{}", spelling(field.type), field.length, field.decimals);
  }
  return fmt::format("{} {}", spelling(field.type), field.length);
}

std::optional<std::size_t> findField(const Schema& schema, std::string_view name) {
  auto found = std::ranges::find(schema, name, &Field::name);
  if (found == schema.end()) {
    found = std::ranges::find_if(
        schema, [&](const Field& field) { return equalIgnoringCase(field.name, name); });
  }
  if (found == schema.end()) {
    return std::nullopt;
  }
  return static_cast<std::size_t>(found - schema.begin());
}

std::vector<std::string> fieldNames(const Schema& schema) {
  std::vector<std::string> names;
  names.reserve(schema.size());
  for (const Field& field : schema) {
    names.push_back(field.name);
  }
  return names;
}

}  // namespace deltagate
