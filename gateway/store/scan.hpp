#pragma once

#include "gateway/store/store.hpp"

// Each reads all there is of one kind, in order, in pieces that it keeps to a few MiB and a few
// thousand rows. A piece lasts for the visit, during which the snapshot may be used.

namespace deltagate {

template <class Row>
using PieceVisitor = std::function<void(std::span<const Row>)>;

void scanEntries(Snapshot& snapshot, const PieceVisitor<Entry>& visit);
void scanBlocks(Snapshot& snapshot, QueueId queue, const PieceVisitor<StoredBlock>& visit);
void scanIds(Snapshot& snapshot, QueueId queue, const PieceVisitor<StoredId>& visit);

}  // namespace deltagate
