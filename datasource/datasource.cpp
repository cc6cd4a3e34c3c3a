#include "datasource/datasource.hpp"

#include <fmt/core.h>

#include <charconv>

#include "datasource/text.hpp"

namespace deltagate {
namespace {

std::optional<std::string> findBreakingChange(const Field& before, const Field& after) {
  if (!isWidening(before, after)) {
    return fmt::format("{} changes from {}{} to {}{}", before.name, describeType(before),
                       before.alpha ? " with ALPHA" : "", describeType(after),
                       after.alpha ? " with ALPHA" : "");
  }
  if (before.key != after.key) {
    return fmt::format("{} {} the key", before.name, after.key ? "joins" : "leaves");
  }
  if (before.keyFigure != after.keyFigure) {
    return fmt::format("{} changes its `sum`", before.name);
  }
  if (after.required && !before.required) {
    return fmt::format("{} becomes required", before.name);
  }
  return std::nullopt;
}

}  // namespace

const std::vector<std::string>& updateModeNames() {
  static const std::vector<std::string> names{"new_status", "full", "additive"};
  return names;
}

std::string_view DataSource::deltaProcess() const {
  if (isAdditive()) {
    return "ABR";
  }
  return deletions ? "AIMD" : "AIM";
}

bool DataSource::accepts(Mode mode) const {
  return mode == Mode::After || (mode == Mode::Deletion ? deletions : isAdditive());
}

std::optional<std::string> xmlDataSourceOf(std::string_view functionModule) {
  constexpr std::string_view suffix = "_RFC";
  const std::string name = upperCase(functionModule);
  for (const std::string_view prefix : {"/BIO/QI", "/BI0/QI", "/BIC/QI"}) {
    if (name.starts_with(prefix) && name.ends_with(suffix)) {
      return name.substr(prefix.size(), name.size() - prefix.size() - suffix.size());
    }
  }
  return std::nullopt;
}

std::string toXmlName(std::string_view name) {
  std::string xml;
  for (const char c : name) {
    const bool letter = (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z') || c == '_';
    if (letter || (!xml.empty() && (isDigit(c) || c == '.' || (c == '-' && xml.back() != '_')))) {
      xml += c;
    } else if (c == '/') {
      xml += "_-";
    } else {
      xml += fmt::format("_--{:02X}", static_cast<unsigned char>(c));
    }
  }
  return xml;
}

std::string fromXmlName(std::string_view xmlName) {
  std::string name;
  while (!xmlName.empty()) {
    const char* const hex = xmlName.data() + std::min<std::size_t>(3, xmlName.size());
    unsigned char code = 0;
    if (xmlName.starts_with("_--") && xmlName.size() >= 5 &&
        std::from_chars(hex, hex + 2, code, 16).ptr == hex + 2) {
      name += static_cast<char>(code);
      xmlName.remove_prefix(5);
    } else if (xmlName.starts_with("_-")) {
      name += '/';
      xmlName.remove_prefix(2);
    } else {
      name += xmlName.front();
      xmlName.remove_prefix(1);
    }
  }
  return name;
}

bool isWidening(const Field& before, const Field& after) {
  if (before.alpha || after.alpha || before.type == Type::Numc) {
    return before.alpha == after.alpha && before.type == after.type &&
           before.length == after.length;
  }
  if (isInteger(before.type) && isInteger(after.type)) {
    return after.type >= before.type;
  }
  const bool sameKind =
      before.type == after.type || (isDecimal(before.type) && isDecimal(after.type)) ||
      (isText(before.type) && before.type != Type::String && after.type == Type::Char);
  if (!sameKind || before.length == 0 || after.length == 0) {
    return sameKind && after.length == 0 &&
           (isDecimal(after.type) || after.decimals >= before.decimals);
  }
  return after.decimals >= before.decimals &&
         after.length - after.decimals >= before.length - before.decimals;
}

std::optional<std::string> findBreakingChange(const DataSource& before, const DataSource& after) {
  if (before.isAdditive() != after.isAdditive() || (before.deletions && !after.deletions)) {
    return fmt::format("the delta process changes from {} to {}", before.deltaProcess(),
                       after.deltaProcess());
  }
  if (before.recordModeField != after.recordModeField) {
    return "`record_mode_field` changes";
  }
  for (const Field& field : before.fields) {
    const std::optional<std::size_t> kept = findField(after.fields, field.name);
    if (!kept) {
      return fmt::format("{} is removed", field.name);
    }
    if (auto change = findBreakingChange(field, after.fields[*kept])) {
      return change;
    }
  }
  for (const Field& field : after.fields) {
    if ((field.key || field.required) && !findField(before.fields, field.name)) {
      return fmt::format("the new field {} is {}", field.name,
                         field.key ? "in the key" : "required");
    }
  }
  return std::nullopt;
}

}  // namespace deltagate
