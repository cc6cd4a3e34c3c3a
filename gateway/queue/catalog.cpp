#include "gateway/queue/catalog.hpp"

#include <fmt/core.h>

#include "datasource/error.hpp"
#include "datasource/filter.hpp"
#include "datasource/text.hpp"
#include "gateway/queue/status.hpp"

namespace deltagate {
namespace {

constexpr std::string_view xmlPrefix = "6A";

[[noreturn]] void unknown(std::string_view name) {
  throw Error(ErrorName::UnknownDataSource,
              fmt::format("No DataSource {} is active. `deltagate list` shows those that are.",
                          quote(name)));
}

QueuePtr loadByEitherName(Snapshot& snapshot, std::string_view name) {
  QueuePtr queue = loadQueue(snapshot, name);
  if (!queue && name.starts_with(xmlPrefix)) {
    queue = loadQueue(snapshot, name.substr(xmlPrefix.size()));
  }
  return queue && !isInternal(*queue) ? queue : nullptr;
}

Queue newQueue(Transaction& transaction, const DataSource& source) {
  for (const std::string& name : {source.name, source.xmlDataSource()}) {
    if (const QueuePtr other = loadByEitherName(transaction, name)) {
      throw Error(ErrorName::Conflict,
                  fmt::format("{} would stand for both {} and {}. Choose another name.", name,
                              source.name, other->source().name));
    }
  }
  // An ID is never used again, so a request in flight cannot post into a successor.
  constexpr std::string_view counter = "counter/queue";
  const auto id = static_cast<QueueId>(std::stoul(transaction.get(counter).value_or("0")) + 1);
  if (id > maxQueueId) {
    throw Error(ErrorName::TooLarge, "This store has used up its numbers for DataSources.");
  }
  transaction.put(counter, std::to_string(id));
  return {.id = id};
}

void checkFilters(const QueueStatus& status, const DataSource& source) {
  for (const Subscriber& subscriber : status.subscribers) {
    try {
      const Filter filter(source.fields, subscriber.where);
    } catch (const Error& error) {
      throw Error(ErrorName::Conflict,
                  fmt::format("The filter of the subscriber {} would no longer work. {}",
                              subscriber.name, error.what()));
    }
  }
}

Queue changedQueue(Transaction& transaction, const QueuePtr& before, const DataSource& source) {
  Queue queue = *before;
  const QueueStatus status = readStatus(transaction, before);
  checkFilters(status, source);
  if (const auto change = findBreakingChange(before->source(), source)) {
    if (status.unconfirmed() != 0) {
      throw Error(ErrorName::Conflict,
                  fmt::format("{} cannot change while {} of its records are unconfirmed, since {}. "
                              "Let every subscriber pull them first, or use a new name.",
                              source.name, status.unconfirmed(), *change));
    }
    queue.floorVersion = queue.version() + 1;
    queue.floorSeq = status.lastSeq;
  }
  return queue;
}

}  // namespace

Activation activateWithin(Transaction& transaction, const DataSource& source) {
  transaction.lock(Queue::scopeOf(source.name));
  const QueuePtr before = loadQueue(transaction, source.name);
  if (before && before->source() == source) {
    return {Activation::Outcome::Unchanged, before};
  }
  Queue queue = before ? changedQueue(transaction, before, source) : newQueue(transaction, source);
  queue.versions.push_back(source);
  saveQueue(transaction, queue);
  return {before ? Activation::Outcome::Changed : Activation::Outcome::Created,
          std::make_shared<Queue>(std::move(queue))};
}

QueuePtr Catalog::find(std::string_view name) {
  const std::string upper = upperCase(name);
  return found_.get(upper, [&](QueuePtr queue) {
    store_.read([&](Snapshot& snapshot) {
      if (!queue || snapshot.get(queue->key("version")) != std::to_string(queue->version())) {
        queue = loadByEitherName(snapshot, upper);
      }
      if (!queue) {
        unknown(name);
      }
    });
    return queue;
  });
}

std::vector<QueuePtr> Catalog::list() {
  std::vector<QueuePtr> queues;
  store_.read([&](Snapshot& snapshot) { queues = loadQueues(snapshot); });
  std::erase_if(queues, [](const QueuePtr& queue) { return isInternal(*queue); });
  return queues;
}

Activation Catalog::activate(const DataSource& source) {
  Activation activation;
  store_.write(catalogScope,
               [&](Transaction& transaction) { activation = activateWithin(transaction, source); });
  waitUntilSeenEverywhere();
  return activation;
}

void Catalog::remove(std::string_view name, IfUnconfirmed ifUnconfirmed) {
  const QueuePtr queue = find(name);
  store_.write(catalogScope, [&](Transaction& transaction) {
    transaction.lock(queue->scope());
    const QueueStatus status = readStatus(transaction, queue);
    for (const Subscriber& subscriber : status.subscribers) {
      if (subscriber.owner == SubscriberOwner::Extraction) {
        throw Error(ErrorName::Conflict, fmt::format("The extraction {} reads {}. Remove it first.",
                                                     subscriber.name, queue->source().name));
      }
    }
    if (status.unconfirmed() != 0 && ifUnconfirmed == IfUnconfirmed::Refuse) {
      throw Error(ErrorName::Conflict,
                  fmt::format("{} holds {} unconfirmed records. Pull them first, or drop them with "
                              "--force.",
                              queue->source().name, status.unconfirmed()));
    }
    eraseQueue(transaction, *queue);
  });
  waitUntilSeenEverywhere();
}

}  // namespace deltagate
