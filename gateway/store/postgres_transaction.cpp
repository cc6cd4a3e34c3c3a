#include "gateway/store/postgres_transaction.hpp"

#include <libpq-fe.h>
#include <poll.h>
#include <xxhash.h>

#include <algorithm>
#include <boost/endian/arithmetic.hpp>
#include <cstring>
#include <utility>

#include "datasource/limits.hpp"

namespace deltagate {
namespace {

using boost::endian::big_uint32_t;
using boost::endian::big_uint64_t;
using postgres::Format;

/// How long the server may be silent: longer than `wait_for_lock` waits.
constexpr std::chrono::seconds usualPatience(30);
/// Dropping a whole queue takes time in proportion to its size.
constexpr std::chrono::hours patienceForErasing(1);

constexpr std::size_t mostOwedAnswers = 1024;
constexpr std::size_t statementBytes = 1 * mebibyte;

constexpr unsigned byteaType = 17;
constexpr unsigned bigintType = 20;

template <class Number>
std::string_view bytesOf(const Number& number) {
  return {reinterpret_cast<const char*>(number.data()), sizeof number};
}

/// A `bigint[]` or a `bytea[]`, in PostgreSQL's binary form.
template <class Items, class Element>
std::string arrayOf(const Items& items, const Element& element) {
  constexpr bool integers = std::is_integral_v<decltype(element(items.front()))>;
  std::string array;
  const auto addWord = [&](std::size_t word) {
    array += bytesOf(big_uint32_t(static_cast<std::uint32_t>(word)));
  };
  addWord(1);  // dimensions
  addWord(0);  // no nulls
  addWord(integers ? bigintType : byteaType);
  addWord(items.size());
  addWord(1);  // the first index
  for (const auto& item : items) {
    if constexpr (integers) {
      addWord(sizeof(big_uint64_t));
      array += bytesOf(big_uint64_t(element(item)));
    } else {
      addWord(element(item).size());
      array += element(item);
    }
  }
  return array;
}

}  // namespace

PostgresTransaction::PostgresTransaction(postgres::Connection connection)
    : connection_(std::move(connection)) {
  connection_.enterPipeline();
}

template <class Step>
void PostgresTransaction::guard(const Step& step) {
  if (failure_) {
    std::rethrow_exception(failure_);
  }
  try {
    step();
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
}

void PostgresTransaction::transact(const char* begin,
                                   const std::function<void(Transaction&)>& work) {
  patience_ = usualPatience;
  run(begin, {}, {});
  try {
    work(*this);
  } catch (...) {
    if (!hasFailed()) {
      std::ranges::fill(owed_, RowVisitor());  // what they refer to is gone
      run("ROLLBACK", {}, {});
      settle();
    }
    throw;
  }
  commit();
}

void PostgresTransaction::commit() {
  connection_.takeWarning();
  run("COMMIT", {}, {});
  settle();
  // When its wait for the standby is cancelled, PostgreSQL reports success, with a warning. Its
  // words depend on the server's language and it has no code of its own, so any warning counts.
  if (const std::string warning = connection_.takeWarning(); !warning.empty()) {
    guard([&] { connection_.fail("the commit may not have reached the standby: " + warning); });
  }
}

bool PostgresTransaction::wasClosed() const {
  // An idle connection is sent nothing but a farewell, or now and then a changed setting.
  pollfd socket{.fd = PQsocket(connection_.handle()), .events = POLLIN};
  return poll(&socket, 1, 0) != 0;
}

void PostgresTransaction::run(const char* sql, std::initializer_list<Value> values,
                              const RowVisitor& visit) {
  if (owed_.size() >= mostOwedAnswers) {
    settle();
  }
  guard([&] {
    const auto [name, isNew] = prepared_.try_emplace(sql, std::to_string(prepared_.size()));
    if (isNew) {
      connection_.queuePrepare(name->second, sql);
      owed_.emplace_back();
    }
    std::vector<big_uint64_t> integers;
    integers.reserve(values.size());  // so that none moves
    std::vector<postgres::Parameter> parameters;
    for (const Value& value : values) {
      const auto* integer = std::get_if<std::uint64_t>(&value);
      parameters.push_back({integer != nullptr ? bytesOf(integers.emplace_back(*integer))
                                               : std::get<std::string_view>(value),
                            Format::Binary});
    }
    connection_.queuePrepared(name->second, parameters, Format::Binary);
    owed_.push_back(visit);
  });
}

void PostgresTransaction::settle() {
  // Every answer is taken before the first visit, since a visitor may throw.
  std::vector<std::pair<postgres::Result, RowVisitor>> answers;
  guard([&] {
    connection_.sendSync();
    for (RowVisitor& visit : std::exchange(owed_, {})) {
      answers.emplace_back(connection_.receive(patience_), std::move(visit));
    }
    connection_.receive(patience_);
  });
  for (const auto& [result, visit] : answers) {
    if (visit) {
      visitRows(result, visit);
    }
  }
}

void PostgresTransaction::visitRows(const postgres::Result& result, const RowVisitor& visit) {
  std::vector<Value> values;
  for (int row = 0; row < result.rows(); ++row) {
    values.clear();
    for (int column = 0; column < result.columns(); ++column) {
      const std::string_view bytes = result.bytes(row, column);
      if (big_uint64_t integer;
          result.type(column) == bigintType && bytes.size() == sizeof integer) {
        std::memcpy(integer.data(), bytes.data(), sizeof integer);
        values.emplace_back(integer.value());
      } else {
        values.emplace_back(bytes);
      }
    }
    visit(values);
  }
}

void PostgresTransaction::lock(std::string_view scope) {
  run("SELECT pg_try_advisory_xact_lock($1) OR wait_for_lock($1)",
      {XXH3_64bits(scope.data(), scope.size())}, {});
}

void PostgresTransaction::append(QueueId queue, std::span<const StoredBlock> blocks) {
  while (!blocks.empty()) {
    std::size_t count = 0;
    for (std::size_t bytes = 0; count < blocks.size() && bytes < statementBytes; ++count) {
      bytes += blocks[count].bytes.size();
    }
    const std::span<const StoredBlock> some = blocks.first(count);
    blocks = blocks.subspan(count);
    if (count == 1) {
      SqlTransaction::append(queue, some);
      continue;
    }
    run("INSERT INTO blocks (position, message, bytes)"
        " SELECT unnest($1::bigint[]), unnest($2::bigint[]), unnest($3::bytea[])",
        {arrayOf(some, [&](const StoredBlock& block) { return position(queue, block.lastSeq); }),
         arrayOf(some, [](const StoredBlock& block) { return block.message; }),
         arrayOf(some, [](const StoredBlock& block) { return block.bytes; })},
        {});
  }
}

void PostgresTransaction::findIds(QueueId queue, std::span<const std::string_view> ids,
                                  const RowVisitor& visit) {
  // LIMIT keeps the planner to one look-up for each ID, whatever its statistics say.
  run("SELECT place, bytes FROM unnest($1::bytea[]) WITH ORDINALITY AS wanted (id, place),"
      " LATERAL (SELECT bytes FROM message_ids WHERE queue = $2 AND id = wanted.id LIMIT 1) known",
      {arrayOf(ids, [](std::string_view id) { return id; }), queue}, visit);
}

void PostgresTransaction::writeIds(QueueId queue, std::span<const StoredId> ids) {
  if (!ids.empty()) {
    run("INSERT INTO message_ids (queue, id, bytes)"
        " SELECT $1::bigint, unnest($2::bytea[]), unnest($3::bytea[])"
        " ON CONFLICT (queue, id) DO UPDATE SET bytes = excluded.bytes",
        {queue, arrayOf(ids, [](const StoredId& id) { return id.id; }),
         arrayOf(ids, [](const StoredId& id) { return id.bytes; })},
        {});
  }
}

void PostgresTransaction::eraseBlocks(QueueId queue, std::uint64_t throughSeq) {
  if (throughSeq == maxSeq) {
    patience_ = patienceForErasing;
  }
  SqlTransaction::eraseBlocks(queue, throughSeq);
}

void PostgresTransaction::eraseAllIds(QueueId queue) {
  patience_ = patienceForErasing;
  SqlTransaction::eraseAllIds(queue);
}

}  // namespace deltagate
