#pragma once

#include "datasource/filter.hpp"

namespace deltagate {

/// Reads one condition, or several joined by `and`. Throws INVALID_REQUEST.
std::vector<Condition> parseConditions(const Schema& schema, std::string_view text);

}  // namespace deltagate
