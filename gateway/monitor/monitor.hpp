#pragma once

#include "gateway/http/router.hpp"
#include "gateway/queue/queues.hpp"

namespace deltagate::monitor {

/// What operators and their tools look at. Safe across threads.
class Monitor {
 public:
  explicit Monitor(Queues& queues) : queues_(queues) {}

  /// These refer to this object.
  http::Routes routes();
  http::Router::Observer observer();

 private:
  Queues& queues_;
};

}  // namespace deltagate::monitor
