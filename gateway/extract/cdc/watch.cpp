#include "gateway/extract/cdc/watch.hpp"

#include <fmt/core.h>

#include <boost/json/value.hpp>

#include "datasource/filter.hpp"
#include "datasource/json_forms.hpp"
#include "datasource/text.hpp"
#include "gateway/extract/shape.hpp"
#include "gateway/tables/writable_database.hpp"

namespace deltagate::extract::cdc {
namespace {

namespace json = boost::json;

void markKey(Schema& schema, const Section& source, const Settings& settings) {
  if (!settings.key.empty()) {
    for (Field& field : schema) {
      field.key = false;
    }
    for (const std::size_t column : chooseColumns(schema, settings.key)) {
      schema[column].key = true;
    }
  }
  if (std::ranges::none_of(schema, &Field::key)) {
    source.refuse("table", fmt::format("{} has no primary key. Name the columns that tell its rows "
                                       "apart, with `key = [...]`.",
                                       quote(settings.table)));
  }
}

void markKeyFigures(Schema& schema, const Section& source, const Settings& settings) {
  if (!settings.additive) {
    return;
  }
  for (const std::size_t column : chooseColumns(schema, settings.keyFigures)) {
    Field& field = schema[column];
    if (!isNumber(field.type) || field.key) {
      source.refuse("key_figures", fmt::format("{}: only a number outside the key can be summed.",
                                               quote(field.name)));
    }
    field.keyFigure = true;
  }
}

const tables::Column* findColumn(const Watch& watch, const std::string& name) {
  const auto found = std::ranges::find(
      watch.table.columns, name, [](const tables::Column& column) { return column.field.name; });
  return found == watch.table.columns.end() ? nullptr : &*found;
}

}  // namespace

const std::vector<std::string>& methodNames() {
  static const std::vector<std::string> names{"auto", "triggers", "compare"};
  return names;
}

Settings::Settings(const Section& source)
    : table(source.requiredText("table")),
      capture(static_cast<Method>(source.choice("capture", methodNames()).value_or(0))),
      initialLoad(source.flag("initial_load").value_or(true)),
      additive(source.choice("images", {"after", "before_after"}) == 1),
      key(source.texts("key")),
      keyFigures(source.texts("key_figures")) {
  if (additive && !source.has("key_figures")) {
    source.refuse("images",
                  "before images need `key_figures = [...]`: the amounts and quantities that are "
                  "negated in them, and summed.");
  }
  if (!additive && source.has("key_figures")) {
    source.refuse("key_figures", R"(`key_figures` goes with images = "before_after".)");
  }
  if (additive && keyFigures.empty()) {
    source.refuse("key_figures", "`key_figures` must name a column.");
  }
}

Schema Watch::fields() const {
  Schema schema = table.schema();
  schema.resize(delivered);
  return schema;
}

std::vector<std::string> Watch::keyNames() const { return fieldNames(tables::keyOf(fields())); }

Watch makeWatch(const tables::Table& table, const Extraction& extraction,
                const Settings& settings) {
  Schema schema = table.schema();
  markKey(schema, extraction.source, settings);
  markKeyFigures(schema, extraction.source, settings);
  std::vector<std::size_t> columns = chooseColumns(schema, extraction.columns);
  const auto isRead = [&](std::size_t column) { return std::ranges::count(columns, column) != 0; };
  for (std::size_t i = 0; i < schema.size(); ++i) {
    if ((schema[i].key || schema[i].keyFigure) && !isRead(i)) {
      extraction.source.refuse(
          "columns", fmt::format("{} is {}, so `columns` must name it.", quote(schema[i].name),
                                 schema[i].key ? "in the key" : "a key figure"));
    }
    // A NOT NULL can be dropped at any time, and the changes must go on flowing.
    schema[i].required = schema[i].required && schema[i].key;
  }
  Watch watch{{table.name, table.view}, columns.size()};
  const Filter filter(schema, extraction.where);
  for (const Condition& condition : filter.conditions()) {
    if (!isRead(condition.field)) {
      columns.push_back(condition.field);
    }
  }
  for (const std::size_t column : columns) {
    watch.table.columns.emplace_back(table.columns[column]).field = schema[column];
  }
  return watch;
}

void keepGuessedTypes(const Watch& watch, tables::Table& table) {
  for (tables::Column& column : table.columns) {
    const tables::Column* const same = findColumn(watch, column.field.name);
    if (same != nullptr && same->nativeType == column.nativeType) {
      column.field.type = same->field.type;
    }
  }
}

std::optional<std::string> findDifference(const Watch& before, const Watch& now) {
  for (const tables::Column& column : before.table.columns) {
    const std::string name = quote(column.field.name);
    const tables::Column* const same = findColumn(now, column.field.name);
    if (same == nullptr) {
      return fmt::format("the column {} is gone", name);
    }
    if (same->nativeType != column.nativeType ||
        describeType(same->field) != describeType(column.field)) {
      return fmt::format("the column {} has another type", name);
    }
    if (same->field.key != column.field.key) {
      return fmt::format("the column {} has {} the key", name, same->field.key ? "joined" : "left");
    }
  }
  for (const tables::Column& column : now.table.columns) {
    if (findColumn(before, column.field.name) == nullptr) {
      return fmt::format("the column {} is new", quote(column.field.name));
    }
  }
  return std::nullopt;
}

json::object toJson(const Watch& watch) {
  json::array columns;
  for (const tables::Column& column : watch.table.columns) {
    columns.push_back(
        {{"native_type", column.nativeType}, {"pushdown", static_cast<unsigned>(column.pushdown)}});
  }
  return {{"schema", watch.table.name.schema},
          {"table", watch.table.name.name},
          {"view", watch.table.view},
          {"fields", deltagate::toJson(watch.table.schema())},
          {"columns", columns},
          {"delivered", watch.delivered}};
}

Watch watchFromJson(const json::value& json) {
  Watch watch{{{textAt(json, "schema"), textAt(json, "table")}, json.at("view").as_bool()},
              countAt(json, "delivered")};
  for (const Field& field : schemaFromJson(json.at("fields"))) {
    const json::value& column = json.at("columns").at(watch.table.columns.size());
    watch.table.columns.push_back({field, textAt(column, "native_type"),
                                   static_cast<tables::Pushdown>(countAt(column, "pushdown"))});
  }
  return watch;
}

}  // namespace deltagate::extract::cdc
