#include "datasource/record_format.hpp"

namespace deltagate {

const std::vector<std::string>& recordFormatNames() {
  static const std::vector<std::string> names{"jsonl", "csv", "csv-raw"};
  return names;
}

LineWriter::LineWriter(RecordFormat format, const Schema& schema, bool withSeq,
                       const std::string& modeName)
    : writer_(JsonRecordWriter(schema, modeName)) {
  if (format != RecordFormat::JsonLines) {
    writer_ = CsvRecordWriter(schema, withSeq, modeName,
                              format == RecordFormat::Csv ? Formulas::Disarm : Formulas::Keep);
  }
}

std::string LineWriter::header() const {
  std::string line;
  if (const auto* csv = std::get_if<CsvRecordWriter>(&writer_)) {
    csv->appendHeader(line);
  }
  return line;
}

void LineWriter::append(std::string& out, const Record& record) const {
  if (const auto* json = std::get_if<JsonRecordWriter>(&writer_)) {
    json->append(out, record);
    out += '\n';
  } else {
    std::get<CsvRecordWriter>(writer_).append(out, record);
  }
}

}  // namespace deltagate
