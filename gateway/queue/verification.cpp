#include "gateway/queue/verification.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "datasource/error.hpp"
#include "datasource/limits.hpp"
#include "datasource/text.hpp"
#include "gateway/queue/block.hpp"
#include "gateway/queue/message_id.hpp"
#include "gateway/queue/retention.hpp"
#include "gateway/queue/subscriber.hpp"
#include "gateway/store/scan.hpp"

namespace deltagate {
namespace {

/// Damage ends `check`, and is noted, so that the other checks go on.
template <class Check>
void attempt(Verification& result, std::string_view place, const Check& check) {
  try {
    check();
  } catch (const Error& error) {
    if (error.name() != ErrorName::StoreDamaged) {
      throw;
    }
    result.note(fmt::format("{}{}", place, error.what()));
  }
}

class QueueCheck {
 public:
  QueueCheck(Snapshot& snapshot, const Queue& queue, Verification& result)
      : snapshot_(snapshot), queue_(queue), result_(result), place_(queue.source().name + ": ") {}

  void run() {
    attempt(result_, place_, [&] { checkBlocks(); });
    attempt(result_, place_, [&] { checkIds(); });
    attempt(result_, place_, [&] { checkSubscribers(); });
  }

 private:
  void note(const std::string& finding) { result_.note(place_ + finding); }

  void checkBlocks() {
    const Deleted deleted = readDeleted(snapshot_, queue_);
    seq_ = deleted.seq;
    message_ = deleted.messages;
    scanBlocks(snapshot_, queue_.id, [&](std::span<const StoredBlock> blocks) {
      for (const StoredBlock& block : blocks) {
        attempt(result_, place_, [&] { checkBlock(block); });
      }
    });
    if (ended_ == false) {
      note(fmt::format("The last message breaks off after _seq {}.", seq_));
    }
  }

  void checkBlock(const StoredBlock& block) {
    const std::uint64_t seq = std::exchange(seq_, block.lastSeq);
    const std::uint64_t message = std::exchange(message_, block.message);
    const std::optional<bool> ended = std::exchange(ended_, std::nullopt);
    const BlockHeader header = readBlockHeader(block);
    ended_ = header.endsMessage;
    const std::uint64_t follows = block.lastSeq - header.records;
    if (follows > seq) {
      note(fmt::format("The records from _seq {} to {} are missing.", seq + 1, follows));
    } else if (follows < seq || header.version > queue_.version() ||
               (ended && header.records != 0 && block.message != message + (*ended ? 1 : 0))) {
      note(fmt::format("The records up to _seq {} do not fit in their place.", block.lastSeq));
    } else {
      unpackBlock(block, batch_);
      result_.records += header.records;
    }
  }

  void checkIds() {
    const std::uint64_t lastSeq = lastStoredSeq();
    scanIds(snapshot_, queue_.id, [&](std::span<const StoredId> ids) {
      result_.messageIds += ids.size();
      for (const StoredId& id : ids) {
        const KnownMessage known = KnownMessage::decode(id.bytes);
        if (known.firstSeq + known.records > lastSeq + 1 || known.version > queue_.version()) {
          note(fmt::format("The records of the message ID {} are missing.", quote(id.id)));
        }
      }
    });
  }

  void checkSubscribers() {
    const std::uint64_t lastSeq = lastStoredSeq();
    for (const Subscriber& subscriber : loadSubscribers(snapshot_, queue_)) {
      if (subscriber.confirmedSeq > lastSeq) {
        note(fmt::format("The subscriber {} has confirmed _seq {}, but the queue ends at {}.",
                         subscriber.name, subscriber.confirmedSeq, lastSeq));
      }
    }
    if (snapshot_.get(queue_.key("version")) != std::to_string(queue_.version())) {
      note("The entry with the definition's version is missing, or wrong.");
    }
  }

  std::uint64_t lastStoredSeq() { return snapshot_.head(queue_.id, {}).lastSeq; }

  Snapshot& snapshot_;
  const Queue& queue_;
  Verification& result_;
  std::string place_;
  Batch batch_;
  /// Of the block before. Whether it ended its message is unknown if it was damaged.
  std::uint64_t seq_ = 0;
  std::uint64_t message_ = 0;
  std::optional<bool> ended_ = true;
};

}  // namespace

void Verification::note(std::string finding) {
  if (std::ranges::find(findings, finding) == findings.end() && ++faults <= limit::listedProblems) {
    findings.push_back(std::move(finding));
  }
}

Verification verifyContent(Snapshot& snapshot) {
  Verification result;
  attempt(result, "", [&] {
    scanEntries(snapshot, [&](std::span<const Entry> some) { result.entries += some.size(); });
  });
  attempt(result, "", [&] {
    std::vector<QueueId> undefined = snapshot.queues();
    for (const QueuePtr& queue : loadQueues(snapshot)) {
      ++result.queues;
      std::erase(undefined, queue->id);
      QueueCheck(snapshot, *queue, result).run();
    }
    for (const QueueId id : undefined) {
      result.note(fmt::format("The definition of the queue with the number {} is missing.", id));
    }
  });
  return result;
}

Verification verifyStore(Store& store) {
  Verification result;
  attempt(result, "",
          [&] { store.read([&](Snapshot& snapshot) { result = verifyContent(snapshot); }); });
  attempt(result, "", [&] {
    for (std::string& finding : store.checkIntegrity()) {
      result.note(std::move(finding));
    }
  });
  return result;
}

}  // namespace deltagate
