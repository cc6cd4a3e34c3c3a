#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace deltagate {

/// Why something was refused. The spelling that users see is stable; see `spelling`.
enum class ErrorName : std::uint8_t {
  MalformedMessage,
  UnknownDataSource,
  InvalidRecords,
  MessageIdReused,
  MessageIdRequired,
  TooLarge,
  NotAuthorized,
  Busy,
  StoreUnavailable,
  StoreDamaged,
  InvalidDefinition,
  InvalidRequest,
  NotFound,
  Conflict,
  Failed,
};

/// "MALFORMED_MESSAGE" and so on.
std::string_view spelling(ErrorName name);

/// Whether the same request can succeed later without being changed.
bool worthRetrying(ErrorName name);

/// One thing that is wrong with a message. Records and lines count from 1; 0 means "none".
struct Problem {
  std::uint64_t record = 0;
  std::string field;
  std::string value;
  std::uint64_t line = 0;
  std::string text;
};

/// "sales.csv:214: record 213, AMOUNT: ...", or "line 214: ..." where there is no file.
std::string describe(const Problem& problem, std::string_view file = {});

/// The one error type. Its text says what happened and what to do, the same on every interface.
class Error : public std::runtime_error {
 public:
  Error(ErrorName name, const std::string& text, std::vector<Problem> problems = {});

  [[nodiscard]] ErrorName name() const { return name_; }
  [[nodiscard]] const std::vector<Problem>& problems() const { return problems_; }

  /// The text, and below it one line for each problem.
  [[nodiscard]] std::string report(std::string_view file = {}) const;

 private:
  ErrorName name_;
  std::vector<Problem> problems_;
};

}  // namespace deltagate
