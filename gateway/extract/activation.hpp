#pragma once

#include "gateway/extract/connection.hpp"
#include "gateway/extract/definition.hpp"
#include "gateway/queue/queues.hpp"

namespace deltagate::extract {

Activation::Outcome activate(Store& store, const Connection& connection);

/// Looks at the source and the destination first, and refuses a pair that makes no sense. A change
/// is a CONFLICT while a job runs.
Activation::Outcome activate(Queues& queues, const Extraction& extraction);

/// Throws CONFLICT while an extraction uses it.
void remove(Store& store, const Connection& connection);

/// With its jobs and its subscriber. What it has written stays.
void remove(Queues& queues, const Extraction& extraction, IfUnconfirmed ifUnconfirmed);

}  // namespace deltagate::extract
