#pragma once

#include "gateway/http/route.hpp"
#include "gateway/queue/queues.hpp"

namespace deltagate::api {

/// /api/datasources: their status, their records and their subscribers.
http::Routes queueRoutes(Queues& queues);

/// The DataSources that the caller may read.
std::vector<QueuePtr> visibleQueues(Queues& queues, const http::Caller& caller);

}  // namespace deltagate::api
