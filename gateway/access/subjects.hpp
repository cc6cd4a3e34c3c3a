#pragma once

#include "gateway/http/gate.hpp"
#include "gateway/queue/queues.hpp"

namespace deltagate {

/// What rights on a DataSource are kept under, for either of its names. An unknown name stands
/// for itself, so that a caller who is limited to others cannot tell which names exist.
http::Subject dataSourceSubject(Queues& queues, std::string_view name);

/// `Catalog::find` for a caller who has one of `roles` on that DataSource; else NOT_AUTHORIZED.
QueuePtr findAllowed(Queues& queues, const http::Caller& caller, std::span<const http::Role> roles,
                     std::string_view name);

}  // namespace deltagate
