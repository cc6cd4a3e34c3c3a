#pragma once

#include <boost/json/fwd.hpp>

#include "gateway/queue/subscriber.hpp"

namespace deltagate {

struct QueueStatus {
  /// In its current version.
  QueuePtr queue;
  std::uint64_t lastSeq = 0;
  /// The records up to here are deleted, or lie before a breaking change.
  std::uint64_t unreadableSeq = 0;
  /// What the queue holds.
  std::uint64_t records = 0;
  std::uint64_t messages = 0;
  std::vector<Subscriber> subscribers;

  /// What every subscriber has confirmed. A queue with none has had nothing confirmed.
  [[nodiscard]] std::uint64_t confirmedSeq() const;
  [[nodiscard]] std::uint64_t unconfirmed() const { return lastSeq - confirmedSeq(); }
};

/// Takes the same time however much the queue holds.
QueueStatus readStatus(Snapshot& snapshot, const QueuePtr& queue);
QueueStatus readStatus(Store& store, const QueuePtr& queue);

boost::json::object toJson(const QueueStatus& status);

}  // namespace deltagate
