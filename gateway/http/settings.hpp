#pragma once

#include <chrono>
#include <string>

#include "datasource/limits.hpp"

namespace deltagate::http {

struct TlsFiles {
  std::string certificate;
  std::string key;
  /// If given, a client may sign in with a certificate that one of these authorities issued.
  std::string clientAuthorities;
};

struct Settings {
  /// HOST:PORT; port 0 picks a free one.
  std::string listen = "127.0.0.1:8000";
  /// Where clients reach the gateway, if that differs from what their requests say.
  std::string publicUrl;
  /// Plain HTTP if there is no certificate.
  TlsFiles tls;
  std::size_t messageBytes = Limits().messageBytes;
  std::size_t inFlightBytes = 512 * mebibyte;
  std::size_t connections = 2048;
  /// For a request's head, for any one read or write, and for a turn at the memory in flight.
  std::chrono::seconds timeout{30};
  std::chrono::seconds idleTimeout{120};
};

/// A body that arrives more slowly than this, once `timeout` is used up, is cut off.
inline constexpr std::size_t slowestBytesPerSecond = 4 * kibibyte;
inline constexpr std::size_t headBytes = 32 * kibibyte;

}  // namespace deltagate::http
