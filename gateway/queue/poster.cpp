#include "gateway/queue/poster.hpp"

#include <semaphore.h>

#include <algorithm>
#include <utility>

#include "datasource/error.hpp"

namespace deltagate {

/// A caller of `post`. It sleeps on a POSIX semaphore because that, unlike the standard one, may
/// be destroyed by the woken thread at once.
struct Poster::Waiter : Delivery {
  explicit Waiter(Message& posted) {
    message = &posted;
    sem_init(&semaphore, 0, 0);
  }
  Waiter(const Waiter&) = delete;
  Waiter& operator=(const Waiter&) = delete;
  ~Waiter() { sem_destroy(&semaphore); }

  void sleep() {
    while (sem_wait(&semaphore) != 0) {  // interrupted by a signal
    }
  }
  void wake() { sem_post(&semaphore); }

  sem_t semaphore{};
  bool leads = false;
};

Receipt Poster::post(Message& message) {
  Waiter waiter(message);
  std::unique_lock lock(mutex_);
  Lane& lane = lanes_[store_.hasOneLock() ? 0 : message.queue()->id];
  lane.waiting.push_back(&waiter);
  const bool idle = !std::exchange(lane.committing, true);
  lock.unlock();
  if (!idle) {
    waiter.sleep();
  }
  if (idle || waiter.leads) {
    lead(lane, waiter);
  }
  if (waiter.refusal) {
    std::rethrow_exception(waiter.refusal);
  }
  return waiter.receipt;
}

void Poster::lead(Lane& lane, const Waiter& leader) {
  std::unique_lock lock(mutex_);
  const std::vector<Waiter*> group = std::exchange(lane.waiting, {});
  lock.unlock();
  try {
    commit({group.begin(), group.end()});
  } catch (...) {
    for (Waiter* waiter : group) {
      waiter->refusal = std::current_exception();
    }
  }
  lock.lock();
  ++commits_;
  lane.committing = !lane.waiting.empty();
  Waiter* const next = lane.committing ? lane.waiting.front() : nullptr;
  lock.unlock();
  if (next != nullptr) {  // first, so that the disk has work while the others reply
    next->leads = true;
    next->wake();
  }
  for (Waiter* waiter : group) {
    if (waiter != &leader) {
      waiter->wake();
    }
  }
  committed_.notify_all();
}

void Poster::commit(std::vector<Delivery*> group) {
  const auto queueOf = [](const Delivery* delivery) { return delivery->message->queue()->id; };
  if (!std::ranges::is_sorted(group, {}, queueOf)) {
    std::ranges::stable_sort(group, {}, queueOf);
  }
  store_.write(group.front()->message->queue()->scope(), [&](Transaction& transaction) {
    for (auto first = group.begin(); first != group.end();) {
      const auto last = std::ranges::upper_bound(group, queueOf(*first), {}, queueOf);
      const std::span<Delivery*> sameQueue(std::exchange(first, last), last);
      try {
        appendMessages(transaction, sameQueue);
      } catch (const Error& error) {
        if (error.name() != ErrorName::UnknownDataSource) {
          throw;
        }
        for (Delivery* delivery : sameQueue) {
          delivery->refusal = std::current_exception();
        }
      }
    }
  });
}

bool Poster::waitForRecords(const Queue& queue, std::uint64_t seq,
                            std::chrono::milliseconds timeout) {
  // Other processes are polled: PostgreSQL's NOTIFY would make all commits share one lock.
  constexpr std::chrono::milliseconds pollEvery(50);
  using Clock = std::chrono::steady_clock;
  const Clock::time_point deadline = Clock::now() + timeout;
  std::unique_lock lock(mutex_);
  while (true) {
    const std::uint64_t seen = commits_;
    lock.unlock();
    bool arrived = false;
    store_.read([&](Snapshot& snapshot) { arrived = queue.head(snapshot).lastSeq > seq; });
    lock.lock();
    if (arrived || stopped_ || Clock::now() >= deadline) {
      return arrived;
    }
    committed_.wait_until(lock, std::min(deadline, Clock::now() + pollEvery),
                          [&] { return stopped_ || commits_ != seen; });
  }
}

void Poster::stopWaiting() {
  const std::lock_guard lock(mutex_);
  stopped_ = true;
  committed_.notify_all();
}

}  // namespace deltagate
