#pragma once

#include "gateway/store/store.hpp"

namespace deltagate {

/// A store in one SQLite file, in WAL mode, synced at every commit and readable by its owner only.
std::unique_ptr<Store> openSqliteStore(const std::filesystem::path& path, IfMissing ifMissing,
                                       IfMoved ifMoved);

}  // namespace deltagate
