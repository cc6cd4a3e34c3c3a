#include "gateway/queue/subscriber.hpp"

#include <fmt/core.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "datasource/filter.hpp"
#include "datasource/json_forms.hpp"
#include "datasource/limits.hpp"
#include "datasource/text.hpp"
#include "gateway/queue/retention.hpp"
#include "gateway/queue/status.hpp"

namespace deltagate {
namespace {

namespace json = boost::json;

std::string keyOf(const Queue& queue, std::string_view name) {
  return queue.key("subscriber/" + lowerCase(name));
}

Subscriber parseSubscriber(const std::string& text) {
  const json::value stored = json::parse(text);
  return {textAt(stored, "name"), countAt(stored, "confirmed_seq"),
          textsFromJson(stored.at("where")),
          stored.at("extraction").as_bool() ? SubscriberOwner::Extraction : SubscriberOwner::User};
}

void checkName(std::string_view name) {
  if (!isName(name, "_-.")) {
    throw Error(ErrorName::InvalidRequest,
                fmt::format("{} is not a subscriber's name, which has up to {} letters, digits "
                            "and signs out of _-.",
                            quote(name), limit::nameCharacters));
  }
}

}  // namespace

Start readStart(std::string_view text) {
  if (equalIgnoringCase(text, "oldest")) {
    return Start::Oldest;
  }
  if (equalIgnoringCase(text, "now")) {
    return Start::Now;
  }
  if (!text.empty()) {
    throw Error(ErrorName::InvalidRequest,
                fmt::format("The start {} is neither oldest nor now.", quote(text)));
  }
  return Start::First;
}

std::vector<Subscriber> loadSubscribers(Snapshot& snapshot, const Queue& queue) {
  std::vector<Subscriber> subscribers;
  for (const Entry& entry : snapshot.list(keyOf(queue, ""))) {
    subscribers.push_back(parseSubscriber(entry.value));
  }
  return subscribers;
}

Subscriber loadSubscriber(Snapshot& snapshot, const Queue& queue, std::string_view name,
                          SubscriberOwner owner) {
  const std::string& source = queue.source().name;
  const std::optional<std::string> text = snapshot.get(keyOf(queue, name));
  if (!text) {
    throw Error(ErrorName::NotFound,
                fmt::format("{} has no subscriber {}. Subscribe first.", source, quote(name)));
  }
  Subscriber subscriber = parseSubscriber(*text);
  if (subscriber.owner != owner) {
    throw Error(
        ErrorName::Conflict,
        fmt::format("The subscriber {} of {} {}. Use another name.", subscriber.name, source,
                    owner == SubscriberOwner::User ? "belongs to the extraction of that name"
                                                   : "exists already"));
  }
  return subscriber;
}

Subscription::Subscription(Transaction& transaction, QueuePtr queue, std::string_view name,
                           SubscriberOwner owner)
    : transaction_(transaction), queue_(std::move(queue)), name_(name), owner_(owner) {
  transaction.lock(queue_->scope());
}

Subscriber Subscription::subscribe(const std::vector<std::string>& where, Start start) {
  checkName(name_);
  const QueueStatus status = readStatus(transaction_, queue_);
  const DataSource& source = status.queue->source();
  const Filter checked(source.fields, where);
  if (transaction_.get(keyOf(*queue_, name_))) {
    Subscriber existing = load();
    if (existing.where != where) {
      throw Error(ErrorName::Conflict,
                  fmt::format("{} subscribes to {} with another filter. Unsubscribe it first, or "
                              "use another name.",
                              name_, source.name));
    }
    return existing;
  }
  if (start == Start::First && status.unreadableSeq != 0) {
    throw Error(ErrorName::Conflict,
                fmt::format("The records of {} up to _seq {} are gone, so totals over the rest "
                            "would be short. Choose a start: oldest or now (--start).",
                            source.name, status.unreadableSeq));
  }
  return save({name_, start == Start::Now ? status.lastSeq : status.unreadableSeq, where, owner_});
}

void Subscription::unsubscribe() {
  transaction_.erase(keyOf(*queue_, load().name));
  noteConfirmations(transaction_, *queue_, now());
}

Subscriber Subscription::confirm(std::uint64_t lastSeq, std::optional<std::uint64_t> from) {
  Subscriber subscriber = load();
  if (from && *from != subscriber.confirmedSeq) {
    throw Error(ErrorName::Conflict,
                fmt::format("Someone else moved the subscriber {} from _seq {} to {} while it was "
                            "reading. A subscriber has one reader at a time.",
                            name_, *from, subscriber.confirmedSeq));
  }
  if (const std::uint64_t end = queue_->head(transaction_).lastSeq; lastSeq > end) {
    throw Error(ErrorName::InvalidRequest,
                fmt::format("{} ends at _seq {}, so {} cannot be confirmed.", queue_->source().name,
                            end, lastSeq));
  }
  subscriber.confirmedSeq = std::max(subscriber.confirmedSeq, lastSeq);
  return save(subscriber);
}

Subscriber Subscription::rewind(std::uint64_t nextSeq) {
  Subscriber subscriber = load();
  const std::uint64_t oldest = readStatus(transaction_, queue_).unreadableSeq + 1;
  if (nextSeq < oldest) {
    throw Error(ErrorName::Conflict,
                fmt::format("{} can be read from _seq {} on. Earlier records are deleted, or lie "
                            "before a change of the definition.",
                            queue_->source().name, oldest));
  }
  if (nextSeq > subscriber.confirmedSeq + 1) {
    throw Error(ErrorName::Conflict,
                fmt::format("The next record of {} is _seq {}. Moving on to {} would skip records.",
                            name_, subscriber.confirmedSeq + 1, nextSeq));
  }
  subscriber.confirmedSeq = nextSeq - 1;
  return save(subscriber);
}

Subscriber Subscription::load() const {
  return loadSubscriber(transaction_, *queue_, name_, owner_);
}

Subscriber Subscription::save(const Subscriber& subscriber) {
  transaction_.put(
      keyOf(*queue_, name_),
      json::serialize(json::object{{"name", subscriber.name},
                                   {"confirmed_seq", subscriber.confirmedSeq},
                                   {"where", toJson(subscriber.where)},
                                   {"extraction", owner_ == SubscriberOwner::Extraction}}));
  noteConfirmations(transaction_, *queue_, now());
  return subscriber;
}

void changeSubscription(Store& store, const QueuePtr& queue, std::string_view name,
                        const std::function<void(Subscription&)>& change, SubscriberOwner owner) {
  store.write(queue->scope(), [&](Transaction& transaction) {
    Subscription subscription(transaction, queue, name, owner);
    change(subscription);
  });
}

}  // namespace deltagate
