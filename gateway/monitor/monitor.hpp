#pragma once

#include "gateway/http/router.hpp"
#include "gateway/monitor/health.hpp"
#include "gateway/monitor/metrics.hpp"
#include "gateway/monitor/throughput.hpp"

namespace deltagate::monitor {

/// What operators and their tools look at. It starts threads. Safe across threads.
class Monitor {
 public:
  explicit Monitor(Queues& queues)
      : queues_(queues), health_(queues.store), metrics_(queues), throughput_(queues) {}

  /// These refer to this object.
  http::Routes routes();
  http::Router::Observer observer();

 private:
  [[nodiscard]] http::Response describeGateway(const http::Caller& caller);

  Queues& queues_;
  Health health_;
  Metrics metrics_;
  Throughput throughput_;
};

}  // namespace deltagate::monitor
