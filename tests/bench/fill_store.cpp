// Ages a store in minutes: posts a queue's first records again and again, through the queue's own
// rules. Usage: fill_store STORE DATASOURCE MESSAGES RECORDS_EACH ids|plain

#include <fmt/core.h>

#include <deque>
#include <random>

#include "gateway/queue/queues.hpp"
#include "gateway/queue/reader.hpp"

namespace {

using namespace deltagate;

void fill(const std::vector<std::string>& arguments) {
  const std::unique_ptr<Store> store = openStore(arguments.at(1), IfMissing::Refuse);
  const QueuePtr queue = Queues(*store).catalog.find(arguments.at(2));
  const std::uint64_t messages = std::stoull(arguments.at(3));
  Batch batch;
  for (Package first = Package::peek(*store, queue, 0, std::stoull(arguments.at(4)), {});
       first.next();) {
    batch.add(first.record());
  }
  const std::uint64_t perCommit = 500'000 / batch.records();
  std::mt19937_64 random(messages);
  for (std::uint64_t done = 0; done < messages;) {
    std::deque<Message> group;
    std::deque<Delivery> deliveries;
    std::vector<Delivery*> all;
    for (; done < messages && group.size() < perCommit; ++done) {
      group.emplace_back(queue).add(batch);
      if (arguments.at(5) == "ids") {
        group.back().setId(fmt::format("{:016x}{:016x}", random(), random()));
      }
      all.push_back(&deliveries.emplace_back(Delivery{.message = &group.back()}));
    }
    store->write(queue->scope(),
                 [&](Transaction& transaction) { appendMessages(transaction, all); });
  }
}

}  // namespace

int main(int argc, char** argv) try {
  fill({argv, argv + argc});
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
