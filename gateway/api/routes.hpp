#pragma once

#include "gateway/http/route.hpp"
#include "gateway/queue/queues.hpp"

namespace deltagate::api {

/// The whole JSON API, under /api.
http::Routes routes(Queues& queues);

}  // namespace deltagate::api
