#pragma once

#include "gateway/extract/source.hpp"

namespace deltagate::extract::cdc {

/// Adds the sources that capture changes to the table of kinds.
void addSourceKinds(std::vector<SourceKind>& kinds);

}  // namespace deltagate::extract::cdc
