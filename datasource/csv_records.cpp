#include "datasource/csv_records.hpp"

#include <algorithm>

#include "datasource/text.hpp"

namespace deltagate {

CsvRecordWriter::CsvRecordWriter(Schema schema, bool withSeq, std::string modeName,
                                 Formulas formulas)
    : schema_(std::move(schema)),
      withSeq_(withSeq),
      modeName_(std::move(modeName)),
      formulas_(formulas) {}

void CsvRecordWriter::appendText(std::string& out, std::string_view text) const {
  const bool formula = formulas_ == Formulas::Disarm &&
                       (text.find_first_of("\t\r") == 0 || trim(text).find_first_of("=+-@") == 0);
  // Semicolons and tabs are quoted too, since spreadsheets in many countries split at them.
  const bool special = std::ranges::any_of(text, [](char c) {
    return c == ',' || c == '"' || c == '\n' || c == '\r' || c == ';' || c == '\t';
  });
  if (!formula && !special && !text.empty()) {
    out += text;
    return;
  }
  out += formula ? "\"'" : "\"";
  for (const char c : text) {
    out.append(c == '"' ? 2 : 1, c);
  }
  out += '"';
}

void CsvRecordWriter::appendHeader(std::string& out) const {
  out += withSeq_ ? "_seq," : "";
  out += modeName_.empty() ? "" : modeName_ + ',';
  for (const Field& field : schema_) {
    appendText(out, field.name);
    out += ',';
  }
  out.back() = '\n';
}

void CsvRecordWriter::append(std::string& out, const Record& record) const {
  if (withSeq_) {
    out.append(std::to_string(record.seq)) += ',';
  }
  if (!modeName_.empty()) {
    out.append(spelling(record.mode)) += ',';
  }
  for (std::size_t i = 0; i < schema_.size(); ++i) {
    const Cell& cell = record.cells[i];
    if (cell && (isText(schema_[i].type) || schema_[i].type == Type::Raw)) {
      appendText(out, *cell);
    } else {
      out += cell.value_or("");
    }
    out += ',';
  }
  out.back() = '\n';
}

}  // namespace deltagate
