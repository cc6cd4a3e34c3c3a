#pragma once

#include "gateway/extract/source.hpp"
#include "gateway/queue/clock.hpp"

namespace deltagate::extract {

/// How a package of deltas is cut. It is saved before anything of it leaves, so that a later job
/// cuts the same package into the same bundles.
struct Cut {
  std::uint64_t afterSeq = 0;
  /// Where the queue ended.
  std::uint64_t endSeq = 0;
  /// The package ends with the message that holds this many records.
  std::uint64_t records = 0;
  std::uint64_t bundleSize = 0;
};

/// What the store knows of an extraction's deliveries, beside its subscriber.
struct Bookmark {
  /// When the extraction was first activated, or last reloaded.
  Time loadedAt;
  /// That load starts after this `_seq`.
  std::uint64_t startSeq = 0;
  /// `Extraction::selection` for what has been delivered; empty until something is.
  std::string selection;
  /// From a reload until its first commit.
  bool reloading = false;
  /// A package that is begun and not confirmed.
  std::optional<Cut> cut;
};

Bookmark loadBookmark(Snapshot& snapshot, const Extraction& extraction);
void saveBookmark(Transaction& transaction, const Extraction& extraction, const Bookmark& bookmark);

/// Subscribes if need be, and moves the subscriber, forward or back, to just after `seq`.
void placeSubscriber(Transaction& transaction, const Extraction& extraction, const Feed& feed,
                     std::uint64_t seq);

std::uint64_t confirmedSeq(Snapshot& snapshot, const Extraction& extraction, const Feed& feed);

/// What `run --reload` does, in one commit. A source may call it from `capture`, when a load that
/// was cut off must begin again. Throws CONFLICT if the destination would count records twice.
void startOver(Run& run, DeltaSource& source);

}  // namespace deltagate::extract
