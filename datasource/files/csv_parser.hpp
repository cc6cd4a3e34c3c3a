#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "datasource/byte_source.hpp"

struct csv_parser;

namespace deltagate {

/// Rows of cells, as a piece of a CSV file had them. Empty lines are left out.
class CsvRows {
 public:
  /// A view, which is valid until its rows are filled again.
  class Row {
   public:
    [[nodiscard]] std::size_t size() const { return bounds_.size() - 1; }
    [[nodiscard]] std::uint64_t line() const { return line_; }

    std::string_view operator[](std::size_t cell) const {
      return {bytes_ + (bounds_[cell] & ~bare), bytes_ + (bounds_[cell + 1] & ~bare)};
    }

    /// Whether the cell is empty, with not even quotes.
    [[nodiscard]] bool isBare(std::size_t cell) const { return (bounds_[cell + 1] & bare) != 0; }
    /// The number of cells that are not blank.
    [[nodiscard]] std::size_t filled() const;

   private:
    friend class CsvRows;

    const char* bytes_ = nullptr;
    std::span<const std::uint32_t> bounds_;
    std::uint64_t line_ = 0;
  };

  [[nodiscard]] std::size_t size() const { return rows_.size(); }

  Row operator[](std::size_t index) const {
    const Place& place = rows_[index];
    Row row;
    row.bytes_ = bytes_.data();
    row.bounds_ = {bounds_.data() + place.firstCell, place.cells + 1};
    row.line_ = place.line;
    return row;
  }

 private:
  friend class CsvParser;

  struct Place {
    std::uint32_t firstCell = 0;
    std::uint32_t cells = 0;
    std::uint64_t line = 0;
  };

  static constexpr std::uint32_t bare = 1U << 31U;

  std::string bytes_;
  /// A 0, and then where each cell ends in `bytes_`.
  std::vector<std::uint32_t> bounds_{0};
  std::vector<Place> rows_;
};

struct CsvDialect {
  char separator = ',';
  /// Blanks around a cell are layout, as in `a, b, c`.
  bool padded = false;
};

/// Cuts text into rows with libcsv. A quote inside a cell that does not start with one is text.
class CsvParser {
 public:
  CsvParser(ByteSource& text, CsvDialect dialect);
  CsvParser(const CsvParser&) = delete;
  CsvParser& operator=(const CsvParser&) = delete;
  ~CsvParser();

  /// Replaces `rows` by the next ones; false at the end. Throws MALFORMED_MESSAGE with the line,
  /// once the rows before that line have been given.
  bool next(CsvRows& rows);

 private:
  static void endCell(void* bytes, std::size_t size, void* parser) noexcept;
  static void endRow(int lineEnd, void* parser) noexcept;

  void makeRoom(std::size_t textBytes);
  void parse(std::string_view text);
  void checkOpenRow();
  void moveOpenRow(CsvRows& to);

  ByteSource& text_;
  std::unique_ptr<csv_parser> parser_;
  CsvRows open_;
  std::uint32_t bytes_ = 0;
  std::uint32_t firstCell_ = 0;
  std::uint64_t line_ = 1;
  bool afterReturn_ = false;
  bool ended_ = false;
  std::string fault_;
};

}  // namespace deltagate
