#pragma once

#include <string>
#include <vector>

#include "datasource/batch.hpp"

namespace deltagate::soap {

/// Writes records as wsdl/queue.wsdl describes them. The generated code could do that only with a
/// whole package in memory.
class QueueRecordWriter {
 public:
  explicit QueueRecordWriter(const Schema& schema);

  void append(std::string& out, const Record& record) const;

 private:
  struct Column {
    std::string opening;  // the tag, up to the end of its name attribute
    bool text;
  };

  std::vector<Column> columns_;
};

}  // namespace deltagate::soap
