#include "datasource/files/csv_parser.hpp"

#include <csv.h>
#include <fmt/core.h>

#include <cstring>

#include "datasource/files/text_source.hpp"
#include "datasource/limits.hpp"
#include "datasource/text.hpp"

namespace deltagate {
namespace {

/// A spreadsheet has 16,384 columns.
constexpr std::size_t rowCells = 20'000;
constexpr std::size_t rowBytes = 2 * limit::valueBytes;
/// Copying a fixed size needs no call. Both buffers have room for it.
constexpr std::size_t shortCellBytes = 32;

int isNeverBlank(unsigned char /*c*/) { return 0; }

std::uint64_t countLineEnds(std::string_view text) {
  if (text.find('\n') == std::string_view::npos && text.find('\r') == std::string_view::npos) {
    return 0;
  }
  std::uint64_t count = 0;
  char before = 0;
  for (const char c : text) {
    count += c == '\r' || (c == '\n' && before != '\r') ? 1 : 0;
    before = c;
  }
  return count;
}

}  // namespace

std::size_t CsvRows::Row::filled() const {
  std::size_t count = 0;
  for (std::size_t i = 0; i < size(); ++i) {
    count += trim((*this)[i]).empty() ? 0U : 1U;
  }
  return count;
}

CsvParser::CsvParser(ByteSource& text, CsvDialect dialect)
    : text_(text), parser_(std::make_unique<csv_parser>()) {
  csv_init(parser_.get(), CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL | CSV_EMPTY_IS_NULL);
  csv_set_delim(parser_.get(), static_cast<unsigned char>(dialect.separator));
  csv_set_blk_size(parser_.get(), 64 * kibibyte);
  csv_set_space_func(parser_.get(), dialect.padded ? nullptr : isNeverBlank);
}

CsvParser::~CsvParser() { csv_free(parser_.get()); }

bool CsvParser::next(CsvRows& rows) {
  while (open_.rows_.empty() && !ended_ && fault_.empty()) {
    const std::string_view text = text_.next();
    makeRoom(text.size());
    parse(text);
    ended_ = text.empty();
    if (ended_ && csv_fini(parser_.get(), endCell, endRow, this) != 0) {
      fault_ = "A cell starts with a quote that is never closed. Is the file cut short?";
    }
    checkOpenRow();
  }
  if (open_.rows_.empty() && !fault_.empty()) {
    refuseInput(line_, fault_);
  }
  moveOpenRow(rows);
  std::swap(rows, open_);
  return rows.size() != 0;
}

/// So that the callbacks, which no exception may leave, need no memory.
void CsvParser::makeRoom(std::size_t textBytes) {
  const auto reserve = [textBytes](auto& list) {
    if (list.capacity() <= list.size() + textBytes) {
      list.reserve(2 * (list.size() + textBytes + 1));
    }
  };
  reserve(open_.bounds_);
  reserve(open_.rows_);
  open_.bytes_.resize(
      std::max(open_.bytes_.size(), bytes_ + parser_->entry_pos + textBytes + shortCellBytes));
}

void CsvParser::parse(std::string_view text) {
  csv_parser* const parser = parser_.get();
  const auto feed = [&](std::size_t size) {
    text.remove_prefix(csv_parse(parser, text.data(), size, endCell, endRow, this));
  };
  for (feed(text.size()); !text.empty(); feed(text.size())) {
    if (csv_error(parser) != CSV_EPARSE) {
      throw std::bad_alloc();
    }
    const std::string_view cell(reinterpret_cast<const char*>(parser->entry_buf),
                                parser->entry_pos);
    if (parser->quoted != 0 || trim(cell).empty()) {
      fault_ =
          "A cell has text or blanks outside its quotes. Put the whole cell in quotes, and "
          "write each quote within it twice.";
      return;
    }
    // The quote in 12" pipe, which only the lenient mode lets pass.
    const auto options = static_cast<unsigned char>(csv_get_opts(parser));
    csv_set_opts(parser, static_cast<unsigned char>(options & ~CSV_STRICT));
    feed(1);
    csv_set_opts(parser, options);
  }
}

void CsvParser::checkOpenRow() {
  const std::size_t bytes = bytes_ - (open_.bounds_[firstCell_] & ~CsvRows::bare);
  if (bytes + parser_->entry_pos > rowBytes || open_.bounds_.size() - firstCell_ > rowCells) {
    fault_ = fmt::format("The row has over {} MiB or {} cells. Is a quote never closed?",
                         rowBytes / mebibyte, rowCells);
  }
}

void CsvParser::moveOpenRow(CsvRows& to) {
  const std::uint32_t start = open_.bounds_[firstCell_] & ~CsvRows::bare;
  bytes_ -= start;
  to.bytes_.replace(0, bytes_, open_.bytes_, start, bytes_);
  to.rows_.clear();
  to.bounds_.assign(1, 0);
  for (const std::uint32_t bound : std::span(open_.bounds_).subspan(firstCell_ + 1)) {
    to.bounds_.push_back(bound - start);
  }
  firstCell_ = 0;
}

void CsvParser::endCell(void* bytes, std::size_t size, void* parser) noexcept {
  auto& self = *static_cast<CsvParser*>(parser);
  if (bytes == nullptr) {
    self.open_.bounds_.push_back(self.bytes_ | CsvRows::bare);
    return;
  }
  char* const to = self.open_.bytes_.data() + self.bytes_;
  if (size <= shortCellBytes) {
    std::memcpy(to, bytes, shortCellBytes);
  } else {
    std::memcpy(to, bytes, size);
  }
  self.bytes_ += static_cast<std::uint32_t>(size);
  self.open_.bounds_.push_back(self.bytes_);
}

void CsvParser::endRow(int lineEnd, void* parser) noexcept {
  auto& self = *static_cast<CsvParser*>(parser);
  CsvRows& open = self.open_;
  const auto cells = static_cast<std::uint32_t>(open.bounds_.size() - 1 - self.firstCell_);
  if (cells != 0) {
    open.rows_.push_back({self.firstCell_, cells, self.line_});
    const char* const bytes = open.bytes_.data();
    self.line_ += countLineEnds(
        {bytes + (open.bounds_[self.firstCell_] & ~CsvRows::bare), bytes + self.bytes_});
    self.firstCell_ += cells;
  }
  self.line_ += cells == 0 && lineEnd == '\n' && self.afterReturn_ ? 0 : 1;
  self.afterReturn_ = lineEnd == '\r';
}

}  // namespace deltagate
