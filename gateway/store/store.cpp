#include "gateway/store/store.hpp"

#include "gateway/store/postgres.hpp"
#include "gateway/store/postgres_store.hpp"
#include "gateway/store/sqlite_store.hpp"

namespace deltagate {
namespace {

/// Also a URL of another kind, which is refused unseen: as a path it would show in errors.
bool isUrl(std::string_view location) { return location.find("://") != std::string_view::npos; }

}  // namespace

std::optional<std::string> Store::get(std::string_view key) {
  std::optional<std::string> value;
  read([&](Snapshot& snapshot) { value = snapshot.get(key); });
  return value;
}

std::unique_ptr<Store> openStore(const std::string& location, IfMissing ifMissing,
                                 IfMoved ifMoved) {
  return isUrl(location) ? openPostgresStore(location, ifMissing)
                         : openSqliteStore(location, ifMissing, ifMoved);
}

std::string describeStore(const std::string& location) {
  return isUrl(location) ? postgres::describe(location) : location;
}

}  // namespace deltagate
