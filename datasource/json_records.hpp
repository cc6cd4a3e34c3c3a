#pragma once

#include <string>
#include <vector>

#include "datasource/batch.hpp"

namespace deltagate {

/// Appends UTF-8 text as a JSON string, with its quotes.
void appendJsonString(std::string& out, std::string_view text);

/// Writes records as flat JSON objects, with every field present. Safe across threads.
class JsonRecordWriter {
 public:
  /// An object starts with `_seq` if its record has one, and then has the record's mode under
  /// `modeName`, unless that is empty.
  JsonRecordWriter(const Schema& schema, std::string_view modeName);

  void append(std::string& out, const Record& record) const;

 private:
  struct Member {
    std::string label;  // the comma, the quoted name and the colon
    Type type;
  };

  std::string modeLabel_;
  std::vector<Member> members_;
  std::size_t fixedBytes_ = 0;
};

}  // namespace deltagate
