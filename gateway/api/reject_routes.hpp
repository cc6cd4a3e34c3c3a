#pragma once

#include "gateway/http/route.hpp"
#include "gateway/queue/rejects.hpp"

namespace deltagate::api {

/// /api/rejects
http::Routes rejectRoutes(Store& store);

/// A reject is seen by those who may read its DataSource or extraction.
bool maySee(const http::Caller& caller, const RejectOwner& owner);

}  // namespace deltagate::api
