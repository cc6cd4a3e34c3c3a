#pragma once

#include "datasource/byte_source.hpp"
#include "datasource/checker.hpp"
#include "datasource/limits.hpp"

namespace deltagate {

/// Feeds JSON records to `checker`, which the caller then finishes: an array of objects, one
/// object after another (JSON Lines), or `{"records": [...]}`. A number keeps every digit.
/// `encoding` is a name that iconv knows, or empty for UTF-8.
///
/// Throws MALFORMED_MESSAGE for input that is not JSON, TOO_LARGE past `limits.nestingLevels`, and
/// INVALID_REQUEST for an unknown encoding.
void readJson(ByteSource& bytes, Checker& checker, std::string_view encoding = {},
              const Limits& limits = {});

}  // namespace deltagate
