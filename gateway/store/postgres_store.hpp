#pragma once

#include "gateway/store/store.hpp"

namespace deltagate {

/// A store in the schema `deltagate_store` of whichever of the URL's hosts takes writes. Any number
/// of processes may share it. docs/cluster.md says what it needs of the server.
std::unique_ptr<Store> openPostgresStore(const std::string& url, IfMissing ifMissing);

}  // namespace deltagate
