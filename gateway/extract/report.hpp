#pragma once

#include <boost/json/fwd.hpp>

#include "gateway/extract/connection.hpp"
#include "gateway/extract/source.hpp"
#include "gateway/queue/reader.hpp"

// What users are shown of extractions. None of it changes anything.

namespace deltagate::extract {

boost::json::object toJson(const Connection& connection);

/// The settings, for `list` and `show`.
boost::json::object toJson(const Extraction& extraction);

/// The settings, with `lag`, `needs_reload`, `next_run` and `last_job`. A source may add more.
boost::json::object statusOf(Queues& queues, const Extraction& extraction);

/// Whether a job would refuse to run without `--reload`.
bool needsReload(Snapshot& snapshot, const Extraction& extraction);

/// The records that a job would deliver now, under the destination's names.
class Preview {
 public:
  /// `where` may name the extraction's own columns. `afterSeq` is for deltas, which otherwise start
  /// after the last that was delivered.
  Preview(Queues& queues, Extraction extraction, std::span<const std::string> where,
          std::uint64_t limit, std::optional<std::uint64_t> afterSeq = std::nullopt);
  Preview(const Preview&) = delete;
  Preview& operator=(const Preview&) = delete;
  ~Preview() = default;

  bool next();

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] const Record& record() const { return record_; }

 private:
  bool nextRow();
  bool nextDelta();

  Extraction extraction_;
  std::unique_ptr<Source> source_;
  std::uint64_t left_;
  Shape shape_;
  Record record_;

  std::unique_ptr<tables::Rows> rows_;
  Batch batch_;
  BatchReader inBatch_{batch_, 0};

  std::optional<QueueReader> deltas_;
  Filter ownFilter_;
  Projection project_;
  Filter givenFilter_;
};

}  // namespace deltagate::extract
