#include "datasource/json_records.hpp"

#include <algorithm>
#include <array>
#include <charconv>

namespace deltagate {
namespace {

constexpr std::size_t longestEscape = 6;

bool needsEscape(char c) { return static_cast<unsigned char>(c) < 0x20 || c == '"' || c == '\\'; }

char* put(char* out, std::string_view text) { return std::ranges::copy(text, out).out; }

char* putString(char* out, std::string_view text) {
  static constexpr std::string_view hex = "0123456789abcdef";
  static constexpr std::string_view escaped = "\"\\\n\r\t";
  static constexpr std::string_view letters = "\"\\nrt";
  *out++ = '"';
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
  *out++ = '"';
  return out;
}

/// Calls `write` with room for `maxBytes` at the end of `out`, and keeps what it wrote.
template <class Write>
void appendAtMost(std::string& out, std::size_t maxBytes, const Write& write) {
  const std::size_t start = out.size();
  out.resize(start + maxBytes);
  out.resize(static_cast<std::size_t>(write(out.data() + start) - out.data()));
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
  for (std::size_t i = 0; i < members_.size(); ++i) {
    maxBytes +=
        record.cells[i].value_or("").size() * (isText(members_[i].type) ? longestEscape : 1);
  }
  appendAtMost(out, maxBytes, [&](char* const start) {
    char* at = start;
    if (record.seq != 0) {
      at = std::to_chars(put(at, ",\"_seq\":"), start + maxBytes, record.seq).ptr;
    }
    if (!modeLabel_.empty()) {
      at = putString(put(at, modeLabel_), spelling(record.mode));
    }
    for (std::size_t i = 0; i < members_.size(); ++i) {
      const Cell& cell = record.cells[i];
      at = put(at, members_[i].label);
      at =
          !cell || isBare(members_[i].type) ? put(at, cell.value_or("null")) : putString(at, *cell);
    }
    *start = '{';  // in place of the first comma
    *at++ = '}';
    return at;
  });
}

}  // namespace deltagate
