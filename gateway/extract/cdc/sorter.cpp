#include "gateway/extract/cdc/sorter.hpp"

#include <algorithm>
#include <array>
#include <boost/endian/conversion.hpp>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <cstring>

namespace deltagate::extract::cdc {
namespace {

constexpr std::size_t readAheadBytes = 64 * kibibyte;
constexpr std::size_t stepsBetweenChecks = 4096;

/// Stands before an item's key and value.
struct Header {
  std::uint32_t keyBytes = 0;
  std::uint32_t valueBytes = 0;
  std::uint64_t order = 0;
};

Header headerAt(const char* bytes) {
  Header header;
  std::memcpy(&header, bytes, sizeof header);
  return header;
}

std::size_t sizeAt(const char* bytes) {
  const Header header = headerAt(bytes);
  return sizeof header + header.keyBytes + header.valueBytes;
}

Sorter::Item itemAt(const char* bytes) {
  const Header header = headerAt(bytes);
  const char* const key = bytes + sizeof header;
  return {{key, header.keyBytes}, header.order, {key + header.keyBytes, header.valueBytes}};
}

bool precedes(const Sorter::Item& a, const Sorter::Item& b) {
  const int keys = a.key.compare(b.key);
  return keys == 0 ? a.order < b.order : keys < 0;
}

}  // namespace

void Sorter::add(const Item& item) {
  if (slots_.empty()) {
    unsorted_.reserve(memoryBytes_);  // growing by steps would touch twice the pages
  }
  std::array<unsigned char, sizeof(std::uint64_t)> prefix{};
  std::ranges::copy(item.key.substr(0, prefix.size()), prefix.begin());
  slots_.push_back({boost::endian::load_big_u64(prefix.data()), unsorted_.size()});
  const Header header{static_cast<std::uint32_t>(item.key.size()),
                      static_cast<std::uint32_t>(item.value.size()), item.order};
  unsorted_.append(reinterpret_cast<const char*>(&header), sizeof header);
  unsorted_.append(item.key).append(item.value);
  if (unsorted_.size() + slots_.size() * sizeof(Slot) < memoryBytes_) {
    return;
  }
  sort();
  if (!file_) {
    file_.emplace();
  }
  file_->append(sorted_);
  runEnds_.push_back(file_->size());
  sorted_.clear();
}

void Sorter::sort() {
  const char* const items = unsorted_.data();
  boost::sort::pdqsort(slots_.begin(), slots_.end(), [items](const Slot& a, const Slot& b) {
    return a.prefix == b.prefix ? precedes(itemAt(items + a.offset), itemAt(items + b.offset))
                                : a.prefix < b.prefix;
  });
  sorted_.reserve(memoryBytes_);
  for (const Slot& slot : slots_) {
    sorted_.append(items + slot.offset, sizeAt(items + slot.offset));
  }
  unsorted_.clear();
  slots_.clear();
}

Sorter::Reader Sorter::read() {
  sort();
  unsorted_.shrink_to_fit();
  slots_.shrink_to_fit();
  return Reader(*this);
}

Sorter::Reader::Reader(const Sorter& sorter) : sorter_(sorter) {
  cursors_.push_back({.rest = sorter.sorted_});
  for (const std::uint64_t end : sorter.runEnds_) {
    cursors_.push_back({.offset = cursors_.back().end, .end = end});
  }
  for (Cursor& cursor : cursors_) {
    if (step(cursor)) {
      heap_.push_back(&cursor);
    }
  }
  std::ranges::make_heap(heap_, comesLater);
}

void Sorter::Reader::advance() {
  if (++steps_ % stepsBetweenChecks == 0) {
    sorter_.progress_();
  }
  std::ranges::pop_heap(heap_, comesLater);
  if (step(*heap_.back())) {
    std::ranges::push_heap(heap_, comesLater);
  } else {
    heap_.pop_back();
  }
}

bool Sorter::Reader::comesLater(const Cursor* a, const Cursor* b) {
  return precedes(b->item, a->item);
}

bool Sorter::Reader::step(Cursor& cursor) const {
  if (cursor.rest.empty() && cursor.offset == cursor.end) {
    return false;
  }
  fill(cursor, sizeof(Header));
  const std::size_t size = sizeAt(cursor.rest.data());
  fill(cursor, size);
  cursor.item = itemAt(cursor.rest.data());
  cursor.rest.remove_prefix(size);
  return true;
}

void Sorter::Reader::fill(Cursor& cursor, std::size_t bytes) const {
  const std::size_t kept = cursor.rest.size();
  if (kept >= bytes) {
    return;
  }
  const std::size_t more = std::min(std::max(bytes, readAheadBytes), cursor.end - cursor.offset);
  cursor.buffer.erase(0, cursor.buffer.size() - kept);
  cursor.buffer.resize(kept + more);
  sorter_.file_->read(cursor.offset, std::span(cursor.buffer).subspan(kept));
  cursor.offset += more;
  cursor.rest = cursor.buffer;
}

}  // namespace deltagate::extract::cdc
