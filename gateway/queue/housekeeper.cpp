#include "gateway/queue/housekeeper.hpp"

#include <spdlog/spdlog.h>

#include <condition_variable>

#include "gateway/queue/rejects.hpp"
#include "gateway/queue/retention.hpp"

namespace deltagate {
namespace {

constexpr std::chrono::seconds pause(5);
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

std::jthread startHousekeeper(Store& store) {
  return std::jthread([&store](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    for (std::condition_variable_any sleeper; !stop.stop_requested();) {
      logFailure([&] { sweep(store, stop); });
      sleeper.wait_for(lock, stop, pause, [] { return false; });
    }
  });
}

}  // namespace deltagate
