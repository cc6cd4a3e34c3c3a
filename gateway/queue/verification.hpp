#pragma once

#include "gateway/store/store.hpp"

namespace deltagate {

/// What a check of a whole store went through, and what it found wrong.
struct Verification {
  std::uint64_t queues = 0;
  std::uint64_t records = 0;
  std::uint64_t messageIds = 0;
  std::uint64_t entries = 0;
  /// The first 100, and the number of all.
  std::vector<std::string> findings;
  std::uint64_t faults = 0;

  void note(std::string finding);
};

/// Checks every entry, block and message ID, that no `_seq` or part of a message is missing, and
/// that no ID or subscriber points past a queue's end.
Verification verifyContent(Snapshot& snapshot);

/// The same, and the engine's own check. Others may use the store meanwhile.
Verification verifyStore(Store& store);

}  // namespace deltagate
