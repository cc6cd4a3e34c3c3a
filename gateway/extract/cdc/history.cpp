#include "gateway/extract/cdc/history.hpp"

#include <boost/endian/buffers.hpp>
#include <map>

namespace deltagate::extract::cdc {
namespace {

struct KeyChange {
  std::string_view time;
  Image before;
  Image after;
};

std::string_view pack(const KeyChange& change, Batch& batch) {
  batch.clear();
  batch.addCell(change.time);
  batch.addCell(change.before);
  batch.addCell(change.after);
  return batch.bytes();
}

KeyChange unpack(std::string_view bytes) {
  return {*BatchReader::takeCell(bytes), *BatchReader::takeCell(bytes),
          *BatchReader::takeCell(bytes)};
}

void addInOrder(Sorter& sorter, std::uint64_t order, std::string_view value) {
  const boost::endian::big_uint64_buf_t key(order);
  sorter.add({{reinterpret_cast<const char*>(key.data()), sizeof key}, 0, value});
}

/// What the changes of one key come to.
struct Sum {
  /// How often each row has come, less how often it has gone. None is kept at 0.
  std::map<std::string, std::int64_t, std::less<>> rows;
  /// Whether each change starts from the row that the one before it left.
  bool chained = true;
  std::size_t changes = 0;
  std::string last;
  std::uint64_t lastOrder = 0;

  void add(const Sorter::Item& item) {
    const KeyChange change = unpack(item.value);
    chained = chained && (changes == 0 || change.before == unpack(last).after);
    ++changes;
    last = item.value;
    lastOrder = item.order;
    count(change.before, -1);
    count(change.after, 1);
  }

  void count(Image image, std::int64_t more) {
    if (image.empty()) {
      return;
    }
    const auto row = rows.try_emplace(std::string(image)).first;
    row->second += more;
    if (row->second == 0) {
      rows.erase(row);
    }
  }
};

}  // namespace

History::History(const Context& context, const Watch& watch, bool inOrder)
    : context_(context),
      fields_(watch.delivered),
      filter_(watch.table.schema(), context.extraction.where),
      keyOf_(watch),
      otherKeyOf_(watch),
      byKey_(context.progress),
      inOrder_(inOrder) {}

Image History::encode(std::span<const Cell> cells, Batch& batch) const {
  batch.clear();
  if (!cells.empty() && filter_.matches({.cells = cells})) {
    for (const Cell& cell : cells.first(fields_)) {
      batch.addCell(cell);
    }
  }
  return batch.bytes();
}

void History::add(const RowChange& change) {
  const Image before = encode(change.before, before_);
  const Image after = encode(change.after, after_);
  if (before == after) {
    return;
  }
  inOrder_ = inOrder_ && !change.nested;
  checksum_ += (after.empty() ? 0 : hashOf(after)) - (before.empty() ? 0 : hashOf(before));
  if (!before.empty() && !after.empty() && keyOf_(before) != otherKeyOf_(after)) {
    keep(2 * change.order, change.time, before, {});
    keep(2 * change.order + 1, change.time, {}, after);
  } else {
    keep(2 * change.order, change.time, before, after);
  }
}

void History::keep(std::uint64_t order, std::string_view time, Image before, Image after) {
  byKey_.add({keyOf_(after.empty() ? before : after), order, pack({time, before, after}, packed_)});
  if (before.empty()) {
    hasNewKey_ = true;
    hasNewKeyWithNull_ = hasNewKeyWithNull_ || keyOf_.sawNull();
  }
}

void History::replay(Round& round) {
  Sorter settled(context_.progress);
  Sorter::Reader ahead = byKey_.read();
  Sorter::Reader behind = byKey_.read();
  while (ahead.item() != nullptr) {
    settleKey(ahead, behind, settled);
  }
  for (Sorter::Reader in = settled.read(); in.item() != nullptr; in.advance()) {
    const KeyChange change = unpack(in.item()->value);
    round.add(change.time, change.before, change.after);
  }
}

/// Two readers go over the key's changes, since there may be more of them than memory holds.
void History::settleKey(Sorter::Reader& ahead, Sorter::Reader& behind, Sorter& settled) {
  Sum sum;
  for (; ahead.item() != nullptr && ahead.item()->key == behind.item()->key; ahead.advance()) {
    sum.add(*ahead.item());
  }
  // Changes that cancel out are a chain wherever they start, so they may end on the wrong row.
  const bool each = sum.chained && (!sum.rows.empty() || (inOrder_ && !hasNewKeyWithNull_));
  for (std::size_t i = 0; i < sum.changes; ++i, behind.advance()) {
    if (each) {
      addInOrder(settled, behind.item()->order, behind.item()->value);
    }
  }
  if (each || sum.rows.empty()) {
    return;
  }
  KeyChange net{unpack(sum.last).time};
  for (const auto& [image, count] : sum.rows) {
    Image& side = count < 0 ? net.before : net.after;
    if (!side.empty() || std::abs(count) != 1) {
      context_.requireReload("the change log has a gap");
    }
    side = image;
  }
  addInOrder(settled, sum.lastOrder, pack(net, packed_));
}

}  // namespace deltagate::extract::cdc
