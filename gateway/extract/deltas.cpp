#include "gateway/extract/deltas.hpp"

#include <fmt/core.h>

#include "gateway/extract/destination.hpp"
#include "gateway/queue/reader.hpp"
#include "gateway/queue/retention.hpp"

namespace deltagate::extract {
namespace {

constexpr std::uint64_t recordsBetweenChecks = 1024;

class DeltaDelivery {
 public:
  DeltaDelivery(Run& run, DeltaSource& source, const std::function<void(std::uint64_t)>& onRead)
      : run_(run),
        extraction_(run.extraction()),
        store_(run.queues().store),
        source_(source),
        onRead_(onRead),
        limit_(orUnlimited(run.job().overrides.maxRecords.value_or(extraction_.maxRecords))),
        records_(run.counts().records + run.counts().parked) {}

  void deliver() {
    refresh();
    if (!bookmark_.selection.empty() && bookmark_.selection != extraction_.selection) {
      throw Error(ErrorName::Conflict,
                  fmt::format("What {0} selects, or where it writes, has changed. Start over with "
                              "`deltagate run {0} --reload`, or activate the earlier definition.",
                              extraction_.name));
    }
    if (bookmark_.selection.empty() && isInternal(*feed_.queue)) {
      bookmark_.selection = extraction_.selection;  // what is captured follows it from here on
      run_.commit([&](Transaction& transaction) { save(transaction); });
    }
    for (bool more = true; more && records_ < limit_;) {
      more = source_.capture(run_);
      run_.progress();
      deliverWaiting();
    }
  }

 private:
  void refresh() {
    store_.read([&](Snapshot& snapshot) {
      feed_ = source_.feed(snapshot);
      status_ = readStatus(snapshot, feed_.queue);
      bookmark_ = loadBookmark(snapshot, extraction_);
      position_.seq = confirmedSeq(snapshot, extraction_, feed_);
    });
  }

  void deliverWaiting() {
    refresh();
    const std::pair current(feed_.queue->version(), bookmark_.loadedAt);
    // Even an empty first load makes its table, and an empty reload clears it.
    bool mustCommit = false;
    if (current != openedFor_) {
      openDestination();
      openedFor_ = current;
      mustCommit = position_.seq == bookmark_.startSeq;
    }
    QueueReader reader(store_, status_, position_.seq);
    for (; (position_.seq < status_.lastSeq && records_ < limit_) || mustCommit;
         mustCommit = false) {
      try {
        deliverPackage(reader);
      } catch (const Error& error) {
        if (error.name() == ErrorName::TooLarge) {
          forgetCut();
        }
        throw;
      }
    }
    deleteExpiredRecords(store_, feed_.queue, now());
  }

  void openDestination() {
    destination_.reset();
    const Schema& fields = feed_.queue->source().fields;
    filter_ = Filter(fields, feed_.where);
    project_ = Projection(chooseColumns(fields, feed_.columns));
    shape_ = renamed(shapeOf(feed_), extraction_);
    destination_ = makeDestination({run_.queues(), extraction_, run_.job().overrides, shape_});
    const Position target = destination_->open(run_, bookmark_, position_.seq);
    requireKnown(target);
    if (target.seq != position_.seq) {
      run_.log(
          fmt::format("The destination stands at _seq {}, and the subscriber at {}. Going on "
                      "from the destination's position.",
                      target.seq, position_.seq));
      run_.commit([&](Transaction& transaction) {
        placeSubscriber(transaction, extraction_, feed_, target.seq);
      });
    }
    position_ = target;
  }

  void requireKnown(const Position& target) const {
    bool known = target.seq >= status_.unreadableSeq && target.seq <= status_.lastSeq;
    if (known && target.stamp != 0) {
      store_.read([&](Snapshot& snapshot) {
        known = findStamp(snapshot, *feed_.queue, target.seq) == target.stamp;
      });
    }
    if (!known) {
      throw Error(
          ErrorName::Conflict,
          fmt::format("The destination stands after _seq {}, and the queue no longer knows that "
                      "message. Was the store or the destination restored, or made anew? Nothing "
                      "was skipped. `deltagate run {} --reload` starts over from what the queue "
                      "holds.",
                      target.seq, extraction_.name));
    }
  }

  Cut nextCut() {
    if (bookmark_.cut && bookmark_.cut->afterSeq == position_.seq) {
      return *bookmark_.cut;
    }
    const Cut cut{position_.seq, status_.lastSeq,
                  std::min(orUnlimited(extraction_.packageSize), limit_ - records_),
                  destination_->bundleSize().value_or(0)};
    if (cut.bundleSize != 0 && cut.afterSeq != cut.endSeq) {
      bookmark_.cut = cut;
      run_.commit([&](Transaction& transaction) { save(transaction); });
    }
    return cut;
  }

  void deliverPackage(QueueReader& reader) {
    const Cut cut = nextCut();
    destination_->begin(cut);
    std::uint64_t passed = 0;
    while (reader.seq() < cut.endSeq && (passed < cut.records || !reader.atMessageEnd()) &&
           reader.next()) {
      if (const Record& record = reader.record(); filter_.matches(record)) {
        destination_->add(project_(record));
        ++passed;
      } else {
        destination_->passOver(project_(record));
      }
      if (reader.seq() % recordsBetweenChecks == 0) {
        run_.progress();
        onRead_(records_ + passed);
      }
    }
    run_.progress();
    if (reader.seq() != cut.afterSeq) {
      position_ = {reader.seq(), reader.header().checksum};
      bookmark_.selection = extraction_.selection;
    }
    destination_->commit(position_);
    bookmark_.reloading = false;
    bookmark_.cut.reset();
    records_ += passed;
    run_.commit([&](Transaction& transaction) {
      Subscription(transaction, feed_.queue, extraction_.name, SubscriberOwner::Extraction)
          .confirm(position_.seq, cut.afterSeq);
      destination_->confirm(transaction);
      save(transaction);
      run_.count({.packages = passed == 0 ? 0U : 1U});
    });
    if (position_.seq != cut.afterSeq) {
      run_.log(fmt::format("Confirmed _seq {} to {}, of which {} passed.", cut.afterSeq + 1,
                           position_.seq, passed));
    }
  }

  /// So that the next job can make smaller bundles.
  void forgetCut() {
    run_.commit([&](Transaction& transaction) {
      bookmark_ = loadBookmark(transaction, extraction_);
      bookmark_.cut.reset();
      save(transaction);
    });
  }

  void save(Transaction& transaction) const { saveBookmark(transaction, extraction_, bookmark_); }

  Run& run_;
  const Extraction& extraction_;
  Store& store_;
  DeltaSource& source_;
  const std::function<void(std::uint64_t)>& onRead_;
  std::uint64_t limit_;
  std::uint64_t records_;

  Feed feed_;
  QueueStatus status_;
  Bookmark bookmark_;
  Position position_;

  /// The queue's version and the load that the members below were made for.
  std::pair<std::uint32_t, Time> openedFor_;
  Filter filter_;
  Projection project_;
  Shape shape_;
  std::unique_ptr<Destination> destination_;
};

}  // namespace

void deliverDeltas(Run& run, DeltaSource& source,
                   const std::function<void(std::uint64_t)>& onRead) {
  if (run.job().overrides.reload && !run.job().reloaded) {
    startOver(run, source);
  }
  DeltaDelivery(run, source, onRead).deliver();
}

}  // namespace deltagate::extract
