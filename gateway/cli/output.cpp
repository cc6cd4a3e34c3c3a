#include "gateway/cli/output.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <boost/json/serialize.hpp>
#include <cstdio>
#include <system_error>

#include "datasource/error.hpp"
#include "datasource/text.hpp"

namespace deltagate::cli {
namespace {

[[noreturn]] void cannotWrite() {
  throw Error(ErrorName::Failed,
              fmt::format("Cannot write the output: {}.", std::generic_category().message(errno)));
}

}  // namespace

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    cannotWrite();
  }
}

void printLine(std::string_view text) { print(std::string(text) + '\n'); }

void printJson(const boost::json::value& json) { printLine(boost::json::serialize(json)); }

void printTable(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], countCharacters(row[i]));
    }
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      line.append(row[i]).append(widths[i] - countCharacters(row[i]) + 2, ' ');
    }
    printLine(line.erase(line.find_last_not_of(' ') + 1));
  }
}

void syncOutput() {
  // A pipe or a terminal has nothing to sync, and says so with EINVAL.
  if (::fdatasync(STDOUT_FILENO) != 0 && errno != EINVAL) {
    cannotWrite();
  }
}

void tell(std::string_view message) {
  // There is nowhere to report that this failed, and a throw would abort the report of an error.
  const std::string line = std::string(message) + '\n';
  static_cast<void>(std::fwrite(line.data(), 1, line.size(), stderr));
}

}  // namespace deltagate::cli
