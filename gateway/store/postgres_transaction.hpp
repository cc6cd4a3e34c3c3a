#pragma once

#include <exception>
#include <unordered_map>

#include "gateway/store/postgres.hpp"
#include "gateway/store/sql_transaction.hpp"

namespace deltagate {

/// Runs one transaction after another on a connection to the store. Statements wait in libpq's
/// pipeline until an answer is needed, so posting takes two round trips: one that begins, locks
/// and reads the head, and one that writes and commits.
class PostgresTransaction final : public SqlTransaction {
 public:
  explicit PostgresTransaction(postgres::Connection connection);

  /// Commits what `work` did, unless it throws. `begin` is a literal.
  void transact(const char* begin, const std::function<void(Transaction&)>& work);

  /// Whether the connection has failed, which ends its use.
  [[nodiscard]] bool hasFailed() const { return failure_ != nullptr; }
  /// Between transactions: whether the server has closed the connection. Takes no round trip.
  [[nodiscard]] bool wasClosed() const;

  void lock(std::string_view scope) override;
  void append(QueueId queue, std::span<const StoredBlock> blocks) override;
  void eraseBlocks(QueueId queue, std::uint64_t throughSeq) override;
  void eraseAllIds(QueueId queue) override;

 private:
  void run(const char* sql, std::initializer_list<Value> values, const RowVisitor& visit) override;
  void settle() override;
  void findIds(QueueId queue, std::span<const std::string_view> ids,
               const RowVisitor& visit) override;
  void writeIds(QueueId queue, std::span<const StoredId> ids) override;

  void commit();
  static void visitRows(const postgres::Result& result, const RowVisitor& visit);
  /// Remembers a failure, so that work which catches it cannot go on to a commit.
  template <class Step>
  void guard(const Step& step);

  postgres::Connection connection_;
  std::unordered_map<const char*, std::string> prepared_;
  /// One for each answer that the server owes.
  std::vector<RowVisitor> owed_;
  std::chrono::seconds patience_{};
  std::exception_ptr failure_;
};

}  // namespace deltagate
