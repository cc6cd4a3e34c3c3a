#pragma once

#include "gateway/queue/queue.hpp"

namespace deltagate {

/// Who reads as a subscriber and moves it. The other may not.
enum class SubscriberOwner : std::uint8_t { User, Extraction };

struct Subscriber {
  std::string name;
  std::uint64_t confirmedSeq = 0;
  std::vector<std::string> where;
  SubscriberOwner owner = SubscriberOwner::User;
};

/// Where a new subscriber starts. `First` is record 1, and is refused once that is gone.
enum class Start : std::uint8_t { First, Oldest, Now };

/// Reads "oldest", "now" or nothing. Throws INVALID_REQUEST.
Start readStart(std::string_view text);

std::vector<Subscriber> loadSubscribers(Snapshot& snapshot, const Queue& queue);

/// Names match in any case. Throws NOT_FOUND, or CONFLICT if it has another owner.
Subscriber loadSubscriber(Snapshot& snapshot, const Queue& queue, std::string_view name,
                          SubscriberOwner owner);

/// Changes one subscriber of a queue within a transaction, in which it takes the queue's lock.
class Subscription {
 public:
  Subscription(Transaction& transaction, QueuePtr queue, std::string_view name,
               SubscriberOwner owner = SubscriberOwner::User);

  /// Subscribing again with the same filter changes nothing; with another, it is a CONFLICT.
  Subscriber subscribe(const std::vector<std::string>& where, Start start);
  void unsubscribe();

  /// Confirming what is confirmed changes nothing. With `from`, the position that the caller read
  /// from, it is a CONFLICT if someone else has moved the subscriber since.
  Subscriber confirm(std::uint64_t lastSeq, std::optional<std::uint64_t> from = std::nullopt);

  /// Makes `nextSeq` the next record. It never moves forward, which would skip records.
  Subscriber rewind(std::uint64_t nextSeq);

 private:
  [[nodiscard]] Subscriber load() const;
  Subscriber save(const Subscriber& subscriber);

  Transaction& transaction_;
  QueuePtr queue_;
  std::string name_;
  SubscriberOwner owner_;
};

/// Runs `change`, which takes a `Subscription&`, in a transaction of its own.
void changeSubscription(Store& store, const QueuePtr& queue, std::string_view name,
                        const std::function<void(Subscription&)>& change,
                        SubscriberOwner owner = SubscriberOwner::User);

}  // namespace deltagate
