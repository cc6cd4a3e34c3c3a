#pragma once

#include "datasource/filter.hpp"
#include "gateway/extract/cdc/change_log.hpp"
#include "gateway/extract/cdc/round.hpp"
#include "gateway/extract/cdc/sorter.hpp"

namespace deltagate::extract::cdc {

/// Turns the changes of rows, as a log has them, into changes of keys that are right in order.
///
/// A row that enters the filter is an insert, and one that leaves it a deletion; a new key is both.
/// Each change of a key normally starts from the row that the one before it left. Under a
/// deferrable key, or behind another trigger, it may not. Then the key gets its net change instead,
/// for which the order does not matter.
class History {
 public:
  /// `inOrder` is false if the log may be out of order even where nothing shows it.
  History(const Context& context, const Watch& watch, bool inOrder);

  void add(const RowChange& change);

  /// What the changes add to the sum of the rows' hashes.
  [[nodiscard]] std::uint64_t checksum() const { return checksum_; }
  [[nodiscard]] bool hasNewKey() const { return hasNewKey_; }
  [[nodiscard]] bool hasNewKeyWithNull() const { return hasNewKeyWithNull_; }

  /// Adds the changes to the round, in the log's order. Nothing may be added afterwards.
  void replay(Round& round);

 private:
  Image encode(std::span<const Cell> cells, Batch& batch) const;
  void keep(std::uint64_t order, std::string_view time, Image before, Image after);
  void settleKey(Sorter::Reader& ahead, Sorter::Reader& behind, Sorter& settled);

  const Context& context_;
  std::size_t fields_;
  Filter filter_;
  KeyReader keyOf_;
  KeyReader otherKeyOf_;
  Sorter byKey_;
  Batch before_;
  Batch after_;
  Batch packed_;
  std::uint64_t checksum_ = 0;
  bool inOrder_;
  bool hasNewKey_ = false;
  bool hasNewKeyWithNull_ = false;
};

}  // namespace deltagate::extract::cdc
