#include "datasource/batch.hpp"

#include <algorithm>
#include <boost/endian/conversion.hpp>

#include "datasource/error.hpp"

namespace deltagate {
namespace {

[[noreturn, gnu::cold]] void cutShort() {
  throw Error(ErrorName::StoreDamaged, "A stored record does not fit its definition.");
}

std::string_view take(std::string_view& bytes, std::size_t size) {
  if (bytes.size() < size) {
    cutShort();
  }
  const std::string_view front(bytes.data(), size);
  bytes.remove_prefix(size);
  return front;
}

}  // namespace

std::string_view spelling(Mode mode) {
  static constexpr std::string_view letters = "NAXRD";
  return mode == Mode::After ? "" : letters.substr(letters.find(static_cast<char>(mode)), 1);
}

void Batch::addCell(Cell cell) {
  if (!cell) {
    addNull();
    return;
  }
  std::ranges::copy(*cell, room(cell->size() + longPrefixBytes) + 1);
  finishCell(cell->size());
}

void Batch::add(const Record& record) {
  beginRecord(record.mode);
  for (const Cell& cell : record.cells) {
    addCell(cell);
  }
}

char* Batch::overwrite(std::size_t records, std::size_t size) {
  clear();
  char* const bytes = room(size);
  size_ = size;
  records_ = records;
  return bytes;
}

void Batch::finishLongCell(std::size_t size) {
  auto* const prefix = reinterpret_cast<unsigned char*>(buffer_.data() + size_);
  std::memmove(prefix + longPrefixBytes, prefix + 1, size);
  *prefix = longCell;
  boost::endian::store_little_u32(prefix + 1, static_cast<std::uint32_t>(size));
  size_ += longPrefixBytes + size;
}

BatchReader::BatchReader(const Batch& batch, std::size_t fields, std::uint64_t firstSeq)
    : rest_(batch.bytes()), nextSeq_(firstSeq), cells_(fields) {}

Cell BatchReader::takeCell(std::string_view& bytes) {
  const auto prefix = static_cast<unsigned char>(take(bytes, 1).front());
  if (prefix == 0) {
    return std::nullopt;
  }
  if (prefix != Batch::longCell) {
    return take(bytes, prefix - 1U);
  }
  const std::string_view size = take(bytes, sizeof(std::uint32_t));
  return take(bytes,
              boost::endian::load_little_u32(reinterpret_cast<const unsigned char*>(size.data())));
}

bool BatchReader::next() {
  std::string_view rest = rest_;
  if (rest.empty()) {
    return false;
  }
  record_ = {nextSeq_, static_cast<Mode>(take(rest, 1).front()), cells_};
  nextSeq_ += nextSeq_ == 0 ? 0 : 1;
  for (Cell& cell : cells_) {
    // The common case is written in place: copying a Cell that was just built stalls the processor.
    const std::size_t prefix = rest.empty() ? 0 : static_cast<unsigned char>(rest.front());
    if (prefix != 0 && prefix != Batch::longCell && prefix <= rest.size()) [[likely]] {
      cell.emplace(rest.data() + 1, prefix - 1);
      rest.remove_prefix(prefix);
    } else {
      rest_ = rest;
      cell = takeCell(rest_);
      rest = rest_;
    }
  }
  rest_ = rest;
  return true;
}

bool convert(const Batch& batch, const Schema& from, const Schema& to, Batch& out) {
  std::vector<std::optional<std::size_t>> origins;
  origins.reserve(to.size());
  for (const Field& field : to) {
    origins.push_back(findField(from, field.name));
  }
  std::string why;
  for (BatchReader in(batch, from.size()); in.next();) {
    const std::span<const Cell> cells = in.record().cells;
    auto valuesLeft = std::ranges::count_if(cells, &Cell::has_value);
    out.beginRecord(in.record().mode);
    for (std::size_t i = 0; i < to.size(); ++i) {
      const std::optional<std::size_t> origin = origins[i];
      const Cell cell = origin ? cells[*origin] : std::nullopt;
      if (!origin || !cell || from[*origin] == to[i]) {
        out.addCell(cell);
      } else if (out.addValue(to[i], *cell, why).outcome != Reading::Outcome::Value) {
        return false;
      }
      valuesLeft -= cell ? 1 : 0;
    }
    if (valuesLeft != 0) {
      return false;
    }
  }
  return true;
}

}  // namespace deltagate
