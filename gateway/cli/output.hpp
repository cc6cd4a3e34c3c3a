#pragma once

#include <boost/json/fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

// Results go to standard output, and messages to standard error. A failed write throws FAILED.

namespace deltagate::cli {

void print(std::string_view text);
void printLine(std::string_view text);
void printJson(const boost::json::value& json);

/// Aligns the columns; the first row is the heading.
void printTable(const std::vector<std::vector<std::string>>& rows);

/// If standard output is a file, waits until what was printed is on disk.
void syncOutput();

/// Prints a line to standard error.
void tell(std::string_view message);

}  // namespace deltagate::cli
