#pragma once

#include <initializer_list>
#include <variant>

#include "gateway/store/store.hpp"

namespace deltagate {

/// A transaction in the SQL that both engines speak. An engine supplies `run`, and overrides
/// what it can do in fewer round trips.
class SqlTransaction : public Transaction {
 public:
  std::optional<std::string> get(std::string_view key) override;
  std::vector<Entry> list(std::string_view prefix, std::size_t limit, std::string_view past,
                          Order order) override;
  Head head(QueueId queue, std::string_view key, std::span<const std::string_view> ids) override;
  void blocks(QueueId queue, std::uint64_t afterSeq, std::size_t limit,
              const std::function<void(const StoredBlock&)>& visit) override;
  void ids(QueueId queue, std::string_view after, std::size_t limit,
           const std::function<void(const StoredId&)>& visit) override;

  void put(std::string_view key, std::string_view value) override;
  void erase(std::string_view key) override;
  void eraseAll(std::string_view prefix) override;
  void append(QueueId queue, std::span<const StoredBlock> blocks) override;
  void eraseBlocks(QueueId queue, std::uint64_t throughSeq) override;
  void putIds(QueueId queue, std::span<const StoredId> ids) override;
  void eraseIds(QueueId queue, std::span<const std::string> ids) override;
  void eraseAllIds(QueueId queue) override;

 protected:
  /// A 64-bit integer, or bytes.
  using Value = std::variant<std::uint64_t, std::string_view>;
  using Row = std::span<const Value>;
  using RowVisitor = std::function<void(Row)>;

  /// `sql` is a literal, in which `$1`, `$2`... first appear in that order. A statement that
  /// gives no rows has no visitor.
  virtual void run(const char* sql, std::initializer_list<Value> values,
                   const RowVisitor& visit) = 0;

  /// A block's key: one integer, so that appending touches one page of one tree.
  static std::uint64_t position(QueueId queue, std::uint64_t seq) {
    return queue * (maxSeq + 1) + seq;
  }
};

}  // namespace deltagate
