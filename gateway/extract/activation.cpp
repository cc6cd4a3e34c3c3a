#include "gateway/extract/activation.hpp"

#include <fmt/core.h>

#include "datasource/text.hpp"
#include "gateway/extract/destination.hpp"
#include "gateway/extract/schedule.hpp"
#include "gateway/queue/status.hpp"

namespace deltagate::extract {
namespace {

using Outcome = Activation::Outcome;

/// A job that is only queued reads the definition when it starts.
void requireNotRunning(Transaction& transaction, const Extraction& extraction) {
  transaction.lock(extraction.scope());
  if (const auto job = latestJob(transaction, extraction.name);
      job && job->state == JobState::Running) {
    requireNoJob(transaction, extraction);
  }
}

void unsubscribe(Transaction& transaction, const Extraction& extraction, const Feed& feed) {
  Subscription(transaction, feed.queue, extraction.name, SubscriberOwner::Extraction).unsubscribe();
}

/// The position survives a change, so that activating the earlier definition undoes it.
void activateDeltas(Transaction& transaction, Queues& queues, const Extraction& extraction,
                    DeltaSource& source, const Extraction* before) {
  Bookmark bookmark = loadBookmark(transaction, extraction);
  std::optional<Feed> earlier;
  std::uint64_t seq = 0;
  if (before != nullptr) {
    earlier = dynamic_cast<DeltaSource&>(*makeSource(queues, *before)).feed(transaction);
    seq = confirmedSeq(transaction, *before, *earlier);
    unsubscribe(transaction, *before, *earlier);
    if (before->destinationType != extraction.destinationType) {
      bookmark.cut.reset();
    }
  }
  source.activate(transaction, before);
  const Feed feed = source.feed(transaction);
  if (!earlier || earlier->queue->id != feed.queue->id) {
    seq = source.startSeq(transaction);
    bookmark = {now(), seq, bookmark.selection.empty() ? "" : "of another queue"};
  }
  placeSubscriber(transaction, extraction, feed, seq);
  saveBookmark(transaction, extraction, bookmark);
}

void requireDelivered(Snapshot& snapshot, const Extraction& extraction, const Feed& feed) {
  const std::uint64_t waiting =
      readStatus(snapshot, feed.queue).lastSeq - confirmedSeq(snapshot, extraction, feed);
  if (waiting != 0) {
    throw Error(ErrorName::Conflict,
                fmt::format("{} has not delivered {} records. Run it first, or give them up with "
                            "--force.",
                            extraction.name, waiting));
  }
}

}  // namespace

Outcome activate(Store& store, const Connection& connection) {
  Outcome outcome = Outcome::Created;
  store.write(catalogScope, [&](Transaction& transaction) {
    if (const std::optional<Connection> before = findConnection(transaction, connection.name)) {
      outcome = *before == connection ? Outcome::Unchanged : Outcome::Changed;
    }
    saveConnection(transaction, connection);
  });
  return outcome;
}

Outcome activate(Queues& queues, const Extraction& extraction) {
  std::optional<Extraction> before;
  queues.store.read(
      [&](Snapshot& snapshot) { before = findExtraction(snapshot, extraction.name); });
  if (before && before->sourceType != extraction.sourceType) {
    extraction.source.refuse(
        "type", fmt::format("{} reads a {}. Remove it first, or use a new name.", before->name,
                            before->sourceType));
  }
  const std::unique_ptr<Source> source = makeSource(queues, extraction);
  const Shape shape = renamed(source->inspect(), extraction);
  makeDestination({queues, extraction, {}, shape})->inspect();
  if (before && before->toml == extraction.toml && before->folder == extraction.folder) {
    return Outcome::Unchanged;
  }
  source->prepare();
  queues.store.write(catalogScope, [&](Transaction& transaction) {
    requireNotRunning(transaction, extraction);
    before = findExtraction(transaction, extraction.name);
    const Extraction* const replaced = before ? &*before : nullptr;
    if (auto* const deltas = dynamic_cast<DeltaSource*>(source.get())) {
      activateDeltas(transaction, queues, extraction, *deltas, replaced);
    } else {
      source->activate(transaction, replaced);
    }
    if (!before || before->every != extraction.every || before->starting != extraction.starting) {
      startSchedule(transaction, extraction, now());
    }
    saveExtraction(transaction, extraction);
  });
  return before ? Outcome::Changed : Outcome::Created;
}

void remove(Store& store, const Connection& connection) {
  store.write(catalogScope, [&](Transaction& transaction) {
    for (const Extraction& extraction : loadExtractions(transaction)) {
      for (const Section& table : {extraction.source, extraction.destination}) {
        if (equalIgnoringCase(table.text("connection").value_or(""), connection.name)) {
          throw Error(ErrorName::Conflict,
                      fmt::format("The extraction {} uses {}. Remove it first.", extraction.name,
                                  connection.name));
        }
      }
    }
    eraseConnection(transaction, connection.name);
  });
}

void remove(Queues& queues, const Extraction& extraction, IfUnconfirmed ifUnconfirmed) {
  const std::unique_ptr<Source> source = makeSource(queues, extraction);
  auto* const deltas = dynamic_cast<DeltaSource*>(source.get());
  queues.store.write(extraction.scope(), [&](Transaction& transaction) {
    requireNotRunning(transaction, extraction);
    if (deltas != nullptr && ifUnconfirmed == IfUnconfirmed::Refuse) {
      requireDelivered(transaction, extraction, deltas->feed(transaction));
    }
  });
  source->release(ifUnconfirmed);
  queues.store.write(catalogScope, [&](Transaction& transaction) {
    requireNotRunning(transaction, extraction);
    if (deltas != nullptr) {
      unsubscribe(transaction, extraction, deltas->feed(transaction));
    }
    source->remove(transaction);
    eraseOldJobs(transaction, extraction.name, 0);
    eraseExtraction(transaction, extraction);
  });
}

}  // namespace deltagate::extract
