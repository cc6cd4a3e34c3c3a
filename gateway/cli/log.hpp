#pragma once

#include <string>

namespace deltagate::cli {

/// Sends the log to standard error, one line for each event, as "text" or "json".
void startLog(const std::string& format, const std::string& level);

}  // namespace deltagate::cli
