#pragma once

#include <chrono>
#include <filesystem>

#include "datasource/section.hpp"
#include "gateway/store/store.hpp"

namespace deltagate::extract {

inline constexpr std::string_view defaultServerGroup = "default";

/// The settings that all extractions have. Each kind of source and destination reads the rest of
/// its table itself, and refuses with `Section::refuse`.
struct Extraction {
  Section source;
  Section destination;
  /// What relative paths are relative to.
  std::filesystem::path folder;
  /// The definition as the store keeps it, without comments.
  std::string toml;
  /// A digest of what it selects and where it writes. Deltas need a reload when it changes.
  std::string selection;

  /// As it was written. It matches in any letter case.
  std::string name;
  std::string description;
  std::optional<std::chrono::seconds> every;
  /// After midnight, UTC.
  std::optional<std::chrono::seconds> starting;
  bool background = false;
  std::chrono::seconds timeout{180};
  std::string serverGroup{defaultServerGroup};

  std::string sourceType;
  /// Empty for all.
  std::vector<std::string> columns;
  std::vector<std::string> where;
  /// 0 is no limit, in both.
  std::uint64_t maxRecords = 0;
  std::uint64_t packageSize = 50000;

  std::string destinationType;
  std::vector<std::pair<std::string, std::string>> rename;

  /// What the destination calls a field of the source.
  [[nodiscard]] std::string renamed(const std::string& field) const;

  /// The key of one of this extraction's entries. All of them go when it is removed.
  [[nodiscard]] std::string key(std::string_view entry) const { return keyOf(name, entry); }
  static std::string keyOf(std::string_view name, std::string_view entry);

  /// The lock under which an extraction, its entries and its jobs change. It is taken after
  /// `catalogScope`, and before any queue's.
  [[nodiscard]] std::string scope() const { return scopeOf(name); }
  static std::string scopeOf(std::string_view name);
};

/// Reads the tables `[extraction]`, `[source]` and `[destination]`. Throws INVALID_DEFINITION.
Extraction readExtraction(const Section& document, const std::filesystem::path& folder);

std::optional<Extraction> findExtraction(Snapshot& snapshot, std::string_view name);
/// Throws NOT_FOUND.
Extraction loadExtraction(Snapshot& snapshot, std::string_view name);
Extraction loadExtraction(Store& store, std::string_view name);
/// In the order of their names.
std::vector<Extraction> loadExtractions(Snapshot& snapshot);

void saveExtraction(Transaction& transaction, const Extraction& extraction);
void eraseExtraction(Transaction& transaction, const Extraction& extraction);

}  // namespace deltagate::extract
