#include "gateway/queue/status.hpp"

#include <algorithm>
#include <boost/json/value.hpp>

#include "datasource/json_forms.hpp"
#include "gateway/queue/retention.hpp"

namespace deltagate {

std::uint64_t QueueStatus::confirmedSeq() const {
  const auto slowest = std::ranges::min_element(subscribers, {}, &Subscriber::confirmedSeq);
  return slowest == subscribers.end() ? unreadableSeq : slowest->confirmedSeq;
}

QueueStatus readStatus(Snapshot& snapshot, const QueuePtr& queue) {
  const Head head = queue->head(snapshot);
  const QueuePtr current = currentQueue(snapshot, queue, head);
  const Deleted deleted = readDeleted(snapshot, *queue);
  return {.queue = current,
          .lastSeq = head.lastSeq,
          .unreadableSeq = std::max(deleted.seq, current->floorSeq),
          .records = head.lastSeq - deleted.seq,
          .messages = head.lastMessage - deleted.messages,
          .subscribers = loadSubscribers(snapshot, *queue)};
}

QueueStatus readStatus(Store& store, const QueuePtr& queue) {
  QueueStatus status;
  store.read([&](Snapshot& snapshot) { status = readStatus(snapshot, queue); });
  return status;
}

boost::json::object toJson(const QueueStatus& status) {
  boost::json::array subscribers;
  for (const Subscriber& subscriber : status.subscribers) {
    subscribers.push_back({{"name", subscriber.name},
                           {"confirmed_seq", subscriber.confirmedSeq},
                           {"lag", status.lastSeq - subscriber.confirmedSeq},
                           {"where", toJson(subscriber.where)}});
  }
  const DataSource& source = status.queue->source();
  return {{"name", source.name},
          {"delta_process", source.deltaProcess()},
          {"version", status.queue->version()},
          {"records", status.records},
          {"messages", status.messages},
          {"last_seq", status.lastSeq},
          {"subscribers", subscribers}};
}

}  // namespace deltagate
