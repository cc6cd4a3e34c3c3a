#pragma once

#include <deque>

#include "datasource/filter.hpp"
#include "gateway/queue/block.hpp"
#include "gateway/queue/status.hpp"

namespace deltagate {

struct Queues;

/// Reads a queue's records in order, as far as it reached when the reader was made, all in the
/// form of the definition of that moment. It holds a few MiB at most, and no transaction between
/// calls. Damage is thrown as STORE_DAMAGED, never served.
class QueueReader {
 public:
  /// Throws CONFLICT if the record after `afterSeq` can no longer be read.
  QueueReader(Store& store, const QueueStatus& status, std::uint64_t afterSeq);
  QueueReader(const QueueReader&) = delete;
  QueueReader& operator=(const QueueReader&) = delete;
  ~QueueReader() = default;

  bool next();

  [[nodiscard]] const DataSource& source() const { return queue_->source(); }
  [[nodiscard]] const Record& record() const { return records_.record(); }
  /// The `_seq` of the last record that was read, at first `afterSeq`.
  [[nodiscard]] std::uint64_t seq() const { return seq_; }
  [[nodiscard]] bool atMessageEnd() const { return header_.endsMessage && seq_ == block_.lastSeq; }
  /// Who sent the current record, and when. At a message's end, `checksum` is its stamp.
  [[nodiscard]] const BlockHeader& header() const { return header_; }

 private:
  struct Fetched {
    std::uint64_t lastSeq = 0;
    std::uint64_t message = 0;
    std::string bytes;
  };

  void fetch();
  void openBlock();

  Store& store_;
  QueuePtr queue_;
  std::uint64_t seq_;
  std::uint64_t endSeq_;
  std::size_t blocksAtOnce_ = 4;
  std::deque<Fetched> fetched_;
  Fetched block_;
  BlockHeader header_;
  Batch batch_;
  Batch stored_;
  BatchReader records_{batch_, 0};
};

/// The stamp of the message that ends at `seq`. It differs if the store was restored or made anew
/// and has another message there. Nothing if no message is known to end there.
std::optional<std::uint64_t> findStamp(Snapshot& snapshot, const Queue& queue, std::uint64_t seq);

/// The next records that pass a filter, read one by one.
class Package {
 public:
  /// For a subscriber of a service who names no size.
  static constexpr std::uint64_t usualSize = 1000;
  static constexpr std::chrono::seconds longestWait{300};

  /// What a subscriber has not confirmed: `size` records, and then the rest of that message.
  static Package fetch(Store& store, const QueuePtr& queue, std::string_view subscriber,
                       std::uint64_t size, SubscriberOwner owner = SubscriberOwner::User);

  /// `fetch` as a long poll: if all is confirmed, it first waits for a record, for `wait` or
  /// `longestWait`, whichever is less.
  static Package await(Queues& queues, const QueuePtr& queue, std::string_view subscriber,
                       std::uint64_t size, std::chrono::seconds wait);

  /// At most `limit` records after `afterSeq`, or from the oldest that can be read.
  static Package peek(Store& store, const QueuePtr& queue, std::uint64_t afterSeq,
                      std::uint64_t limit, std::span<const std::string> where);

  bool next();

  [[nodiscard]] const QueueReader& reader() const { return reader_; }
  [[nodiscard]] const DataSource& source() const { return reader_.source(); }
  [[nodiscard]] const Record& record() const { return reader_.record(); }
  [[nodiscard]] std::uint64_t afterSeq() const { return afterSeq_; }
  /// What to confirm once `next` has returned false. It covers the records that did not pass.
  [[nodiscard]] std::uint64_t lastSeq() const { return reader_.seq(); }

 private:
  enum class Cut : std::uint8_t { AtMessageEnd, Anywhere };

  Package(Store& store, const QueueStatus& status, std::uint64_t afterSeq,
          std::span<const std::string> where, std::uint64_t size, Cut cut);

  QueueReader reader_;
  Filter filter_;
  std::uint64_t afterSeq_;
  std::uint64_t wanted_;
  Cut cut_;
};

}  // namespace deltagate
