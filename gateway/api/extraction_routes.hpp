#pragma once

#include "gateway/http/route.hpp"
#include "gateway/queue/queues.hpp"

namespace deltagate::api {

/// /api/extractions and /api/jobs. A job that is started here is queued for a `Scheduler`.
http::Routes extractionRoutes(Queues& queues);

}  // namespace deltagate::api
