#pragma once

#include <variant>

#include "datasource/csv_records.hpp"
#include "datasource/json_records.hpp"

namespace deltagate {

enum class RecordFormat : std::uint8_t { JsonLines, Csv, CsvRaw };

/// "jsonl", "csv" and "csv-raw", in the order of `RecordFormat`.
const std::vector<std::string>& recordFormatNames();

/// Writes records one to a line, in any of the formats. Safe across threads.
class LineWriter {
 public:
  /// `withSeq` and `modeName` are as for `CsvRecordWriter`.
  LineWriter(RecordFormat format, const Schema& schema, bool withSeq, const std::string& modeName);

  /// What comes before the first record; empty for JSON Lines.
  [[nodiscard]] std::string header() const;
  void append(std::string& out, const Record& record) const;

 private:
  std::variant<JsonRecordWriter, CsvRecordWriter> writer_;
};

}  // namespace deltagate
