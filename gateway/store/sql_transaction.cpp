#include "gateway/store/sql_transaction.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <boost/endian/arithmetic.hpp>
#include <set>
#include <utility>

#include "datasource/error.hpp"
#include "datasource/text.hpp"

namespace deltagate {
namespace {

template <class T>
T column(const std::variant<std::uint64_t, std::string_view>& value) {
  if (!std::holds_alternative<T>(value)) {
    throw Error(ErrorName::StoreDamaged, "The store holds a value of the wrong type.");
  }
  return std::get<T>(value);
}

constexpr auto integer = column<std::uint64_t>;
constexpr auto bytes = column<std::string_view>;

/// The first key that follows all keys with this prefix.
std::string beyond(std::string_view prefix) {
  std::string end(prefix.substr(0, prefix.find_last_not_of('\xFF') + 1));
  if (end.empty()) {
    return "\xFF";  // every key starts with a word
  }
  ++end.back();
  return end;
}

/// What a value is stored under. Its checksum covers that too, so it cannot pass for another's.
struct Label {
  std::string_view name;
  /// An ID's queue; nothing for an entry.
  std::optional<QueueId> queue;
};

std::string checksumOf(const Label& label, std::string_view value) {
  const XXH64_hash_t seed =
      XXH3_64bits_withSeed(label.name.data(), label.name.size(), label.queue.value_or(0));
  const boost::endian::little_uint32_t sum =
      static_cast<std::uint32_t>(XXH3_64bits_withSeed(value.data(), value.size(), seed));
  return {reinterpret_cast<const char*>(sum.data()), sizeof sum};
}

std::string seal(const Label& label, std::string_view value) {
  return std::string(value) + checksumOf(label, value);
}

std::string_view unseal(const Label& label, std::string_view stored) {
  const std::string_view value = stored.substr(0, stored.size() - sizeof(std::uint32_t));
  if (stored.substr(value.size()) != checksumOf(label, value)) {
    throw Error(ErrorName::StoreDamaged,
                fmt::format("The stored {} {} is damaged. Restore the store from a backup.",
                            label.queue ? "message ID" : "entry", quote(label.name)));
  }
  return value;
}

}  // namespace

void refuseMissingStore(std::string_view place) {
  throw Error(ErrorName::NotFound,
              fmt::format("There is no store at {}. `deltagate activate FILE` creates one; "
                          "--store or $DELTAGATE_STORE names another.",
                          place));
}

void checkStoreFormat(std::string_view place, std::int64_t format) {
  if (format > storeFormat) {
    throw Error(ErrorName::Failed,
                fmt::format("{} has store format {}, and this deltagate knows formats up to {}. It "
                            "was left as it is. Open it with a newer release.",
                            place, format, storeFormat));
  }
}

void SqlTransaction::query(const char* sql, std::initializer_list<Value> values,
                           const RowVisitor& visit) {
  run(sql, values, visit);
  settle();
}

void SqlTransaction::findEntry(std::string_view key, std::optional<std::string>& value) {
  run("SELECT value FROM entries WHERE key = $1", {key},
      [key, &value](Row row) { value = unseal({key}, bytes(row[0])); });
}

std::optional<std::string> SqlTransaction::get(std::string_view key) {
  std::optional<std::string> value;
  findEntry(key, value);
  settle();
  return value;
}

std::vector<Entry> SqlTransaction::list(std::string_view prefix, std::size_t limit,
                                        std::string_view past, Order order) {
  const bool ascending = order == Order::Ascending;
  const std::string from =
      ascending && !past.empty() ? std::string(past) + '\0' : std::string(prefix);
  const std::string to = !ascending && !past.empty() ? std::string(past) : beyond(prefix);
  std::vector<Entry> entries;
  query(ascending
            ? "SELECT key, value FROM entries WHERE key >= $1 AND key < $2 ORDER BY key LIMIT $3"
            : "SELECT key, value FROM entries WHERE key >= $1 AND key < $2"
              " ORDER BY key DESC LIMIT $3",
        {from, to, limit}, [&](Row row) {
          const std::string_view key = bytes(row[0]);
          entries.push_back({std::string(key), std::string(unseal({key}, bytes(row[1])))});
        });
  return entries;
}

Head SqlTransaction::head(QueueId queue, std::string_view key,
                          std::span<const std::string_view> ids) {
  Head head{.ids = std::vector<std::optional<std::string>>(ids.size())};
  findEntry(key, head.entry);
  if (!ids.empty()) {
    findIds(queue, ids, [&](Row row) {
      const std::size_t index = integer(row[0]) - 1;
      head.ids[index] = unseal({ids[index], queue}, bytes(row[1]));
    });
  }
  query(
      "SELECT position, message FROM blocks WHERE position BETWEEN $1 AND $2"
      " ORDER BY position DESC LIMIT 1",
      {position(queue, 0), position(queue, maxSeq)}, [&](Row row) {
        head.lastSeq = integer(row[0]) & maxSeq;
        head.lastMessage = integer(row[1]);
      });
  return head;
}

void SqlTransaction::findIds(QueueId queue, std::span<const std::string_view> ids,
                             const RowVisitor& visit) {
  for (std::uint64_t place = 1; const std::string_view id : ids) {
    run("SELECT $1, bytes FROM message_ids WHERE queue = $2 AND id = $3", {place++, queue, id},
        visit);
  }
}

void SqlTransaction::blocks(QueueId queue, std::uint64_t afterSeq, std::size_t limit,
                            const std::function<void(const StoredBlock&)>& visit) {
  query(
      "SELECT position, message, bytes FROM blocks WHERE position > $1 AND position <= $2"
      " ORDER BY position LIMIT $3",
      {position(queue, std::min(afterSeq, maxSeq)), position(queue, maxSeq), limit},
      [&](Row row) { visit({integer(row[0]) & maxSeq, integer(row[1]), bytes(row[2])}); });
}

void SqlTransaction::ids(QueueId queue, std::string_view after, std::size_t limit,
                         const std::function<void(const StoredId&)>& visit) {
  query("SELECT id, bytes FROM message_ids WHERE queue = $1 AND id > $2 ORDER BY id LIMIT $3",
        {queue, after, limit}, [&](Row row) {
          const std::string_view id = bytes(row[0]);
          visit({id, unseal({id, queue}, bytes(row[1]))});
        });
}

std::vector<QueueId> SqlTransaction::queues() {
  std::set<QueueId> found;
  // Leaps from each queue to the next, where DISTINCT would read every row.
  const auto leap = [&](const char* sql, std::uint64_t perQueue) {
    for (std::uint64_t next = 0; next <= maxQueueId;) {
      query(sql, {std::exchange(next, maxQueueId + 1) * perQueue}, [&](Row row) {
        next = integer(row[0]) / perQueue;
        found.insert(static_cast<QueueId>(next++));
      });
    }
  };
  leap("SELECT position FROM blocks WHERE position >= $1 ORDER BY position LIMIT 1",
       position(1, 0));
  leap("SELECT queue FROM message_ids WHERE queue >= $1 ORDER BY queue LIMIT 1", 1);
  return {found.begin(), found.end()};
}

void SqlTransaction::put(std::string_view key, std::string_view value) {
  run("INSERT INTO entries (key, value) VALUES ($1, $2)"
      " ON CONFLICT (key) DO UPDATE SET value = excluded.value",
      {key, seal({key}, value)}, {});
}

void SqlTransaction::erase(std::string_view key) {
  run("DELETE FROM entries WHERE key = $1", {key}, {});
}

void SqlTransaction::eraseAll(std::string_view prefix) {
  run("DELETE FROM entries WHERE key >= $1 AND key < $2", {prefix, beyond(prefix)}, {});
}

void SqlTransaction::append(QueueId queue, std::span<const StoredBlock> blocks) {
  for (const StoredBlock& block : blocks) {
    run("INSERT INTO blocks (position, message, bytes) VALUES ($1, $2, $3)",
        {position(queue, block.lastSeq), block.message, block.bytes}, {});
  }
}

void SqlTransaction::eraseBlocks(QueueId queue, std::uint64_t throughSeq) {
  run("DELETE FROM blocks WHERE position BETWEEN $1 AND $2",
      {position(queue, 0), position(queue, throughSeq)}, {});
}

void SqlTransaction::putIds(QueueId queue, std::span<const StoredId> ids) {
  std::vector<std::string> values;
  values.reserve(ids.size());  // so that none moves
  std::vector<StoredId> sealed(ids.begin(), ids.end());
  for (StoredId& id : sealed) {
    id.bytes = values.emplace_back(seal({id.id, queue}, id.bytes));
  }
  writeIds(queue, sealed);
}

void SqlTransaction::writeIds(QueueId queue, std::span<const StoredId> ids) {
  for (const StoredId& id : ids) {
    run("INSERT INTO message_ids (queue, id, bytes) VALUES ($1, $2, $3)"
        " ON CONFLICT (queue, id) DO UPDATE SET bytes = excluded.bytes",
        {queue, id.id, id.bytes}, {});
  }
}

void SqlTransaction::eraseIds(QueueId queue, std::span<const std::string> ids) {
  for (const std::string& id : ids) {
    run("DELETE FROM message_ids WHERE queue = $1 AND id = $2", {queue, id}, {});
  }
}

void SqlTransaction::eraseAllIds(QueueId queue) {
  run("DELETE FROM message_ids WHERE queue = $1", {queue}, {});
}

}  // namespace deltagate
