#pragma once

#include <initializer_list>
#include <variant>

#include "gateway/store/store.hpp"

namespace deltagate {

/// The refusals that both engines give when they open a store.
[[noreturn]] void refuseMissingStore(std::string_view place);
void checkStoreFormat(std::string_view place, std::int64_t format);

/// A transaction in the SQL that both engines speak, which gives entries and IDs their checksums.
/// An engine supplies `run`, and overrides what it can do in fewer statements.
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
  std::vector<QueueId> queues() override;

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
  /// gives no rows has no visitor. Statements and their visitors run in order, but an engine may
  /// put them off until `settle`, so that several share a round trip.
  virtual void run(const char* sql, std::initializer_list<Value> values,
                   const RowVisitor& visit) = 0;
  virtual void settle() {}

  /// Runs what visits each of `ids` that is there: its place in `ids`, from 1, and its bytes.
  virtual void findIds(QueueId queue, std::span<const std::string_view> ids,
                       const RowVisitor& visit);
  /// `putIds`, once the checksums are added.
  virtual void writeIds(QueueId queue, std::span<const StoredId> ids);

  /// A block's key: one integer, so that appending touches one page of one tree.
  static std::uint64_t position(QueueId queue, std::uint64_t seq) {
    return queue * (maxSeq + 1) + seq;
  }

 private:
  void query(const char* sql, std::initializer_list<Value> values, const RowVisitor& visit);
  void findEntry(std::string_view key, std::optional<std::string>& value);
};

}  // namespace deltagate
