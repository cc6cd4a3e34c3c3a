#include "gateway/queue/housekeeper.hpp"

#include <spdlog/spdlog.h>

#include <condition_variable>
#include <csignal>

#include "gateway/queue/rejects.hpp"
#include "gateway/queue/retention.hpp"

namespace deltagate {
namespace {

constexpr std::chrono::seconds sweepEvery(5);
constexpr std::size_t idsAtOnce = 2000;

template <class Work>
void logFailure(const Work& work) {
  try {
    work();
  } catch (const std::exception& error) {
    spdlog::warn("cannot delete what has expired: {}", error.what());
  }
}

void sweep(Store& store, const std::stop_token& stop) {
  logFailure([&] { deleteExpiredRejects(store, now(), stop); });
  std::vector<QueuePtr> queues;
  store.read([&](Snapshot& snapshot) { queues = loadQueues(snapshot); });
  for (const QueuePtr& queue : queues) {
    logFailure([&] {
      deleteExpiredRecords(store, queue, now(), stop);
      // Going on while it pays keeps up with any rate of messages.
      while (!stop.stop_requested() &&
             forgetExpiredIds(store, *queue, now(), idsAtOnce) > idsAtOnce / 20) {
      }
    });
  }
}

}  // namespace

std::jthread repeatEvery(std::chrono::seconds pause,
                         std::function<void(const std::stop_token&)> work) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  std::jthread thread([pause, repeated = std::move(work)](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    for (std::condition_variable_any sleeper; !stop.stop_requested();) {
      repeated(stop);
      sleeper.wait_for(lock, stop, pause, [] { return false; });
    }
  });
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return thread;
}

std::jthread startHousekeeper(Store& store) {
  return repeatEvery(sweepEvery, [&store](const std::stop_token& stop) {
    logFailure([&] { sweep(store, stop); });
  });
}

}  // namespace deltagate
