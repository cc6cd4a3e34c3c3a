#pragma once

#include <string>

#include "datasource/batch.hpp"
#include "gateway/queue/clock.hpp"
#include "gateway/store/store.hpp"

// A block is a batch as the store keeps it: compressed and checksummed. docs/store.md has its
// bytes.

namespace deltagate {

struct BlockHeader {
  /// Covers the block, its place and its time, so it also tells one message from any other.
  std::uint64_t checksum = 0;
  /// 0 in the marker that retention leaves in place of the last block that it deleted.
  std::uint32_t records = 0;
  /// The definition that the records were checked against.
  std::uint32_t version = 0;
  Time postedAt;
  bool endsMessage = false;
  std::string_view sender;
};

/// Does the costly part of making a block, which needs no lock. Safe across threads.
std::string packBlock(const Batch& batch, std::uint32_t version, std::string_view sender);

/// The number of records in a packed block.
std::uint32_t countRecords(std::string_view packed);

/// Gives a packed block its place, time and checksum. The result points into `packed`.
StoredBlock sealBlock(std::string& packed, std::uint64_t lastSeq, std::uint64_t message,
                      bool endsMessage, Time postedAt);

/// Throws STORE_DAMAGED if the checksum is wrong. The sender points into the block.
BlockHeader readBlockHeader(const StoredBlock& block);

/// For a block whose header has been read.
void unpackBlock(const StoredBlock& block, Batch& batch);

}  // namespace deltagate
