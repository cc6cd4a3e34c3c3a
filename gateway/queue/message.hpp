#pragma once

#include <exception>
#include <utility>

#include "gateway/queue/digest.hpp"
#include "gateway/queue/queue.hpp"

namespace deltagate {

/// What a sender is told. An empty message has 0 for both `_seq`s.
struct Receipt {
  std::uint64_t records = 0;
  std::uint64_t firstSeq = 0;
  std::uint64_t lastSeq = 0;
  bool duplicate = false;

  bool operator==(const Receipt&) const = default;
};

/// Checked records on their way into a queue, held compressed.
class Message {
 public:
  /// `sender` is the user's name; it is empty where nobody signed in.
  explicit Message(QueuePtr queue, std::string sender = {});

  /// The batch has the schema of the queue's current version. Throws TOO_LARGE.
  void add(const Batch& batch);

  /// Adds what `packBlock` made for the queue's current version. The message can then have no ID.
  void addPacked(std::string block);

  /// Takes the ID as it was sent; a blank one is none.
  void setId(std::string_view id);

  [[nodiscard]] const QueuePtr& queue() const { return queue_; }
  [[nodiscard]] const std::string& id() const { return id_; }
  [[nodiscard]] std::uint64_t records() const { return records_; }
  /// The memory that the records take.
  [[nodiscard]] std::size_t packedBytes() const { return packedBytes_; }

  /// Swaps the packed records for others. Whoever takes them out, so that a message can wait on
  /// disk, puts the same ones back before posting it.
  std::vector<std::string> exchangeBlocks(std::vector<std::string> blocks) {
    return std::exchange(blocks_, std::move(blocks));
  }

  /// The digest that these records would have had under another definition; nothing if they do
  /// not fit it.
  [[nodiscard]] std::optional<Digest::Value> digestAs(const Schema& schema) const;

 private:
  friend class Appender;

  QueuePtr queue_;
  std::string sender_;
  std::string id_;
  std::vector<std::string> blocks_;
  Digest digest_;
  std::uint64_t records_ = 0;
  std::size_t plainBytes_ = 0;
  std::size_t packedBytes_ = 0;
};

/// A message, and what became of it: a receipt, or its own refusal.
struct Delivery {
  Message* message = nullptr;
  Receipt receipt;
  std::exception_ptr refusal;
};

/// The rules of posting: gives messages for one queue their `_seq`s, in order, and settles their
/// IDs. The transaction holds the queue's scope, and receipts count once it has committed.
void appendMessages(Transaction& transaction, std::span<Delivery* const> deliveries);

/// The same for one message, with a refusal thrown.
Receipt appendMessage(Transaction& transaction, Message& message);

}  // namespace deltagate
