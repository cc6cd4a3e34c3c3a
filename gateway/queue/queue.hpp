#pragma once

#include <memory>
#include <string>
#include <vector>

#include "datasource/datasource.hpp"
#include "gateway/store/store.hpp"

namespace deltagate {

/// An active DataSource and its history, as they stood when they were read.
struct Queue {
  QueueId id = 0;
  /// Version 1 comes first.
  std::vector<DataSource> versions;
  /// The first version, and the last `_seq`, after and before the latest breaking change.
  std::uint32_t floorVersion = 1;
  std::uint64_t floorSeq = 0;

  [[nodiscard]] const DataSource& source() const { return versions.back(); }
  [[nodiscard]] std::uint32_t version() const {
    return static_cast<std::uint32_t>(versions.size());
  }

  /// The lock under which a queue, its definition and its subscribers change.
  [[nodiscard]] std::string scope() const { return scopeOf(source().name); }
  static std::string scopeOf(std::string_view name);

  /// The key of one of this queue's entries, such as "subscriber/audit".
  [[nodiscard]] std::string key(std::string_view name) const;

  /// The queue's head, whose entry is the current version as text. Throws UNKNOWN_DATASOURCE if
  /// the queue has been removed.
  Head head(Snapshot& snapshot, std::span<const std::string_view> ids = {}) const;
};

using QueuePtr = std::shared_ptr<const Queue>;

/// The queue with exactly this name; null if there is none.
QueuePtr loadQueue(Snapshot& snapshot, std::string_view name);
std::vector<QueuePtr> loadQueues(Snapshot& snapshot);

/// `queue` itself, or its successor if `head` shows a newer version.
QueuePtr currentQueue(Snapshot& snapshot, const QueuePtr& queue, const Head& head);

void saveQueue(Transaction& transaction, const Queue& queue);
/// With its records, message IDs and subscribers.
void eraseQueue(Transaction& transaction, const Queue& queue);

/// A queue that the product keeps for itself has a colon in its name, which no definition can.
inline bool isInternal(const Queue& queue) {
  return queue.source().name.find(':') != std::string::npos;
}

}  // namespace deltagate
