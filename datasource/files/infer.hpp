#pragma once

#include "datasource/byte_source.hpp"
#include "datasource/datasource.hpp"
#include "datasource/error.hpp"

namespace deltagate {

/// Finds a DataSource that holds every value of some CSV files, with room to spare.
class Inference {
 public:
  explicit Inference(FileSettings given);
  Inference(const Inference&) = delete;
  Inference& operator=(const Inference&) = delete;
  ~Inference();

  /// Throws MALFORMED_MESSAGE for the first row that is wrong.
  void read(ByteSource& csv);

  /// It has no name and no key. Throws INVALID_RECORDS if values have two meanings, and the files
  /// do not show which is meant.
  [[nodiscard]] DataSource result() const;

  /// Values that keep a column such as AMOUNT from being a number.
  [[nodiscard]] std::vector<Problem> surprises() const;

 private:
  class Column;

  /// Those that were given, and those that the values show.
  [[nodiscard]] FileSettings settings() const;

  std::size_t columnFor(const std::string& name, std::size_t cell,
                        const std::vector<std::size_t>& taken);

  FileSettings given_;
  bool semicolons_ = false;
  std::vector<Column> columns_;
};

}  // namespace deltagate
