#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "datasource/limits.hpp"

namespace deltagate::client {

/// Names and values, in order.
using Headers = std::vector<std::pair<std::string, std::string>>;

/// How to reach a server and sign in. Empty texts are not used.
struct Settings {
  /// HTTP Basic, sent with the first request.
  std::string user;
  std::string password;
  std::string bearerToken;
  /// PEM files. `caFile` replaces the system's authorities; the key may be in the certificate's.
  std::string caFile;
  std::string certificateFile;
  std::string keyFile;
  std::chrono::milliseconds connectTimeout = std::chrono::seconds(30);
  /// For a whole request with its response; 0 is no limit.
  std::chrono::milliseconds timeout = std::chrono::minutes(5);
  std::size_t responseBytes = 1 * mebibyte;
  /// A request that meets a kept connection as it closes is sent again on a new one. Switch this
  /// off where the receiver could not tell that it is the same request.
  bool keepAlive = true;
};

struct Response {
  int status = 0;
  Headers headers;
  /// The first `Settings::responseBytes` of it.
  std::string body;

  [[nodiscard]] bool succeeded() const { return status / 100 == 2; }
  /// By a name in any letter case.
  [[nodiscard]] std::optional<std::string_view> header(std::string_view name) const;
  /// What `Retry-After` asks for, given as seconds or as a date.
  [[nodiscard]] std::optional<std::chrono::seconds> retryAfter() const;
};

/// An HTTP client that keeps its connection open; each thread needs its own. It verifies TLS and
/// follows no redirect. No error of it shows a password, a header's value or a URL's query.
class Connection {
 public:
  explicit Connection(const Settings& settings = {});
  Connection(Connection&& other) noexcept;
  Connection& operator=(Connection&& other) noexcept;
  ~Connection();

  /// Returns whatever the server answers, with any status. Without an answer it throws:
  /// - BUSY if another try may help (refused, dropped, timed out); the request may have arrived;
  /// - INVALID_REQUEST as `checkUrl` and `checkHeader` do;
  /// - FAILED for the rest, such as a certificate, and within a second of a request to `stop`.
  Response post(const std::string& url, const Headers& headers, std::string_view body,
                const std::stop_token& stop = {});
  Response get(const std::string& url, const std::stop_token& stop = {});

 private:
  class Transfer;
  std::unique_ptr<Transfer> transfer_;
};

/// Throws INVALID_REQUEST unless this is an http or https URL with no user or password in it.
void checkUrl(const std::string& url);

/// Throws INVALID_REQUEST unless the name is a token and the value has no control character.
void checkHeader(std::string_view name, std::string_view value);

/// Whether a request to a URL that has been checked would leave this machine without TLS.
bool isExposed(const std::string& url);

/// A URL as a message may show it: without its query, which can hold a secret.
std::string showUrl(std::string_view url);

}  // namespace deltagate::client
