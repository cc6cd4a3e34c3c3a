#include "datasource/json_records.hpp"

#include <charconv>

#include "datasource/short_copy.hpp"

namespace deltagate {
namespace {

constexpr std::size_t longestEscape = 6;

bool needsEscape(char c) { return static_cast<unsigned char>(c) < 0x20 || c == '"' || c == '\\'; }

char* putEscaped(char* out, std::string_view text) {
  static constexpr std::string_view hex = "0123456789abcdef";
  static constexpr std::string_view escaped = "\"\\\n\r\t";
  static constexpr std::string_view letters = "\"\\nrt";
  for (const char c : text) {
    if (!needsEscape(c)) [[likely]] {
      *out++ = c;
    } else if (const std::size_t i = escaped.find(c); i != std::string_view::npos) {
      *out++ = '\\';
      *out++ = letters[i];
    } else {
      out = put(out, "\\u00");
      *out++ = hex[static_cast<std::size_t>(c) / 16];
      *out++ = hex[static_cast<std::size_t>(c) % 16];
    }
  }
  return out;
}

[[gnu::always_inline]] inline char* putString(char* out, std::string_view text) {
  *out++ = '"';
  out = putIfPlain<'"', '\\'>(out, text) ? out + text.size() : putEscaped(out, text);
  *out++ = '"';
  return out;
}

std::string labelFor(std::string_view name) {
  std::string label = ",";
  appendJsonString(label, name);
  return label + ':';
}

bool isBare(Type type) { return isInteger(type) || type == Type::Fltp || type == Type::Bool; }

}  // namespace

void appendJsonString(std::string& out, std::string_view text) {
  appendAtMost(out, text.size() * longestEscape + 2, [&](char* at) { return putString(at, text); });
}

JsonRecordWriter::JsonRecordWriter(const Schema& schema, std::string_view modeName)
    : modeLabel_(modeName.empty() ? "" : labelFor(modeName)), fixedBytes_(modeLabel_.size() + 40) {
  for (const Field& field : schema) {
    members_.push_back({labelFor(field.name), field.type});
    fixedBytes_ += members_.back().label.size() + std::string_view("null").size();
  }
}

void JsonRecordWriter::append(std::string& out, const Record& record) const {
  std::size_t maxBytes = fixedBytes_;
  for (const Cell& cell : record.cells) {
    maxBytes += cell ? cell->size() * longestEscape : 0;
  }
  appendAtMost(out, maxBytes, [&](char* const start) {
    char* at = start;
    if (record.seq != 0) {
      at = std::to_chars(put(at, ",\"_seq\":"), start + maxBytes, record.seq).ptr;
    }
    if (!modeLabel_.empty()) {
      at = putString(put(at, modeLabel_), spelling(record.mode));
    }
    const Cell* cell = record.cells.data();
    for (const Member& member : members_) {
      at = put(at, member.label);
      if (!*cell) {
        at = put(at, "null");
      } else if (isText(member.type)) {
        at = putString(at, **cell);
      } else if (isBare(member.type)) {
        at = put(at, **cell);
      } else {
        at = put(put(put(at, "\""), **cell), "\"");
      }
      ++cell;
    }
    *start = '{';  // in place of the first comma
    *at++ = '}';
    return at;
  });
}

}  // namespace deltagate
