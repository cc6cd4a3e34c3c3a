#include "gateway/queue/retention.hpp"

#include <algorithm>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "datasource/json_forms.hpp"
#include "datasource/limits.hpp"
#include "gateway/queue/block.hpp"
#include "gateway/queue/message_id.hpp"
#include "gateway/queue/subscriber.hpp"

namespace deltagate {
namespace {

namespace json = boost::json;

/// Every subscriber has had the records up to `seq` confirmed since `time`, if not longer.
struct Mark {
  std::uint64_t seq = 0;
  Time time;
};

struct Ledger {
  Deleted deleted;
  std::vector<Mark> marks;  // rising in both `seq` and `time`
};

Ledger loadLedger(Snapshot& snapshot, const Queue& queue) {
  Ledger ledger;
  if (const std::optional<std::string> text = snapshot.get(queue.key("retention"))) {
    const json::value stored = json::parse(*text);
    ledger.deleted = {countAt(stored, "deleted_seq"), countAt(stored, "deleted_messages"),
                      countAt(stored, "deleted_stamp")};
    for (const json::value& mark : stored.at("marks").as_array()) {
      ledger.marks.push_back({countAt(mark, "seq"), fromMicroseconds(countAt(mark, "time"))});
    }
  }
  return ledger;
}

void saveLedger(Transaction& transaction, const Queue& queue, const Ledger& ledger) {
  json::array marks;
  for (const Mark& mark : ledger.marks) {
    if (mark.seq > ledger.deleted.seq) {
      marks.push_back({{"seq", mark.seq}, {"time", toMicroseconds(mark.time)}});
    }
  }
  transaction.put(queue.key("retention"),
                  json::serialize(json::object{{"deleted_seq", ledger.deleted.seq},
                                               {"deleted_messages", ledger.deleted.messages},
                                               {"deleted_stamp", ledger.deleted.stamp},
                                               {"marks", marks}}));
}

std::uint64_t expiredSeq(const Ledger& ledger, const Queue& queue, Time time) {
  std::uint64_t seq = 0;
  for (const Mark& mark : ledger.marks) {
    seq = mark.time + queue.source().retention <= time ? mark.seq : seq;
  }
  return seq;
}

/// The end of a message at or before `throughSeq`, at most a few MiB past what is deleted.
Deleted findNextCut(Snapshot& snapshot, const Queue& queue, const Deleted& deleted,
                    std::uint64_t throughSeq) {
  constexpr std::size_t blocksAtOnce = 64;
  constexpr std::size_t enoughBytes = 4 * mebibyte;
  Deleted cut = deleted;
  std::size_t bytes = 0;
  for (std::uint64_t seen = deleted.seq;
       seen < throughSeq && (bytes < enoughBytes || cut.seq == deleted.seq);) {
    snapshot.blocks(queue.id, std::exchange(seen, throughSeq), blocksAtOnce,
                    [&](const StoredBlock& block) {
                      seen = block.lastSeq;
                      bytes += block.bytes.size() + kibibyte / 4;
                      const BlockHeader header = readBlockHeader(block);
                      if (header.endsMessage && block.lastSeq <= throughSeq) {
                        cut = {block.lastSeq, block.message, header.checksum};
                      }
                    });
  }
  return cut;
}

/// False if there was nothing to delete.
bool deleteSome(Store& store, const QueuePtr& known, Time time) {
  Deleted cut;
  bool found = false;
  store.read([&](Snapshot& snapshot) {
    const Ledger ledger = loadLedger(snapshot, *known);
    cut = findNextCut(snapshot, *known, ledger.deleted, expiredSeq(ledger, *known, time));
    found = cut.seq > ledger.deleted.seq;
  });
  if (!found) {
    return false;
  }
  store.write(known->scope(), [&](Transaction& transaction) {
    const QueuePtr queue = currentQueue(transaction, known, known->head(transaction));
    Ledger ledger = loadLedger(transaction, *queue);
    found = cut.seq > ledger.deleted.seq && cut.seq <= expiredSeq(ledger, *queue, time);
    if (found) {
      // The marker keeps the queue's counts when nothing else is left of it.
      std::string marker = packBlock({}, queue->version(), {});
      transaction.eraseBlocks(queue->id, cut.seq);
      transaction.append(queue->id,
                         std::array{sealBlock(marker, cut.seq, cut.messages, true, time)});
      ledger.deleted = cut;
      saveLedger(transaction, *queue, ledger);
    }
  });
  return found;
}

}  // namespace

Deleted readDeleted(Snapshot& snapshot, const Queue& queue) {
  return loadLedger(snapshot, queue).deleted;
}

void noteConfirmations(Transaction& transaction, const Queue& queue, Time time) {
  constexpr int marksPerRetention = 32;
  const std::vector<Subscriber> subscribers = loadSubscribers(transaction, queue);
  const auto slowest = std::ranges::min_element(subscribers, {}, &Subscriber::confirmedSeq);
  const std::uint64_t confirmed = slowest == subscribers.end() ? 0 : slowest->confirmedSeq;

  Ledger ledger = loadLedger(transaction, queue);
  std::vector<Mark>& marks = ledger.marks;
  if (const auto reached = std::ranges::lower_bound(marks, confirmed, {}, &Mark::seq);
      reached != marks.end()) {
    reached->seq = confirmed;
    marks.erase(reached + 1, marks.end());
  } else {
    // Dropping a mark only puts off a deletion, so close ones and overdue ones are thinned out.
    const auto retention = Time::duration(queue.source().retention);
    const auto period = [&](Time at) {
      return at.time_since_epoch() / (retention / marksPerRetention + Time::duration(1));
    };
    if (!marks.empty() && period(marks.back().time) == period(time)) {
      marks.pop_back();
    }
    if (marks.size() > 1 && marks[1].time + retention <= time) {
      marks.erase(marks.begin());
    }
    marks.push_back({confirmed, time});
  }
  saveLedger(transaction, queue, ledger);
}

void deleteExpiredRecords(Store& store, const QueuePtr& queue, Time time,
                          const std::stop_token& stop) {
  while (!stop.stop_requested() && deleteSome(store, queue, time)) {
  }
}

std::size_t forgetExpiredIds(Store& store, const Queue& queue, Time time, std::size_t count) {
  std::vector<std::string> expired;
  store.write(queue.scope(), [&](Transaction& transaction) {
    const std::string key = queue.key("id_sweep");
    const std::string after = transaction.get(key).value_or("");
    std::string last;
    std::size_t seen = 0;
    transaction.ids(queue.id, after, count, [&](const StoredId& id) {
      last = ++seen == count ? id.id : "";
      if (KnownMessage::decode(id.bytes).lastSeen + limit::messageIdLifetime < time) {
        expired.emplace_back(id.id);
      }
    });
    transaction.eraseIds(queue.id, expired);
    if (last != after) {
      transaction.put(key, last);
    }
  });
  return expired.size();
}

}  // namespace deltagate
