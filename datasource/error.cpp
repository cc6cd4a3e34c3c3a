#include "datasource/error.hpp"

#include <fmt/core.h>

#include <array>
#include <utility>

namespace deltagate {

std::string_view spelling(ErrorName name) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"MALFORMED_MESSAGE", "UNKNOWN_DATASOURCE", "INVALID_RECORDS", "MESSAGE_ID_REUSED",
       "MESSAGE_ID_REQUIRED", "TOO_LARGE", "NOT_AUTHORIZED", "BUSY", "STORE_UNAVAILABLE",
       "STORE_DAMAGED", "INVALID_DEFINITION", "INVALID_REQUEST", "NOT_FOUND", "CONFLICT",
       "FAILED"});
  return names.at(static_cast<std::size_t>(name));
}

bool worthRetrying(ErrorName name) {
  return name == ErrorName::Busy || name == ErrorName::StoreUnavailable;
}

std::string describe(const Problem& problem, std::string_view file) {
  std::string place;
  if (!file.empty()) {
    place =
        problem.line == 0 ? fmt::format("{}: ", file) : fmt::format("{}:{}: ", file, problem.line);
  } else if (problem.line != 0) {
    place = fmt::format("line {}: ", problem.line);
  }
  if (problem.record != 0) {
    place += fmt::format("record {}{} ", problem.record, problem.field.empty() ? ':' : ',');
  }
  if (!problem.field.empty()) {
    place += problem.field + ": ";
  }
  return place + problem.text;
}

Error::Error(ErrorName name, const std::string& text, std::vector<Problem> problems)
    : std::runtime_error(text), name_(name), problems_(std::move(problems)) {}

std::string Error::report(std::string_view file) const {
  std::string text = what();
  for (const Problem& problem : problems_) {
    text += '\n' + describe(problem, file);
  }
  return text;
}

}  // namespace deltagate
