#pragma once

#include "gateway/queue/verification.hpp"

// Copies of whole stores. Each copy is verified before it counts, and the result is that check's.
// A damaged store throws STORE_DAMAGED, and leaves no copy.

namespace deltagate {

/// Copies one state of a store, which others may be using, into a new SQLite file. The file
/// appears whole and synced, or not at all, and only its owner can read it.
Verification backUp(Store& store, const std::filesystem::path& file);

/// Moves a SQLite store into an empty PostgreSQL store. The old one is closed to every process
/// first, so at no moment do both take messages. If this is cut off, calling it again finishes it.
Verification migrate(const std::string& from, const std::string& to);

}  // namespace deltagate
