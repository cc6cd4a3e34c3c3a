#pragma once

#include <deque>
#include <future>

#include "gateway/queue/message.hpp"
#include "gateway/queue/temporary_file.hpp"

namespace deltagate {

/// Cuts checked records into messages, its parts, which wait in a temporary file until all of
/// them are known to be good.
///
/// The same records are always cut at the same places, also under a widened definition, and never
/// after a before image. A push that resumes relies on that, so the rule must never change.
class Spool {
 public:
  /// Throws FAILED, like the other calls, if the temporary file cannot be used.
  explicit Spool(QueuePtr queue);
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  ~Spool();

  /// Copies the batch, and packs it on another thread.
  void add(const Batch& batch);

  /// Ends the open part, so that the next record starts one. Returns the number of parts so far.
  std::size_t cut();

  /// Takes out the first part that is left. No record may be added after that.
  Message take();

 private:
  struct Part {
    Message message;
    std::vector<std::size_t> blockBytes;
  };

  void divide(const Batch& batch);
  void keep(const Batch& batch);
  [[nodiscard]] std::size_t weigh(const Record& record) const;

  QueuePtr queue_;
  TemporaryFile file_;
  std::deque<Part> parts_;
  bool open_ = false;
  std::uint64_t takenBytes_ = 0;
  std::size_t weight_ = 0;
  Batch waiting_;
  std::future<void> packing_;
};

}  // namespace deltagate
