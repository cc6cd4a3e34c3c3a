#include "gateway/store/scan.hpp"

#include <algorithm>
#include <deque>

#include "datasource/error.hpp"
#include "datasource/limits.hpp"

namespace deltagate {
namespace {

/// Rows, and the bytes that they point into.
template <class Row>
struct Piece {
  std::string_view keep(std::string_view some) {
    bytes += some.size();
    return kept.emplace_back(some);
  }

  std::vector<Row> rows;
  std::deque<std::string> kept;
  std::size_t bytes = 0;
};

/// `fetch` fills a piece with up to so many rows whose keys follow the one that it is given.
template <class Key, class Row, class Fetch>
void scan(Key last, const auto& keyOf, const PieceVisitor<Row>& visit, const Fetch& fetch) {
  constexpr std::size_t pieceBytes = 4 * mebibyte;
  constexpr std::size_t mostRows = 2048;
  for (std::size_t rows = 4;;) {
    Piece<Row> piece;
    fetch(last, rows, piece);
    if (piece.rows.empty()) {
      return;
    }
    if (std::invoke(keyOf, piece.rows.back()) <= last) {  // the scan would never end
      throw Error(ErrorName::StoreDamaged,
                  "The store's rows are out of order. Restore it from a backup.");
    }
    last = std::invoke(keyOf, piece.rows.back());
    visit(piece.rows);
    rows = std::clamp<std::size_t>(rows * pieceBytes / (piece.bytes + 1), 1,
                                   std::min(rows * 4, mostRows));
  }
}

}  // namespace

void scanEntries(Snapshot& snapshot, const PieceVisitor<Entry>& visit) {
  scan(std::string(), &Entry::key, visit,
       [&](const std::string& past, std::size_t rows, Piece<Entry>& piece) {
         piece.rows = snapshot.list("", rows, past);
         for (const Entry& entry : piece.rows) {
           piece.bytes += entry.value.size();
         }
       });
}

void scanBlocks(Snapshot& snapshot, QueueId queue, const PieceVisitor<StoredBlock>& visit) {
  scan(std::uint64_t{0}, &StoredBlock::lastSeq, visit,
       [&](std::uint64_t after, std::size_t rows, Piece<StoredBlock>& piece) {
         snapshot.blocks(queue, after, rows, [&](const StoredBlock& block) {
           piece.rows.push_back({block.lastSeq, block.message, piece.keep(block.bytes)});
         });
       });
}

void scanIds(Snapshot& snapshot, QueueId queue, const PieceVisitor<StoredId>& visit) {
  scan(std::string(), &StoredId::id, visit,
       [&](const std::string& after, std::size_t rows, Piece<StoredId>& piece) {
         snapshot.ids(queue, after, rows, [&](const StoredId& id) {
           piece.rows.push_back({piece.keep(id.id), piece.keep(id.bytes)});
         });
       });
}

}  // namespace deltagate
