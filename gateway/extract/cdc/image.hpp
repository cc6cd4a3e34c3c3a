#pragma once

#include "gateway/extract/cdc/state.hpp"

namespace deltagate::extract::cdc {

/// A row: its delivered cells, as a batch holds them. Empty stands for no row.
using Image = std::string_view;

/// The images of a batch's records, which have `fields` cells each.
std::vector<Image> imagesOf(const Batch& batch, std::size_t fields);

std::uint64_t hashOf(std::string_view bytes);

/// Reads the rows that pass the filter, from one snapshot.
void scanTable(const Context& context, tables::Database& database, const Watch& watch,
               const std::function<void(Image)>& visit);

/// Gives rows short keys, which are equal where the values of their key fields are. No collation
/// has a part in that, nor in their order.
class KeyReader {
 public:
  explicit KeyReader(const Watch& watch);

  /// Valid until the next call.
  std::string_view operator()(Image image);
  /// Whether the last key has a null in it, which no unique index keeps apart from another.
  [[nodiscard]] bool sawNull() const { return sawNull_; }
  /// As much of the last image as `refuseDuplicate` needs.
  [[nodiscard]] Image front() const { return front_; }

  /// Throws CONFLICT, since another row has the key of this one.
  [[noreturn]] void refuseDuplicate(const Context& context, Image image) const;

 private:
  /// Up to the last one of the key.
  Schema fields_;
  std::string key_;
  Image front_;
  bool sawNull_ = false;
};

}  // namespace deltagate::extract::cdc
