#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "datasource/limits.hpp"
#include "gateway/queue/temporary_file.hpp"

namespace deltagate::extract::cdc {

/// Sorts any number of items in bounded memory. What does not fit waits in a temporary file.
class Sorter {
 public:
  /// Items are ordered by the bytes of `key`, and then by `order`.
  struct Item {
    std::string_view key;
    std::uint64_t order = 0;
    std::string_view value;
  };

  /// One pass over the items. Several may be under way at once.
  class Reader {
   public:
    explicit Reader(const Sorter& sorter);

    /// Null after the last item. Valid until `advance`.
    [[nodiscard]] const Item* item() const {
      return heap_.empty() ? nullptr : &heap_.front()->item;
    }
    void advance();

   private:
    struct Cursor {
      std::uint64_t offset = 0;
      std::uint64_t end = 0;
      std::string buffer;
      std::string_view rest;
      Item item;
    };

    static bool comesLater(const Cursor* a, const Cursor* b);
    bool step(Cursor& cursor) const;
    void fill(Cursor& cursor, std::size_t bytes) const;

    const Sorter& sorter_;
    std::vector<Cursor> cursors_;
    std::vector<Cursor*> heap_;
    std::size_t steps_ = 0;
  };

  /// `progress` is called now and then while items are read, and may throw.
  explicit Sorter(std::function<void()> progress, std::size_t memoryBytes = 8 * mebibyte)
      : progress_(std::move(progress)), memoryBytes_(memoryBytes) {}

  void add(const Item& item);
  /// Nothing may be added afterwards. The sorter must outlive the reader.
  Reader read();

 private:
  struct Slot {
    /// The key's first bytes, which settle most comparisons without a look at the item.
    std::uint64_t prefix = 0;
    std::size_t offset = 0;
  };

  void sort();

  std::function<void()> progress_;
  std::size_t memoryBytes_;
  std::string unsorted_;
  std::vector<Slot> slots_;
  /// The latest run. Those before it are in the file.
  std::string sorted_;
  std::optional<TemporaryFile> file_;
  std::vector<std::uint64_t> runEnds_;
};

}  // namespace deltagate::extract::cdc
