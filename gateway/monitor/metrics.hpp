#pragma once

#include "gateway/http/caller.hpp"
#include "gateway/queue/queues.hpp"

namespace deltagate::monitor {

/// Counts this gateway's requests, and reads all else from the store when it is asked. Safe across
/// threads.
class Metrics {
 public:
  explicit Metrics(Queues& queues);
  Metrics(const Metrics&) = delete;
  Metrics& operator=(const Metrics&) = delete;
  ~Metrics();

  void count(const std::string& route, int status, double seconds);

  /// What the caller may see, in Prometheus's text format.
  std::string write(const http::Caller& caller);

 private:
  class Requests;

  Queues& queues_;
  std::unique_ptr<Requests> requests_;
};

}  // namespace deltagate::monitor
