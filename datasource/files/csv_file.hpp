#pragma once

#include <future>

#include "datasource/datasource.hpp"
#include "datasource/files/csv_layout.hpp"
#include "datasource/files/text_source.hpp"

namespace deltagate {

/// A CSV file as a header and the rows below it. Throws MALFORMED_MESSAGE.
class CsvFile {
 public:
  /// What is `given` for this file overrules what is `usual` for its DataSource.
  CsvFile(ByteSource& bytes, const FileSettings& usual, const FileSettings& given,
          const KnowsName& knows);

  [[nodiscard]] const CsvLayout& layout() const { return layout_; }
  [[nodiscard]] const FileSettings& settings() const { return settings_; }
  /// Whether it starts as `pull` writes it. Then it has our own forms, whatever is usual.
  [[nodiscard]] bool wasPulled() const { return pulled_; }

  using Visitor = std::function<void(const CsvRows::Row&)>;
  using Refuser = std::function<void(std::uint64_t line, std::string why)>;

  /// Visits each row that is not empty and has at least `columns` cells, with nothing in any
  /// further one; the others are refused. With `std::launch::async`, a thread parses ahead.
  void readRows(std::size_t columns, const Visitor& visit, const Refuser& refuse,
                std::launch parsing);

 private:
  bool fits(const CsvRows::Row& row, std::size_t columns, const Refuser& refuse);
  [[nodiscard]] bool repeatsHeader(const CsvRows::Row& row, std::size_t columns) const;

  PeekedSource bytes_;
  bool pulled_;
  FileSettings settings_;
  TextSource decoded_;
  PeekedSource text_;
  CsvLayout layout_;
  std::size_t firstWidth_ = 0;
  std::uint64_t firstLine_ = 0;
};

/// The problem with a value in a column that has no name.
std::string describeUnnamed(const CsvRows::Row& row, std::size_t cell);

}  // namespace deltagate
