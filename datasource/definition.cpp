#include "datasource/definition.hpp"

#include <fmt/core.h>

#include <set>

#include "datasource/files/csv_values.hpp"
#include "datasource/json_records.hpp"
#include "datasource/text.hpp"

namespace deltagate {
namespace {

constexpr std::int64_t maxDecimalDigits = 31;
constexpr std::int64_t maxDecimals = 14;
constexpr std::int64_t maxNumcDigits = 255;
constexpr std::int64_t maxCharacters = 30000;

std::string readName(const Section& table, std::string_view key, std::string_view signs) {
  std::string name = upperCase(trim(table.requiredText(key)));
  const bool known = std::ranges::all_of(name, [&](char c) {
    return isDigit(c) || (c >= 'A' && c <= 'Z') || signs.find(c) != std::string_view::npos;
  });
  if (name.empty() || name.size() > limit::nameCharacters || !known || name.front() == '_' ||
      fromXmlName(toXmlName(name)) != name) {
    table.refuse(key, fmt::format("{} is not a name. A name has up to {} letters from A to Z, "
                                  "digits and signs out of {}, and does not start with _.",
                                  quote(name), limit::nameCharacters, signs));
  }
  return name;
}

std::string readFieldName(const Section& table, std::string_view key) {
  return readName(table, key, "_/-.$#%");
}

/// The length that a type has by itself; 0 if it has none.
std::uint32_t fixedLength(Type type) {
  switch (type) {
    case Type::Cuky:
      return 5;
    case Type::Unit:
      return 3;
    case Type::Lang:
      return 1;
    default:
      return 0;
  }
}

/// The greatest `length` of a type that needs one; 0 for the other types.
std::int64_t maxLength(Type type) {
  if (isDecimal(type)) {
    return maxDecimalDigits;
  }
  if (type == Type::Numc) {
    return maxNumcDigits;
  }
  return type == Type::Char || type == Type::Raw ? maxCharacters : 0;
}

void readSize(const Section& table, Field& field) {
  field.length = fixedLength(field.type);
  if (const std::int64_t most = maxLength(field.type); most != 0) {
    const auto length = table.integer("length", 1, most);
    if (!length) {
      table.refuse("type",
                   fmt::format("{}: {} needs a `length`.", field.name, spelling(field.type)));
    }
    field.length = static_cast<std::uint32_t>(*length);
  } else if (table.integer("length", 1, maxCharacters).value_or(field.length) != field.length) {
    table.refuse("length", fmt::format("{}: {} has no `length` to choose. Leave it out.",
                                       field.name, spelling(field.type)));
  }
  const std::int64_t most =
      isDecimal(field.type) ? std::min<std::int64_t>(maxDecimals, field.length) : 0;
  field.decimals = static_cast<std::uint32_t>(table.integer("decimals", 0, most).value_or(0));
}

Field readField(const Section& table) {
  table.allowOnly({"name", "type", "length", "decimals", "key", "required", "selectable",
                   "conversion", "sum", "description"});
  Field field;
  field.name = readFieldName(table, "name");
  const std::optional<std::size_t> type = table.choice("type", typeNames());
  if (!type) {
    table.refuse("type", fmt::format("{} needs a `type`.", field.name));
  }
  field.type = static_cast<Type>(*type);
  readSize(table, field);
  field.key = table.flag("key").value_or(false);
  field.required = table.flag("required").value_or(false);
  field.selectable = table.flag("selectable").value_or(false);
  field.description = table.text("description").value_or("");
  field.alpha = table.choice("conversion", {"ALPHA"}).has_value();
  if (field.alpha && field.type != Type::Char) {
    table.refuse("conversion", fmt::format("{}: ALPHA is for CHAR fields.", field.name));
  }
  const bool summable = isNumber(field.type) && !field.key;
  field.keyFigure = table.flag("sum").value_or(summable);
  if (field.keyFigure && !summable) {
    table.refuse("sum",
                 fmt::format("{}: only a number outside the key can be summed.", field.name));
  }
  return field;
}

FileSettings readFileSettings(const Section& table) {
  table.allowOnly({"separator", "decimal", "date_format", "encoding"});
  FileSettings file{table.text("separator").value_or(""), table.text("decimal").value_or(""),
                    table.text("date_format").value_or(""), table.text("encoding").value_or("")};
  if (const std::optional<WrongSetting> wrong = findWrongSetting(file)) {
    table.refuse(wrong->key, wrong->why);
  }
  return file;
}

void readFields(const Section& table, const Limits& limits, DataSource& source) {
  std::set<std::string> names;
  for (const Section& entry : table.sections("fields")) {
    const Field& field = source.fields.emplace_back(readField(entry));
    if (field.name == source.recordModeField) {
      entry.refuse("name", fmt::format("{} is the record mode, which every record may have. "
                                       "Leave it out of `fields`.",
                                       field.name));
    }
    if (!names.insert(field.name).second) {
      entry.refuse("name", fmt::format("there are two fields named {}.", field.name));
    }
  }
  if (source.fields.empty() || source.fields.size() > limits.fields) {
    table.refuse("fields", fmt::format("`fields` lists {} fields, and must list from 1 to {}.",
                                       source.fields.size(), limits.fields));
  }
}

/// Writes `key = value` pairs, each followed by `after`, and leaves out empty and false values.
struct PairWriter {
  std::string& out;
  std::string_view after;

  void bare(std::string_view key, std::string_view value, bool wanted) const {
    out += wanted ? fmt::format("{} = {}{}", key, value, after) : "";
  }

  void text(std::string_view key, std::string_view value) const {
    std::string quoted;
    appendJsonString(quoted, value);  // a JSON string is a TOML string
    bare(key, quoted, !value.empty());
  }
};

std::string writeField(const Field& field) {
  std::string out;
  const PairWriter pair{out, ", "};
  pair.text("name", field.name);
  pair.text("type", spelling(field.type));
  pair.bare("length", std::to_string(field.length), maxLength(field.type) != 0);
  pair.bare("decimals", std::to_string(field.decimals), isDecimal(field.type));
  pair.bare("key", "true", field.key);
  pair.bare("required", "true", field.required);
  pair.bare("selectable", "true", field.selectable);
  pair.text("conversion", field.alpha ? "ALPHA" : "");
  pair.bare("sum", "false", isNumber(field.type) && !field.key && !field.keyFigure);
  pair.text("description", field.description);
  return out.substr(0, out.size() - pair.after.size());
}

}  // namespace

DataSource readDataSource(const Section& table, const Limits& limits) {
  table.allowOnly({"name", "description", "update_mode", "deletions", "record_mode_field",
                   "require_message_id", "retention", "file", "fields"});
  DataSource source;
  source.name = readName(table, "name", "_/");
  source.description = table.text("description").value_or("");
  source.updateMode =
      static_cast<UpdateMode>(table.choice("update_mode", updateModeNames()).value_or(0));
  source.deletions = table.flag("deletions").value_or(false);
  if (table.has("record_mode_field")) {
    source.recordModeField = readFieldName(table, "record_mode_field");
  }
  source.requireMessageId = table.flag("require_message_id").value_or(false);
  source.retention = table.duration("retention").value_or(source.retention);
  if (const std::optional<Section> file = table.section("file")) {
    source.file = readFileSettings(*file);
  }
  readFields(table, limits, source);
  if (source.deletions && source.isAdditive()) {
    table.refuse("deletions",
                 "an additive DataSource has no deletions: a reverse image, R, "
                 "cancels a record.");
  }
  if (source.deletions && std::ranges::none_of(source.fields, &Field::key)) {
    table.refuse("deletions", "a deletion names its record by the key. Give a field `key = true`.");
  }
  return source;
}

std::string writeDefinition(const DataSource& source) {
  const DataSource defaults;
  std::string out = "[datasource]\n";
  const PairWriter pair{out, "\n"};
  pair.text("name", source.name);
  pair.text("description", source.description);
  pair.text("update_mode", updateModeNames().at(static_cast<std::size_t>(source.updateMode)));
  pair.bare("deletions", "true", source.deletions);
  pair.text("record_mode_field",
            source.recordModeField == defaults.recordModeField ? "" : source.recordModeField);
  pair.bare("require_message_id", "true", source.requireMessageId);
  pair.text("retention",
            source.retention == defaults.retention ? "" : formatDuration(source.retention));
  out += "fields = [\n";
  for (const Field& field : source.fields) {
    out += fmt::format("  {{ {} }},\n", writeField(field));
  }
  out += "]\n";
  if (source.file != defaults.file) {
    out += "\n[datasource.file]\n";
    pair.text("separator", source.file.separator);
    pair.text("decimal", source.file.decimal);
    pair.text("date_format", source.file.dateFormat);
    pair.text("encoding", source.file.encoding);
  }
  return out;
}

}  // namespace deltagate
