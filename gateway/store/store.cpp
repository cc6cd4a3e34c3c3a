#include "gateway/store/store.hpp"

#include "gateway/store/sqlite_store.hpp"

namespace deltagate {

std::optional<std::string> Store::get(std::string_view key) {
  std::optional<std::string> value;
  read([&](Snapshot& snapshot) { value = snapshot.get(key); });
  return value;
}

std::unique_ptr<Store> openStore(const std::string& location, IfMissing ifMissing) {
  return openSqliteStore(location, ifMissing);
}

}  // namespace deltagate
