#pragma once

#include "gateway/extract/bookmark.hpp"
#include "gateway/extract/run.hpp"

namespace deltagate::extract {

/// The end of a message in a queue.
struct Position {
  std::uint64_t seq = 0;
  /// As `findStamp` gives it; 0 where nothing has been read.
  std::uint64_t stamp = 0;

  bool operator==(const Position&) const = default;
};

/// Takes the records of one shape, for one job, in units: a package of deltas, or all the rows of
/// a table. Making one only reads its settings, and refuses those that make no sense for the shape.
/// After an error it is dropped, which takes back what it can of the open unit.
class Destination {
 public:
  virtual ~Destination() = default;

  /// At activation: looks at the target, changes nothing, and throws if a job could not work.
  virtual void inspect() {}

  /// Gets ready for units. For deltas, returns where the target stands, given the `_seq` that the
  /// store has confirmed; the stamp is 0 if it keeps no position of its own.
  virtual Position open(Run& run, const Bookmark& bookmark, std::uint64_t confirmedSeq) = 0;

  /// A target that cannot take a package back gives the size of its bundles, or 1 if it has none.
  /// The `Cut` is then saved first.
  [[nodiscard]] virtual std::optional<std::uint64_t> bundleSize() const { return std::nullopt; }

  virtual void begin(const Cut& cut) = 0;
  virtual void add(const Record& record) = 0;
  /// A delta that the filter has kept back.
  virtual void passOver(const Record& /*record*/) {}

  /// Makes the unit durable, and counts its records. Then comes the transaction that confirms it.
  virtual void commit(const Position& end) = 0;
  virtual void confirm(Transaction& /*transaction*/) {}
};

/// All of it outlives the destination.
struct DestinationSettings {
  Queues& queues;
  const Extraction& extraction;
  const Overrides& overrides;
  /// Under the destination's names.
  const Shape& shape;
};

struct DestinationKind {
  /// The `type` of `[destination]`.
  std::string type;
  /// Its keys that say what is written where, beside type and rename; and those that say how.
  std::vector<std::string> targetKeys;
  std::vector<std::string> tuningKeys;
  std::function<std::unique_ptr<Destination>(const DestinationSettings&)> make;
};

DestinationKind httpDestination();
DestinationKind fileDestination();
DestinationKind tableDestination();
DestinationKind queueDestination();

const std::vector<DestinationKind>& destinationKinds();
std::unique_ptr<Destination> makeDestination(const DestinationSettings& settings);

bool postsIntoAdditiveQueue(Queues& queues, const Extraction& extraction);

}  // namespace deltagate::extract
