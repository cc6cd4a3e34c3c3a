#include "gateway/queue/reader.hpp"

#include <fmt/core.h>

#include "datasource/error.hpp"
#include "datasource/limits.hpp"
#include "gateway/queue/queues.hpp"
#include "gateway/queue/retention.hpp"

namespace deltagate {
namespace {

[[noreturn]] void gone(const Queue& queue, std::uint64_t seq) {
  throw Error(ErrorName::Conflict,
              fmt::format("The record _seq {} of {} is deleted, or lies before a change of the "
                          "definition.",
                          seq, queue.source().name));
}

[[noreturn]] void missing(const Queue& queue, std::uint64_t seq) {
  throw Error(ErrorName::StoreDamaged,
              fmt::format("The record _seq {} of {} is missing from the store, or unreadable. "
                          "Restore the store from a backup.",
                          seq, queue.source().name));
}

}  // namespace

QueueReader::QueueReader(Store& store, const QueueStatus& status, std::uint64_t afterSeq)
    : store_(store), queue_(status.queue), seq_(afterSeq), endSeq_(status.lastSeq) {
  if (afterSeq < status.unreadableSeq) {
    gone(*queue_, afterSeq + 1);
  }
}

bool QueueReader::next() {
  if (seq_ >= endSeq_) {
    return false;
  }
  if (seq_ >= block_.lastSeq) {
    openBlock();
  }
  ++seq_;
  while (records_.next()) {  // goes round only where reading starts within a block
    if (record().seq == seq_) {
      return true;
    }
  }
  missing(*queue_, seq_);
}

void QueueReader::fetch() {
  constexpr std::size_t mostBlocksAtOnce = 1024;
  // More would leave the processor's cache, and what lies past a package's end is read in vain.
  constexpr std::size_t bytesAtOnce = 256 * kibibyte;
  std::size_t bytes = 0;
  store_.read([&](Snapshot& snapshot) {
    snapshot.blocks(queue_->id, seq_, blocksAtOnce_, [&](const StoredBlock& block) {
      fetched_.push_back({block.lastSeq, block.message, std::string(block.bytes)});
      bytes += block.bytes.size();
    });
    if (fetched_.empty()) {
      queue_->head(snapshot);  // says so if the queue was removed
      missing(*queue_, seq_ + 1);
    }
  });
  blocksAtOnce_ = std::clamp<std::size_t>(fetched_.size() * bytesAtOnce / (bytes + 1), 1,
                                          std::min(blocksAtOnce_ * 4, mostBlocksAtOnce));
}

void QueueReader::openBlock() {
  if (fetched_.empty()) {
    fetch();
  }
  block_ = std::move(fetched_.front());
  fetched_.pop_front();
  const StoredBlock block{block_.lastSeq, block_.message, block_.bytes};
  header_ = readBlockHeader(block);
  if (header_.records == 0) {
    gone(*queue_, seq_ + 1);
  }
  const std::uint64_t firstSeq = block.lastSeq - header_.records + 1;
  if (firstSeq > seq_ + 1 || header_.version > queue_->version()) {
    missing(*queue_, seq_ + 1);
  }
  if (header_.version == queue_->version()) {
    unpackBlock(block, batch_);
  } else {
    unpackBlock(block, stored_);
    batch_.clear();
    if (!convert(stored_, queue_->versions.at(header_.version - 1).fields, source().fields,
                 batch_)) {
      missing(*queue_, seq_ + 1);
    }
  }
  records_ = BatchReader(batch_, source().fields.size(), firstSeq);
}

std::optional<std::uint64_t> findStamp(Snapshot& snapshot, const Queue& queue, std::uint64_t seq) {
  if (const Deleted deleted = readDeleted(snapshot, queue); seq <= deleted.seq) {
    return seq == deleted.seq ? std::optional(deleted.stamp) : std::nullopt;
  }
  std::optional<std::uint64_t> stamp;
  snapshot.blocks(queue.id, seq - 1, 1, [&](const StoredBlock& block) {
    if (const BlockHeader header = readBlockHeader(block);
        block.lastSeq == seq && header.endsMessage) {
      stamp = header.checksum;
    }
  });
  return stamp;
}

Package::Package(Store& store, const QueueStatus& status, std::uint64_t afterSeq,
                 std::span<const std::string> where, std::uint64_t size, Cut cut)
    : reader_(store, status, afterSeq),
      filter_(reader_.source().fields, where),
      afterSeq_(afterSeq),
      wanted_(size),
      cut_(cut) {}

Package Package::fetch(Store& store, const QueuePtr& queue, std::string_view subscriber,
                       std::uint64_t size, SubscriberOwner owner) {
  QueueStatus status;
  Subscriber reading;
  store.read([&](Snapshot& snapshot) {
    status = readStatus(snapshot, queue);
    reading = loadSubscriber(snapshot, *queue, subscriber, owner);
  });
  return {store, status, reading.confirmedSeq, reading.where, size, Cut::AtMessageEnd};
}

Package Package::await(Queues& queues, const QueuePtr& queue, std::string_view subscriber,
                       std::uint64_t size, std::chrono::seconds wait) {
  if (wait.count() > 0) {
    std::uint64_t confirmedSeq = 0;
    queues.store.read([&](Snapshot& snapshot) {
      confirmedSeq =
          loadSubscriber(snapshot, *queue, subscriber, SubscriberOwner::User).confirmedSeq;
    });
    queues.poster.waitForRecords(*queue, confirmedSeq, std::min(wait, longestWait));
  }
  return fetch(queues.store, queue, subscriber, size);
}

Package Package::peek(Store& store, const QueuePtr& queue, std::uint64_t afterSeq,
                      std::uint64_t limit, std::span<const std::string> where) {
  const QueueStatus status = readStatus(store, queue);
  return {store, status, std::max(afterSeq, status.unreadableSeq), where, limit, Cut::Anywhere};
}

bool Package::next() {
  while ((wanted_ != 0 || (cut_ == Cut::AtMessageEnd && !reader_.atMessageEnd())) &&
         reader_.next()) {
    if (filter_.matches(reader_.record())) {
      wanted_ -= wanted_ == 0 ? 0 : 1;
      return true;
    }
  }
  return false;
}

}  // namespace deltagate
