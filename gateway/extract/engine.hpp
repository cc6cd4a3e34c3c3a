#pragma once

#include "gateway/extract/run.hpp"

namespace deltagate::extract {

/// Adds a job. One for the background is left queued; any other is taken by this process, which
/// must then run it. Overrides that could lose data are refused with INVALID_REQUEST, and a second
/// job of an extraction with CONFLICT.
Job startJob(Queues& queues, std::string_view extraction, Overrides overrides);

struct Supervision {
  std::stop_token stop;
  /// What a request to `stop` means.
  Run::Halt halt = Run::Halt::Cancelled;
  /// Told now and then, on the job's thread, how many records have been read.
  std::function<void(std::uint64_t)> onRead = [](std::uint64_t /*records*/) {};
};

/// Runs a job that this process has taken, and returns it as it ended. Throws only if that cannot
/// be recorded.
Job runJob(Queues& queues, const Job& job, const Supervision& supervision);

}  // namespace deltagate::extract
