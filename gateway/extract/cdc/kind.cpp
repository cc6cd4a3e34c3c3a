#include "gateway/extract/cdc/kind.hpp"

namespace deltagate::extract::cdc {

void addSourceKinds(std::vector<SourceKind>& /*kinds*/) {}

}  // namespace deltagate::extract::cdc
