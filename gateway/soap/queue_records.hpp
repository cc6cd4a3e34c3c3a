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

  void append(std::string& out, const Record& record);

 private:
  /// Each cell's tag, up to the end of its name.
  std::vector<std::string> openings_;
  std::size_t fixedBytes_;
  std::string scratch_;
};

}  // namespace deltagate::soap
