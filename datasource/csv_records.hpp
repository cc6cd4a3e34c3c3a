#pragma once

#include <string>
#include <vector>

#include "datasource/batch.hpp"

namespace deltagate {

/// Whether text that a spreadsheet would run as a formula gets a leading apostrophe.
enum class Formulas : std::uint8_t { Disarm, Keep };

/// Writes records as lines of RFC 4180 CSV. A null is an empty cell, and empty text is `""`.
class CsvRecordWriter {
 public:
  /// A line starts with `_seq` if `withSeq`, and then has the mode, unless `modeName` is empty.
  CsvRecordWriter(Schema schema, bool withSeq, std::string modeName, Formulas formulas);

  void appendHeader(std::string& out) const;
  void append(std::string& out, const Record& record) const;

 private:
  void appendText(std::string& out, std::string_view text) const;

  Schema schema_;
  bool withSeq_;
  std::string modeName_;
  Formulas formulas_;
};

}  // namespace deltagate
