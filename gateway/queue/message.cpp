#include "gateway/queue/message.hpp"

#include <fmt/core.h>

#include <map>

#include "datasource/error.hpp"
#include "datasource/limits.hpp"
#include "datasource/text.hpp"
#include "gateway/queue/block.hpp"
#include "gateway/queue/message_id.hpp"

namespace deltagate {

Message::Message(QueuePtr queue, std::string sender)
    : queue_(std::move(queue)), sender_(std::move(sender)) {}

void Message::add(const Batch& batch) {
  if (batch.records() == 0) {
    return;
  }
  plainBytes_ += batch.bytes().size();
  if (plainBytes_ > limit::checkedMessageBytes) {
    throw Error(ErrorName::TooLarge,
                fmt::format("The records take over {} MiB once they are padded. Send them in "
                            "several messages.",
                            limit::checkedMessageBytes / mebibyte));
  }
  digest_.add(batch.bytes());
  addPacked(packBlock(batch, queue_->version(), sender_));
}

void Message::addPacked(std::string block) {
  records_ += countRecords(block);
  packedBytes_ += blocks_.emplace_back(std::move(block)).size();
}

void Message::setId(std::string_view id) { id_ = normaliseMessageId(id); }

std::optional<Digest::Value> Message::digestAs(const Schema& schema) const {
  if (schema == queue_->source().fields) {
    return digest_.value();
  }
  Digest digest;
  Batch batch;
  Batch converted;
  for (const std::string& packed : blocks_) {
    unpackBlock({.bytes = packed}, batch);
    converted.clear();
    if (!convert(batch, queue_->source().fields, schema, converted)) {
      return std::nullopt;
    }
    digest.add(converted.bytes());
  }
  return digest.value();
}

/// Gathers what a group of messages adds to their queue.
class Appender {
 public:
  Appender(Transaction& transaction, const QueuePtr& queue, std::span<const std::string_view> ids)
      : transaction_(transaction),
        head_(queue->head(transaction, ids)),
        queue_(currentQueue(transaction, queue, head_)) {
    for (std::size_t i = 0; i < ids.size(); ++i) {
      if (const std::optional<std::string>& bytes = head_.ids[i]) {
        known_.emplace(ids[i], KnownMessage::decode(*bytes));
      }
    }
  }

  /// Changes nothing if it throws.
  Receipt add(Message& message) {
    const std::string& name = queue_->source().name;
    if (message.id_.empty() && queue_->source().requireMessageId) {
      throw Error(ErrorName::MessageIdRequired,
                  fmt::format("{} takes only messages with an ID. Send one in MESSAGE_ID or in the "
                              "HTTP header Idempotency-Key. Nothing was posted.",
                              name));
    }
    if (const auto known = known_.find(message.id_); known != known_.end()) {
      return repeat(message, known->second);
    }
    if (message.queue_->version() < queue_->floorVersion) {
      throw Error(ErrorName::Busy, fmt::format("{} was changed while this message arrived. Nothing "
                                               "was posted; send it again.",
                                               name));
    }
    return place(message);
  }

  void write() {
    std::vector<std::string> encoded;
    encoded.reserve(known_.size());
    std::vector<StoredId> ids;
    ids.reserve(known_.size());
    for (const auto& [id, known] : known_) {
      ids.push_back({id, encoded.emplace_back(known.encode())});
    }
    transaction_.append(queue_->id, blocks_);
    transaction_.putIds(queue_->id, ids);
  }

 private:
  static Receipt receiptFor(const KnownMessage& known, bool duplicate) {
    const std::uint64_t lastSeq = known.records == 0 ? 0 : known.firstSeq + known.records - 1;
    return {known.records, known.firstSeq, lastSeq, duplicate};
  }

  Receipt repeat(const Message& message, KnownMessage& known) const {
    if (message.digestAs(queue_->versions.at(known.version - 1).fields) != known.digest) {
      throw Error(ErrorName::MessageIdReused,
                  fmt::format("The message ID {} was used for other records of {}. Give every "
                              "message an ID of its own. Nothing was posted.",
                              quote(message.id_), queue_->source().name));
    }
    // The first commit may be visible and yet not durable, if its writer died while syncing. This
    // change makes the second receipt wait for a sync as well.
    known.lastSeen = std::max(now_, known.lastSeen + Time::duration(1));
    return receiptFor(known, true);
  }

  Receipt place(Message& message) {
    const KnownMessage known{message.digest_.value(), message.records_ == 0 ? 0 : head_.lastSeq + 1,
                             message.records_, message.queue_->version(), now_};
    head_.lastMessage += message.blocks_.empty() ? 0U : 1U;
    for (std::string& packed : message.blocks_) {
      head_.lastSeq += countRecords(packed);
      const bool last = &packed == &message.blocks_.back();
      blocks_.push_back(sealBlock(packed, head_.lastSeq, head_.lastMessage, last, now_));
    }
    if (!message.id_.empty()) {
      known_.emplace(message.id_, known);
    }
    return receiptFor(known, false);
  }

  Transaction& transaction_;
  Head head_;
  QueuePtr queue_;
  Time now_ = now();
  std::map<std::string_view, KnownMessage> known_;
  std::vector<StoredBlock> blocks_;
};

void appendMessages(Transaction& transaction, std::span<Delivery* const> deliveries) {
  std::vector<std::string_view> ids;
  QueuePtr newest = deliveries.front()->message->queue();
  for (const Delivery* delivery : deliveries) {
    const Message& message = *delivery->message;
    if (!message.id().empty()) {
      ids.emplace_back(message.id());
    }
    if (message.queue()->version() > newest->version()) {
      newest = message.queue();
    }
  }
  Appender appender(transaction, newest, ids);
  for (Delivery* delivery : deliveries) {
    try {
      delivery->receipt = appender.add(*delivery->message);
    } catch (const Error&) {
      delivery->refusal = std::current_exception();
    }
  }
  appender.write();
}

Receipt appendMessage(Transaction& transaction, Message& message) {
  Delivery delivery{.message = &message};
  appendMessages(transaction, std::array{&delivery});
  if (delivery.refusal) {
    std::rethrow_exception(delivery.refusal);
  }
  return delivery.receipt;
}

}  // namespace deltagate
