#pragma once

#include "datasource/checker.hpp"
#include "datasource/pool.hpp"
#include "gateway/queue/catalog.hpp"
#include "gateway/queue/poster.hpp"

namespace deltagate {

/// The delta queues of one store, as a process holds them. Safe across threads.
struct Queues {
  explicit Queues(Store& opened) : store(opened), catalog(opened), poster(opened) {}

  Store& store;
  Catalog catalog;
  Poster poster;
  Pool<Batch> batches{64};
};

/// A message while it arrives: a way in feeds the checker, and then posts.
class Draft {
 public:
  Draft(Queues& queues, QueuePtr queue, std::string sender = {})
      : queues_(queues),
        batch_(queues.batches.borrow()),
        message_(std::move(queue), std::move(sender)),
        checker_(message_.queue()->source(), *batch_,
                 [this](const Batch& batch) { message_.add(batch); }) {}
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() = default;

  Checker& checker() { return checker_; }
  [[nodiscard]] const Message& message() const { return message_; }

  /// Throws as `Checker::finish` and `Poster::post` do.
  Receipt post(std::string_view id) {
    message_.setId(id);
    checker_.finish();
    return queues_.poster.post(message_);
  }

 private:
  Queues& queues_;
  Pool<Batch>::Loan batch_;
  Message message_;
  Checker checker_;
};

}  // namespace deltagate
