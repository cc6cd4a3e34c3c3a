#include "gateway/store/sql_transaction.hpp"

#include "datasource/error.hpp"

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

}  // namespace

std::optional<std::string> SqlTransaction::get(std::string_view key) {
  std::optional<std::string> value;
  run("SELECT value FROM entries WHERE key = $1", {key}, [&](Row row) { value = bytes(row[0]); });
  return value;
}

std::vector<Entry> SqlTransaction::list(std::string_view prefix, std::size_t limit,
                                        std::string_view past, Order order) {
  const bool ascending = order == Order::Ascending;
  const std::string from =
      ascending && !past.empty() ? std::string(past) + '\0' : std::string(prefix);
  const std::string to = !ascending && !past.empty() ? std::string(past) : beyond(prefix);
  std::vector<Entry> entries;
  run(ascending
          ? "SELECT key, value FROM entries WHERE key >= $1 AND key < $2 ORDER BY key LIMIT $3"
          : "SELECT key, value FROM entries WHERE key >= $1 AND key < $2"
            " ORDER BY key DESC LIMIT $3",
      {from, to, limit}, [&](Row row) {
        entries.push_back({std::string(bytes(row[0])), std::string(bytes(row[1]))});
      });
  return entries;
}

Head SqlTransaction::head(QueueId queue, std::string_view key,
                          std::span<const std::string_view> ids) {
  Head head{.entry = get(key), .ids = std::vector<std::optional<std::string>>(ids.size())};
  run("SELECT position, message FROM blocks WHERE position BETWEEN $1 AND $2"
      " ORDER BY position DESC LIMIT 1",
      {position(queue, 0), position(queue, maxSeq)}, [&](Row row) {
        head.lastSeq = integer(row[0]) & maxSeq;
        head.lastMessage = integer(row[1]);
      });
  for (std::size_t i = 0; i < ids.size(); ++i) {
    run("SELECT bytes FROM message_ids WHERE queue = $1 AND id = $2", {queue, ids[i]},
        [&](Row row) { head.ids[i] = bytes(row[0]); });
  }
  return head;
}

void SqlTransaction::blocks(QueueId queue, std::uint64_t afterSeq, std::size_t limit,
                            const std::function<void(const StoredBlock&)>& visit) {
  run("SELECT position, message, bytes FROM blocks WHERE position > $1 AND position <= $2"
      " ORDER BY position LIMIT $3",
      {position(queue, std::min(afterSeq, maxSeq)), position(queue, maxSeq), limit},
      [&](Row row) { visit({integer(row[0]) & maxSeq, integer(row[1]), bytes(row[2])}); });
}

void SqlTransaction::ids(QueueId queue, std::string_view after, std::size_t limit,
                         const std::function<void(const StoredId&)>& visit) {
  run("SELECT id, bytes FROM message_ids WHERE queue = $1 AND id > $2 ORDER BY id LIMIT $3",
      {queue, after, limit}, [&](Row row) { visit({bytes(row[0]), bytes(row[1])}); });
}

void SqlTransaction::put(std::string_view key, std::string_view value) {
  run("INSERT INTO entries (key, value) VALUES ($1, $2)"
      " ON CONFLICT (key) DO UPDATE SET value = excluded.value",
      {key, value}, {});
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
