#include "gateway/extract/bookmark.hpp"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "datasource/json_forms.hpp"
#include "gateway/extract/destination.hpp"
#include "gateway/queue/subscriber.hpp"

namespace deltagate::extract {

namespace json = boost::json;

Bookmark loadBookmark(Snapshot& snapshot, const Extraction& extraction) {
  const std::optional<std::string> text = snapshot.get(extraction.key("bookmark"));
  if (!text) {
    return {};
  }
  const json::value stored = json::parse(*text);
  Bookmark bookmark{fromMicroseconds(countAt(stored, "loaded_at")), countAt(stored, "start_seq"),
                    textAt(stored, "selection"), stored.at("reloading").as_bool()};
  if (const json::value* cut = stored.as_object().if_contains("cut")) {
    bookmark.cut = {countAt(*cut, "after_seq"), countAt(*cut, "end_seq"), countAt(*cut, "records"),
                    countAt(*cut, "bundle_size")};
  }
  return bookmark;
}

void saveBookmark(Transaction& transaction, const Extraction& extraction,
                  const Bookmark& bookmark) {
  json::object stored{{"loaded_at", toMicroseconds(bookmark.loadedAt)},
                      {"start_seq", bookmark.startSeq},
                      {"selection", bookmark.selection},
                      {"reloading", bookmark.reloading}};
  if (const std::optional<Cut>& cut = bookmark.cut) {
    stored["cut"] = {{"after_seq", cut->afterSeq},
                     {"end_seq", cut->endSeq},
                     {"records", cut->records},
                     {"bundle_size", cut->bundleSize}};
  }
  transaction.put(extraction.key("bookmark"), json::serialize(stored));
}

void placeSubscriber(Transaction& transaction, const Extraction& extraction, const Feed& feed,
                     std::uint64_t seq) {
  Subscription subscription(transaction, feed.queue, extraction.name, SubscriberOwner::Extraction);
  if (subscription.subscribe(feed.where, Start::Oldest).confirmedSeq > seq) {
    subscription.rewind(seq + 1);
  } else {
    subscription.confirm(seq);
  }
}

std::uint64_t confirmedSeq(Snapshot& snapshot, const Extraction& extraction, const Feed& feed) {
  return loadSubscriber(snapshot, *feed.queue, extraction.name, SubscriberOwner::Extraction)
      .confirmedSeq;
}

void startOver(Run& run, DeltaSource& source) {
  const Extraction& extraction = run.extraction();
  const bool additive = postsIntoAdditiveQueue(run.queues(), extraction);
  const auto reload = [&](Transaction& transaction) {
    if (additive && confirmedSeq(transaction, extraction, source.feed(transaction)) !=
                        loadBookmark(transaction, extraction).startSeq) {
      throw Error(ErrorName::Conflict,
                  extraction.name +
                      " posts into an ABR queue, where a reload would count records twice. Remove "
                      "the extraction, and activate it for a new DataSource.");
    }
    const std::uint64_t startSeq = source.reload(transaction);
    placeSubscriber(transaction, extraction, source.feed(transaction), startSeq);
    saveBookmark(transaction, extraction,
                 {.loadedAt = now(), .startSeq = startSeq, .reloading = true});
    Job job = loadJob(transaction, run.job().id);
    job.reloaded = true;
    saveJob(transaction, job);
  };
  run.commit(reload, Run::Scope::Catalog);
  run.log("Starting over.");
}

}  // namespace deltagate::extract
