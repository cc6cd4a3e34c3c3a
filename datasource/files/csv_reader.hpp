#pragma once

#include <future>

#include "datasource/byte_source.hpp"
#include "datasource/checker.hpp"

namespace deltagate {

/// Feeds the records of a CSV file to `checker`, which the caller then finishes. What is `given`
/// (such as a request's charset, as `encoding`) overrules the DataSource's `[datasource.file]`.
/// With `std::launch::async`, another thread reads and parses ahead.
///
/// Throws MALFORMED_MESSAGE for input that is not CSV, and INVALID_REQUEST for a wrong setting.
void readCsv(ByteSource& bytes, Checker& checker, const FileSettings& given = {},
             std::launch parsing = std::launch::deferred);

}  // namespace deltagate
