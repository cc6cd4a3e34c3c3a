#pragma once

#include "gateway/extract/cdc/change_log.hpp"

namespace deltagate::extract::cdc {

/// One round of `triggers`. The first reads the table, and drops what the log holds in that same
/// snapshot. Each later one captures the log. It also reads the table whenever changes could have
/// passed the triggers by, and goes on only if the rows are what the changes add up to.
void captureFromLog(const Context& context, tables::Database& database, ChangeLog& log,
                    State state);

}  // namespace deltagate::extract::cdc
