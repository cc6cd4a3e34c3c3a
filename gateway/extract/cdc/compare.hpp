#pragma once

#include "gateway/extract/cdc/state.hpp"

namespace deltagate::extract::cdc {

/// One round of `compare`: reads the whole table, and captures how it differs from the baseline.
/// That is a copy of the last round's rows, which the store keeps in pages, ordered by their keys.
void captureByComparing(const Context& context, tables::Database& database, State state);

}  // namespace deltagate::extract::cdc
