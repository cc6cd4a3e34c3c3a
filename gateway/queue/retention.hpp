#pragma once

#include <stop_token>

#include "gateway/queue/clock.hpp"
#include "gateway/queue/queue.hpp"

namespace deltagate {

/// The front of a queue that retention has deleted. It ends where a message ends.
struct Deleted {
  std::uint64_t seq = 0;
  std::uint64_t messages = 0;
  /// The stamp that `QueueReader` gave for the last of those messages.
  std::uint64_t stamp = 0;
};

Deleted readDeleted(Snapshot& snapshot, const Queue& queue);

/// Notes since when all subscribers have confirmed what. Called after any of them has changed.
void noteConfirmations(Transaction& transaction, const Queue& queue, Time time);

/// Deletes the messages that every subscriber confirmed `retention` or longer before `time`, in
/// transactions that are short enough not to hold up senders.
void deleteExpiredRecords(Store& store, const QueuePtr& queue, Time time,
                          const std::stop_token& stop = {});

/// Looks at the next `count` of the queue's message IDs, going round and round, and forgets those
/// that were last seen over 90 days before `time`. So IDs need no index by age. Returns how many.
std::size_t forgetExpiredIds(Store& store, const Queue& queue, Time time, std::size_t count);

}  // namespace deltagate
