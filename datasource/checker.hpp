#pragma once

#include <functional>
#include <unordered_map>

#include "datasource/batch.hpp"
#include "datasource/datasource.hpp"
#include "datasource/error.hpp"

namespace deltagate {

/// Checks records against a DataSource and builds batches of them. Every way in feeds this class.
///
/// Problems are collected, not thrown: `finish` reports them together. Batches are handed on as
/// they fill, so their receiver must post nothing before `finish` has returned.
class Checker {
 public:
  /// A batch is valid during the call only.
  using Receiver = std::function<void(const Batch&)>;

  /// A field's position in the schema. The record mode follows the last field.
  using Slot = std::size_t;

  /// `source` and the working memory `batch` must outlive the checker.
  Checker(const DataSource& source, Batch& batch, Receiver receiver);

  [[nodiscard]] const DataSource& source() const { return source_; }
  [[nodiscard]] Slot modeSlot() const { return modeSlot_; }
  [[nodiscard]] std::uint64_t records() const { return records_; }

  /// The slot for a name in any letter case.
  [[nodiscard]] std::optional<Slot> find(std::string_view name);

  /// A record's fields may come in any order. `line` is where they stand in the input.
  void beginRecord(std::uint64_t line);
  void value(Slot slot, std::string_view text, std::uint64_t line);
  void null(Slot slot, std::uint64_t line);
  void endRecord();

  /// Notes a problem that the reader of a format found, within the open record if there is one.
  void refuse(std::string_view field, std::string_view value, std::uint64_t line, std::string text);
  /// The same for a value that the reader could not make sense of; `why` follows the quoted value.
  void refuseValue(Slot slot, std::string_view text, std::uint64_t line, std::string_view why);
  void refuseUnknownField(std::string_view name, std::uint64_t line);

  /// Hands on the last batch, or throws INVALID_RECORDS with the problems.
  void finish();

 private:
  enum class State : std::uint8_t { Null, Empty, Value, Refused };

  /// Where a field of the open record stands. It is absent unless `record` is that record.
  struct Entry {
    std::uint64_t record = 0;
    std::uint64_t line = 0;
    std::size_t offset = 0;
    State state = State::Null;
  };

  [[nodiscard]] const std::string& nameOf(Slot slot) const;
  [[nodiscard]] Cell cellOf(Slot slot, std::string_view bytes) const;
  bool enter(Slot slot, std::uint64_t line);
  void readMode(std::string_view text, std::uint64_t line);
  void checkPresence();
  void checkRanges();
  void putInOrder();

  const DataSource& source_;
  Batch& batch_;
  Receiver receiver_;
  Slot modeSlot_;
  std::vector<Entry> entries_;
  std::vector<Slot> mandatory_;
  std::vector<Slot> integers_;
  std::unordered_map<std::string, Slot> slots_;

  std::uint64_t records_ = 0;
  std::uint64_t recordLine_ = 0;
  std::size_t recordOffset_ = 0;
  Slot nextSlot_ = 0;
  Mode mode_ = Mode::After;
  bool inRecord_ = false;
  bool inOrder_ = true;

  std::string why_;
  std::string unordered_;
  std::vector<Problem> problems_;
  std::uint64_t problemCount_ = 0;
};

}  // namespace deltagate
