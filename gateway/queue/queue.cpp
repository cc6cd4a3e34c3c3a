#include "gateway/queue/queue.hpp"

#include <fmt/core.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "datasource/json_forms.hpp"

namespace deltagate {
namespace {

namespace json = boost::json;

std::string definitionKey(std::string_view name) { return fmt::format("datasource/{}", name); }

QueuePtr parseQueue(const std::string& text) {
  const json::value stored = json::parse(text);
  auto queue = std::make_shared<Queue>();
  queue->id = stored.at("queue").to_number<QueueId>();
  queue->floorVersion = stored.at("floor_version").to_number<std::uint32_t>();
  queue->floorSeq = countAt(stored, "floor_seq");
  for (const json::value& version : stored.at("versions").as_array()) {
    queue->versions.push_back(dataSourceFromJson(version));
  }
  return queue;
}

[[noreturn]] void removed(const Queue& queue) {
  throw Error(ErrorName::UnknownDataSource,
              fmt::format("The DataSource {} has been removed.", queue.source().name));
}

}  // namespace

std::string Queue::scopeOf(std::string_view name) { return definitionKey(name); }

std::string Queue::key(std::string_view name) const { return fmt::format("queue/{}/{}", id, name); }

Head Queue::head(Snapshot& snapshot, std::span<const std::string_view> ids) const {
  Head head = snapshot.head(id, key("version"), ids);
  if (!head.entry) {
    removed(*this);
  }
  return head;
}

QueuePtr loadQueue(Snapshot& snapshot, std::string_view name) {
  const std::optional<std::string> text = snapshot.get(definitionKey(name));
  return text ? parseQueue(*text) : nullptr;
}

std::vector<QueuePtr> loadQueues(Snapshot& snapshot) {
  std::vector<QueuePtr> queues;
  for (const Entry& entry : snapshot.list(definitionKey(""))) {
    queues.push_back(parseQueue(entry.value));
  }
  return queues;
}

QueuePtr currentQueue(Snapshot& snapshot, const QueuePtr& queue, const Head& head) {
  if (head.entry == std::to_string(queue->version())) {
    return queue;
  }
  QueuePtr current = loadQueue(snapshot, queue->source().name);
  if (!current) {
    removed(*queue);
  }
  return current;
}

void saveQueue(Transaction& transaction, const Queue& queue) {
  json::array versions;
  for (const DataSource& version : queue.versions) {
    versions.push_back(toJson(version));
  }
  transaction.put(definitionKey(queue.source().name),
                  json::serialize(json::object{{"queue", queue.id},
                                               {"floor_version", queue.floorVersion},
                                               {"floor_seq", queue.floorSeq},
                                               {"versions", versions}}));
  transaction.put(queue.key("version"), std::to_string(queue.version()));
}

void eraseQueue(Transaction& transaction, const Queue& queue) {
  transaction.erase(definitionKey(queue.source().name));
  transaction.eraseAll(queue.key(""));
  transaction.eraseBlocks(queue.id, maxSeq);
  transaction.eraseAllIds(queue.id);
}

}  // namespace deltagate
