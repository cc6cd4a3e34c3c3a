#include "gateway/extract/table_layout.hpp"

#include <fmt/core.h>

#include <set>

#include "datasource/text.hpp"

namespace deltagate::extract {
namespace {

constexpr std::uint32_t sumDigits = 31;

using Positions = std::vector<std::size_t>;

/// Under the source's names or the destination's.
Positions readFields(const Extraction& extraction, const Shape& shape, std::string_view key) {
  Positions positions;
  for (const std::string& name : extraction.destination.texts(key)) {
    std::optional<std::size_t> found = findField(shape.fields, name);
    found = found ? found : findField(shape.fields, extraction.renamed(name));
    if (!found) {
      extraction.destination.refuse(key,
                                    fmt::format("the source gives no column {}.{}", quote(name),
                                                suggest(name, fieldNames(shape.fields))));
    }
    positions.push_back(*found);
  }
  return positions;
}

Positions positionsWhere(const Shape& shape, const std::function<bool(const Field&)>& wanted) {
  Positions positions;
  for (std::size_t i = 0; i < shape.fields.size() - shape.changeFields; ++i) {
    if (wanted(shape.fields[i])) {
      positions.push_back(i);
    }
  }
  return positions;
}

Field widenedForSums(Field field) {
  if (field.type == Type::Int8) {
    field.type = Type::Dec;
    field.length = sumDigits;
  } else if (isInteger(field.type)) {
    field.type = Type::Int8;
  } else if (isDecimal(field.type) && field.length != 0) {
    field.length = std::max(field.length, sumDigits);
  }
  return field;
}

Update chooseUpdate(const Section& table, const Shape& shape, bool keyed, bool totals) {
  const std::optional<std::size_t> asked = table.choice("update", {"overwrite", "sum"});
  const bool additive = shape.content == Content::AdditiveImages;
  if (!additive && (asked == 1U || table.has("sum") || (shape.isDelta() && totals))) {
    table.refuse(asked == 1U ? "update" : "key",
                 "sums, and a key other than the source's, need ABR deltas. This source does not "
                 "take back a record's earlier values, so they would be counted twice.");
  }
  if (!shape.isDelta()) {
    return Update::Replace;
  }
  if (!keyed) {
    if (asked || table.has("sum")) {
      table.refuse("update", "with no key, records are appended. Name one with `key`.");
    }
    return Update::Append;
  }
  if (totals && asked == 0U) {
    table.refuse("update", "totals are summed, and cannot be overwritten.");
  }
  return asked.value_or(additive ? 1 : 0) == 1 ? Update::Sum : Update::Overwrite;
}

Positions totalsOf(const Extraction& extraction, const Shape& shape, Positions key) {
  const Section& table = extraction.destination;
  const Positions figures = table.has("sum") ? readFields(extraction, shape, "sum")
                                             : positionsWhere(shape, &Field::keyFigure);
  for (const std::size_t i : key) {
    if (shape.fields[i].keyFigure) {
      table.refuse("key", fmt::format("{} is a key figure, which before images negate. To group by "
                                      "it, give it `sum = false` in its DataSource.",
                                      quote(shape.fields[i].name)));
    }
  }
  for (const std::size_t i : figures) {
    if (!shape.fields[i].keyFigure) {
      table.refuse("sum", fmt::format("{} is not a key figure, so before images do not negate it.",
                                      quote(shape.fields[i].name)));
    }
    key.push_back(i);
  }
  return key;
}

void requireDistinctNames(const Section& table, const Schema& columns) {
  std::set<std::string> names;
  for (const Field& column : columns) {
    if (!names.insert(column.name).second) {
      table.refuse("table", fmt::format("it would have the column {} twice.", quote(column.name)));
    }
  }
}

}  // namespace

TableLayout readTableLayout(const Extraction& extraction, const Shape& shape) {
  const Section& table = extraction.destination;
  if (shape.isDelta() && shape.partOfKey && !table.has("key")) {
    table.refuse("table",
                 "`columns` leaves out a part of the key, so rows cannot be told apart. "
                 "Add it, or name the key of totals with `key`.");
  }
  const Positions own = shape.partOfKey ? Positions() : positionsWhere(shape, &Field::key);
  const Positions key = table.has("key") ? readFields(extraction, shape, "key") : own;
  const bool totals = !key.empty() && (!std::ranges::is_permutation(key, own) || table.has("sum"));

  TableLayout layout{chooseUpdate(table, shape, !key.empty(), totals)};
  if (layout.update == Update::Append) {
    layout.columns = {{.name = "_seq", .type = Type::Int8, .key = true, .required = true},
                      {.name = shape.modeName}};
    layout.origins = chooseColumns(shape.fields, {});
  } else if (layout.update == Update::Sum && totals) {
    layout.origins = totalsOf(extraction, shape, key);
  } else {
    layout.origins = positionsWhere(shape, [](const Field& /*any*/) { return true; });
  }
  for (const std::size_t i : layout.origins) {
    Field field = shape.fields[i];
    field.key = std::ranges::find(key, i) != key.end();
    field.required = field.required && field.key;
    layout.columns.push_back(layout.update == Update::Sum && field.keyFigure ? widenedForSums(field)
                                                                             : field);
  }
  if (layout.update == Update::Sum) {
    layout.columns.push_back({.name = "_count", .type = Type::Int8, .keyFigure = true});
  }
  requireDistinctNames(table, layout.columns);
  return layout;
}

}  // namespace deltagate::extract
