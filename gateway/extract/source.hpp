#pragma once

#include <boost/json/fwd.hpp>
#include <stop_token>

#include "gateway/extract/shape.hpp"
#include "gateway/queue/queues.hpp"
#include "gateway/tables/database.hpp"

namespace deltagate::extract {

class Run;

/// All that is particular to one kind of source, for one extraction. It is made for one command or
/// one job, and so may keep a connection. Making it only reads its settings: it touches neither the
/// store nor a database, since it is also made within transactions.
class Source {
 public:
  virtual ~Source() = default;

  /// Looks at the source, changes nothing, and throws if the settings do not fit it. The shape
  /// has the extraction's `columns`, under the source's names.
  virtual Shape inspect() = 0;

  /// Activation calls `inspect`, checks the destination, calls `prepare` for work outside the
  /// store, and then `activate` in the transaction that saves the definition. That transaction
  /// holds `catalogScope`. `before` is the definition that is replaced, or null.
  virtual void prepare() {}
  virtual void activate(Transaction& /*transaction*/, const Extraction* /*before*/) {}

  /// Removal, with no job running, calls `release` for work outside the store, and then `remove`
  /// in the transaction that erases the definition and its entries.
  virtual void release(IfUnconfirmed /*ifUnconfirmed*/) {}
  virtual void remove(Transaction& /*transaction*/) {}

  /// Add members of the kind's own to `show` and to `status`, which print them as they come. They
  /// must not throw just because the source cannot be reached.
  virtual void addSettings(boost::json::object& /*report*/) {}
  virtual void addStatus(boost::json::object& /*report*/) {}
};

/// Gives all of its rows to every job.
class SnapshotSource : public Source {
 public:
  struct Opened {
    Shape shape;
    std::unique_ptr<tables::Rows> rows;
  };

  /// `where` is added to the extraction's own conditions, and may name its own columns only.
  virtual Opened open(std::span<const std::string> where, const std::stop_token& stop) = 0;
};

/// The queue that a delta source is delivered from, and what is still to be done to its records.
struct Feed {
  QueuePtr queue;
  std::vector<std::string> where;
  /// Empty for all.
  std::vector<std::string> columns;
  /// As in `Shape`.
  std::size_t changeFields = 0;
};

/// Gives each record once. The engine subscribes to its queue under the extraction's name, keeps
/// the position, and lets retention delete what is delivered.
class DeltaSource : public Source {
 public:
  /// Its queue exists once `activate` has run. Asked again after every `capture` and `reload`, so
  /// its definition may change.
  virtual Feed feed(Snapshot& snapshot) = 0;

  /// Appends to the queue, with `Run::commit`. A job calls this first, delivers what the queue
  /// holds, and calls it again for as long as it returns true. It may stop sooner, at a limit.
  virtual bool capture(Run& /*run*/) { return false; }

  /// The `_seq` after which delivery starts, asked at the first activation.
  virtual std::uint64_t startSeq(Snapshot& /*snapshot*/) { return 0; }

  /// For `run --reload` and `startOver`: makes the source begin again, and returns the `_seq` after
  /// which delivery goes on, which must end a message. A table is then emptied with its next
  /// commit. The transaction holds `catalogScope`, and the feed's queue must stay the same one.
  virtual std::uint64_t reload(Transaction& transaction) = 0;
};

struct SourceKind {
  /// The `type` of `[source]`.
  std::string type;
  /// Its keys, beside type, columns, where, max_records and package_size.
  std::vector<std::string> keys;
  /// Both arguments outlive the source.
  std::function<std::unique_ptr<Source>(Queues&, const Extraction&)> make;
};

const std::vector<SourceKind>& sourceKinds();
std::unique_ptr<Source> makeSource(Queues& queues, const Extraction& extraction);

/// The shape of a feed's records, once its `columns` are chosen.
Shape shapeOf(const Feed& feed);

}  // namespace deltagate::extract
