#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "datasource/value.hpp"

namespace deltagate {

/// What a record means for the one with the same key. The rows of a table are after images.
enum class Mode : char {
  After = ' ',
  New = 'N',
  Additive = 'A',
  Before = 'X',
  Reverse = 'R',
  Deletion = 'D',
};

/// "" for an after image, else the mode's letter.
std::string_view spelling(Mode mode);

/// Whether the sender has negated the record's key figures.
inline bool isNegated(Mode mode) { return mode == Mode::Before || mode == Mode::Reverse; }

/// A view of one record. It is valid until whatever gave it moves on.
struct Record {
  /// The record's place in its queue; 0 if it comes from none.
  std::uint64_t seq = 0;
  Mode mode = Mode::After;
  std::span<const Cell> cells;
};

/// Records of one schema, back to back; docs/store.md gives the bytes. Clearing keeps the memory.
/// Whoever writes a record begins it and then adds one cell for each field of the schema.
class Batch {
 public:
  void beginRecord(Mode mode = Mode::After) {
    *room(1) = static_cast<char>(mode);
    ++size_;
    ++records_;
  }

  void addNull() {
    *room(1) = 0;
    ++size_;
  }

  /// Adds text that is canonical already.
  void addCell(Cell cell);

  /// Adds whole cells, given as a stretch of another batch's bytes.
  void addCells(std::string_view bytes) {
    std::memcpy(room(bytes.size()), bytes.data(), bytes.size());
    size_ += bytes.size();
  }

  /// Adds the canonical form of `text`, as `readValue` gives it. A refused value becomes null.
  Reading addValue(const Field& field, std::string_view text, std::string& why) {
    char* const out = room(roomFor(field, text) + longPrefixBytes) + 1;
    const Reading reading = readValue(field, text, out, why);
    if (reading.outcome == Reading::Outcome::Value) {
      finishCell(reading.size);
    } else {
      addNull();
    }
    return reading;
  }

  void add(const Record& record);

  void clear() {
    size_ = 0;
    records_ = 0;
  }

  /// Replaces the content. The caller fills in the `size` bytes that are returned.
  char* overwrite(std::size_t records, std::size_t size);

  [[nodiscard]] std::size_t records() const { return records_; }
  [[nodiscard]] std::string_view bytes() const { return {buffer_.data(), size_}; }

 private:
  friend class BatchReader;
  friend class Checker;

  static constexpr unsigned char longCell = 255;
  static constexpr std::size_t longPrefixBytes = 1 + sizeof(std::uint32_t);

  char* room(std::size_t bytes) {
    if (buffer_.size() - size_ < bytes) {
      buffer_.resize(std::max(size_ + bytes, buffer_.size() * 2));
    }
    return buffer_.data() + size_;
  }

  /// Puts the length before the `size` bytes that were written one byte past the end.
  void finishCell(std::size_t size) {
    if (size + 1 < longCell) {
      buffer_[size_] = static_cast<char>(size + 1);
      size_ += size + 1;
    } else {
      finishLongCell(size);
    }
  }

  void finishLongCell(std::size_t size);

  std::string buffer_;
  std::size_t size_ = 0;
  std::size_t records_ = 0;
};

/// Walks through a batch: `for (BatchReader in(batch, n); in.next();) use(in.record());`
class BatchReader {
 public:
  /// The records are numbered from `firstSeq`, unless that is 0.
  BatchReader(const Batch& batch, std::size_t fields, std::uint64_t firstSeq = 0);

  /// Throws STORE_DAMAGED if the bytes are not records of that many fields.
  bool next();

  [[nodiscard]] const Record& record() const { return record_; }

  /// Takes one cell off the front of a batch's bytes.
  static Cell takeCell(std::string_view& bytes);

 private:
  std::string_view rest_;
  std::uint64_t nextSeq_;
  std::vector<Cell> cells_;
  Record record_;
};

/// Adds the records of `batch` to `out` as another schema has them, matching fields by name. A new
/// field is null. Returns false if that would lose a value.
bool convert(const Batch& batch, const Schema& from, const Schema& to, Batch& out);

}  // namespace deltagate
