#pragma once

#include "gateway/queue/rejects.hpp"

namespace deltagate::extract {

/// Posts a parked bundle once more, to where its extraction points now, and dismisses it if the
/// receiver takes it. Else it throws FAILED or BUSY. A mended body gets a new Idempotency-Key.
void resendParked(Store& store, const Reject& reject, const std::optional<std::string>& mended);

}  // namespace deltagate::extract
