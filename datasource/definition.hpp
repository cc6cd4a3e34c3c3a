#pragma once

#include "datasource/datasource.hpp"
#include "datasource/limits.hpp"
#include "datasource/section.hpp"

namespace deltagate {

/// Reads the `[datasource]` table of a definition. Throws INVALID_DEFINITION.
DataSource readDataSource(const Section& table, const Limits& limits = {});

/// The definition as TOML, with defaults left out. Reading it gives the same DataSource.
std::string writeDefinition(const DataSource& source);

}  // namespace deltagate
