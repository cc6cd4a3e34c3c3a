#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// A store keeps three kinds of opaque bytes: a queue's blocks, its message IDs, and entries for
// everything else. What they mean is settled above it, once. docs/store.md has the format.

namespace deltagate {

/// The format that this program writes, and the newest that it opens.
inline constexpr int storeFormat = 1;

using QueueId = std::uint32_t;
inline constexpr QueueId maxQueueId = (1U << 20U) - 1;
inline constexpr std::uint64_t maxSeq = (std::uint64_t{1} << 43U) - 1;

/// Consecutive records of one message.
struct StoredBlock {
  std::uint64_t lastSeq = 0;
  /// Counts the queue's messages from 1.
  std::uint64_t message = 0;
  std::string_view bytes;
};

struct StoredId {
  std::string_view id;
  std::string_view bytes;
};

/// All that posting must know, so that it costs one round trip.
struct Head {
  std::optional<std::string> entry;
  std::uint64_t lastSeq = 0;
  std::uint64_t lastMessage = 0;
  /// The bytes kept for each ID that was asked for, in that order.
  std::vector<std::optional<std::string>> ids;
};

struct Entry {
  std::string key;
  std::string value;
};

/// Reads one consistent state. Keys and IDs are any bytes, in the order of `memcmp`. What a
/// visitor is given lasts for that call, during which it must not use the snapshot. An entry or an
/// ID whose checksum is wrong throws STORE_DAMAGED; a block's own checksum is the caller's to test.
class Snapshot {
 public:
  virtual ~Snapshot() = default;

  virtual std::optional<std::string> get(std::string_view key) = 0;

  enum class Order : std::uint8_t { Ascending, Descending };

  /// Up to `limit` entries whose keys start with `prefix`. With `past`, which is a whole key, only
  /// those that follow it in that order.
  virtual std::vector<Entry> list(std::string_view prefix, std::size_t limit = INT32_MAX,
                                  std::string_view past = {}, Order order = Order::Ascending) = 0;

  /// The queue's last block, the entry `key`, and what is kept for `ids`.
  virtual Head head(QueueId queue, std::string_view key,
                    std::span<const std::string_view> ids = {}) = 0;

  /// Visits in order up to `limit` blocks whose `lastSeq` is greater than `afterSeq`.
  virtual void blocks(QueueId queue, std::uint64_t afterSeq, std::size_t limit,
                      const std::function<void(const StoredBlock&)>& visit) = 0;

  /// Visits in order up to `limit` IDs that follow `after`.
  virtual void ids(QueueId queue, std::string_view after, std::size_t limit,
                   const std::function<void(const StoredId&)>& visit) = 0;

  /// Every queue that has a block or an ID, in order.
  virtual std::vector<QueueId> queues() = 0;
};

/// Sees its own writes, and everything that was committed under the locks that it holds. Locks and
/// writes may be put off until the next read or the commit, which then throws their errors.
class Transaction : public Snapshot {
 public:
  /// Takes a further lock until the commit.
  virtual void lock(std::string_view scope) = 0;

  virtual void put(std::string_view key, std::string_view value) = 0;
  virtual void erase(std::string_view key) = 0;
  virtual void eraseAll(std::string_view prefix) = 0;

  virtual void append(QueueId queue, std::span<const StoredBlock> blocks) = 0;
  virtual void eraseBlocks(QueueId queue, std::uint64_t throughSeq) = 0;

  /// Adds IDs, or replaces what is kept for them. No ID is in `ids` twice.
  virtual void putIds(QueueId queue, std::span<const StoredId> ids) = 0;
  virtual void eraseIds(QueueId queue, std::span<const std::string> ids) = 0;
  virtual void eraseAllIds(QueueId queue) = 0;
};

/// Safe across threads and processes. A failure is STORE_UNAVAILABLE, BUSY or STORE_DAMAGED, and
/// the next call tries afresh.
class Store {
 public:
  virtual ~Store() = default;

  virtual void read(const std::function<void(Snapshot&)>& work) = 0;

  /// Runs `work` once, under the lock that `scope` names, and commits unless it throws. On return
  /// its writes survive a power cut. After a failure of the store they may or may not have been
  /// made, but never in part. `work` must not call `write`, nor wait for anything else: a
  /// transaction that is silent for 10 seconds while another needs its lock may be ended.
  virtual void write(std::string_view scope, const std::function<void(Transaction&)>& work) = 0;

  /// Whether every scope is the same lock, so that all queues may as well share a commit.
  [[nodiscard]] virtual bool hasOneLock() const = 0;

  /// What the engine finds wrong with its own structures.
  virtual std::vector<std::string> checkIntegrity() = 0;

  /// `read` for a single entry.
  std::optional<std::string> get(std::string_view key);
};

enum class IfMissing : std::uint8_t { Create, Refuse };

/// A SQLite store that holds this entry has been moved to the place that it names. Every
/// transaction on it fails, also in processes that opened it before, unless they chose `Open`.
inline constexpr std::string_view movedKey = "store/moved_to";
enum class IfMoved : std::uint8_t { Refuse, Open };

/// Opens the store that `--store` names. One that is newer than this program, or is not a store at
/// all, is refused and left as it is.
std::unique_ptr<Store> openStore(const std::string& location, IfMissing ifMissing,
                                 IfMoved ifMoved = IfMoved::Refuse);

/// A store's location with no password in it.
std::string describeStore(const std::string& location);

}  // namespace deltagate
