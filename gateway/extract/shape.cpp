#include "gateway/extract/shape.hpp"

#include <fmt/core.h>

#include <numeric>
#include <set>

#include "datasource/error.hpp"
#include "datasource/text.hpp"

namespace deltagate::extract {
namespace {

std::size_t positionOf(const Schema& schema, const std::string& name) {
  const std::optional<std::size_t> found = findField(schema, name);
  if (!found) {
    refuseDefinition(fmt::format("The source has no column {}.{}", quote(name),
                                 suggest(name, fieldNames(schema))));
  }
  return *found;
}

}  // namespace

std::vector<std::size_t> chooseColumns(const Schema& schema,
                                       const std::vector<std::string>& names) {
  std::vector<std::size_t> columns(names.empty() ? schema.size() : 0);
  std::iota(columns.begin(), columns.end(), 0);
  for (const std::string& name : names) {
    const std::size_t position = positionOf(schema, name);
    if (std::ranges::find(columns, position) != columns.end()) {
      refuseDefinition(fmt::format("The column {} is named twice.", quote(name)));
    }
    columns.push_back(position);
  }
  return columns;
}

Shape narrowed(Shape shape, std::span<const std::size_t> columns) {
  Schema fields;
  for (const std::size_t column : columns) {
    fields.push_back(shape.fields[column]);
  }
  shape.partOfKey = std::ranges::count_if(fields, &Field::key) !=
                    std::ranges::count_if(shape.fields, &Field::key);
  shape.fields = std::move(fields);
  return shape;
}

Shape renamed(Shape shape, const Extraction& extraction) {
  const Schema before = shape.fields;
  for (const auto& [from, to] : extraction.rename) {
    if (to.empty() || to.find('\0') != std::string::npos) {
      refuseDefinition(
          fmt::format("`rename` gives {} the name {}, which is none.", quote(from), quote(to)));
    }
    shape.fields[positionOf(before, from)].name = to;
  }
  std::set<std::string> names;
  if (shape.isDelta()) {
    names = {"_seq", shape.modeName};
  }
  for (const Field& field : shape.fields) {
    if (!names.insert(field.name).second) {
      refuseDefinition(fmt::format("Two columns would be called {}. Change one with `rename`.",
                                   quote(field.name)));
    }
  }
  return shape;
}

}  // namespace deltagate::extract
