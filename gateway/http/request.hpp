#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "datasource/byte_source.hpp"
#include "datasource/error.hpp"
#include "gateway/http/caller.hpp"

namespace deltagate::http {

using Pairs = std::vector<std::pair<std::string, std::string>>;

/// A request's body, with its chunks joined and its compression undone. Reading throws TOO_LARGE,
/// BUSY, or MALFORMED_MESSAGE if the body ends early.
class Body : public ByteSource {
 public:
  /// Reads on to the end, and gives the whole body, from its start. Nothing if it is over
  /// `limit::keptBodyBytes` or cannot be read. For keeping a refused message.
  virtual std::optional<std::string_view> whole() = 0;
};

/// Valid while its response streams, but `body` only while its handler runs.
struct Request {
  std::string method;
  /// The path's segments and the query's parameters, decoded.
  std::vector<std::string> path;
  Pairs query;
  Pairs headers;
  Body* body = nullptr;
  /// The client's address, and the name in its certificate if it showed a trusted one.
  std::string peer;
  std::string certifiedName;
  /// Where clients reach the gateway, with no slash at the end.
  std::string baseUrl;
  /// Set by the router: what stood for `{name}` in the route's pattern, and who is calling.
  Pairs captures;
  Caller caller;

  /// Names match in any letter case.
  [[nodiscard]] std::optional<std::string_view> header(std::string_view name) const;
  [[nodiscard]] std::optional<std::string_view> parameter(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> parameters(std::string_view name) const;
  /// A parameter that is a whole number of 0 or more. Throws INVALID_REQUEST.
  [[nodiscard]] std::optional<std::uint64_t> count(std::string_view name) const;
  [[nodiscard]] std::string_view capture(std::string_view name) const;
  /// The header Idempotency-Key, without its quotes; empty if absent.
  [[nodiscard]] std::string_view idempotencyKey() const;

  /// From Content-Type: the type in lower case, and one of its parameters. Empty if absent.
  [[nodiscard]] std::string mediaType() const;
  [[nodiscard]] std::string mediaParameter(std::string_view name) const;
};

/// Without the blanks and double quotes around it.
std::string_view unquote(std::string_view text);

struct Response {
  using Write = std::function<void(std::string_view)>;

  int status = 200;
  std::string contentType;
  std::string body;
  Pairs headers;
  /// If set, it writes the rest of the body piece by piece. Should it throw, the connection is cut,
  /// so that no client takes a part for the whole.
  std::function<void(const Write&)> stream;
};

/// The status, and headers such as Retry-After, that go with an error; its body is the JSON form.
Response responseFor(const Error& error, const Request& request);

/// The exception that is being handled, as an `Error`. One that was not foreseen is logged.
Error currentError();

}  // namespace deltagate::http
