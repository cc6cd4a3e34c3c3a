#include "datasource/json_forms.hpp"

#include <algorithm>
#include <boost/json/value.hpp>

namespace deltagate {

namespace json = boost::json;

json::array toJson(const Schema& schema) {
  json::array fields;
  for (const Field& field : schema) {
    fields.push_back({{"name", field.name},
                      {"type", spelling(field.type)},
                      {"length", field.length},
                      {"decimals", field.decimals},
                      {"key", field.key},
                      {"required", field.required},
                      {"selectable", field.selectable},
                      {"alpha", field.alpha},
                      {"key_figure", field.keyFigure},
                      {"description", field.description}});
  }
  return fields;
}

Schema schemaFromJson(const json::value& json) {
  Schema schema;
  for (const json::value& field : json.as_array()) {
    const std::optional<Type> type = findType(textAt(field, "type"));
    if (!type) {
      throw Error(ErrorName::StoreDamaged, "A stored definition has an unknown type.");
    }
    schema.push_back({.name = textAt(field, "name"),
                      .type = *type,
                      .length = field.at("length").to_number<std::uint32_t>(),
                      .decimals = field.at("decimals").to_number<std::uint32_t>(),
                      .key = field.at("key").as_bool(),
                      .required = field.at("required").as_bool(),
                      .selectable = field.at("selectable").as_bool(),
                      .alpha = field.at("alpha").as_bool(),
                      .keyFigure = field.at("key_figure").as_bool(),
                      .description = textAt(field, "description")});
  }
  return schema;
}

json::object toJson(const DataSource& source) {
  return {{"name", source.name},
          {"description", source.description},
          {"update_mode", updateModeNames().at(static_cast<std::size_t>(source.updateMode))},
          {"deletions", source.deletions},
          {"record_mode_field", source.recordModeField},
          {"require_message_id", source.requireMessageId},
          {"retention_seconds", source.retention.count()},
          {"file",
           {{"separator", source.file.separator},
            {"decimal", source.file.decimal},
            {"date_format", source.file.dateFormat},
            {"encoding", source.file.encoding}}},
          {"fields", toJson(source.fields)}};
}

DataSource dataSourceFromJson(const json::value& json) {
  const std::vector<std::string>& modes = updateModeNames();
  const json::value& file = json.at("file");
  return {.name = textAt(json, "name"),
          .description = textAt(json, "description"),
          .updateMode = static_cast<UpdateMode>(
              std::ranges::find(modes, textAt(json, "update_mode")) - modes.begin()),
          .deletions = json.at("deletions").as_bool(),
          .recordModeField = textAt(json, "record_mode_field"),
          .requireMessageId = json.at("require_message_id").as_bool(),
          .retention = std::chrono::seconds(countAt(json, "retention_seconds")),
          .file = {textAt(file, "separator"), textAt(file, "decimal"), textAt(file, "date_format"),
                   textAt(file, "encoding")},
          .fields = schemaFromJson(json.at("fields"))};
}

json::object toJson(const Error& error) {
  json::array problems;
  for (const Problem& problem : error.problems()) {
    problems.push_back({{"record", problem.record},
                        {"field", problem.field},
                        {"value", problem.value},
                        {"line", problem.line},
                        {"text", problem.text}});
  }
  return {{"name", spelling(error.name())}, {"text", error.what()}, {"problems", problems}};
}

json::array toJson(const std::vector<std::string>& texts) {
  json::array array(texts.begin(), texts.end());
  return array;
}

std::vector<std::string> textsFromJson(const json::value& json) {
  std::vector<std::string> texts;
  for (const json::value& text : json.as_array()) {
    texts.emplace_back(text.as_string());
  }
  return texts;
}

std::string textAt(const json::value& object, std::string_view key) {
  return std::string(object.at(key).as_string());
}

std::uint64_t countAt(const json::value& object, std::string_view key) {
  return object.at(key).to_number<std::uint64_t>();
}

}  // namespace deltagate
