#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "datasource/handle.hpp"
#include "gateway/http/settings.hpp"

struct ssl_ctx_st;
struct ssl_st;

namespace deltagate::http {

void freeTlsSession(ssl_st* session);

/// A server's certificate, for TLS 1.2 and later. Safe across threads.
class TlsContext {
 public:
  /// Throws FAILED if the files cannot be used.
  explicit TlsContext(TlsFiles files);

  /// For a new connection. If the files have changed it reads them again, and if they cannot be
  /// used, as in the middle of a renewal, it goes on with what it has.
  std::shared_ptr<ssl_ctx_st> current();

 private:
  [[nodiscard]] std::vector<std::filesystem::file_time_type> modificationTimes() const;
  [[nodiscard]] std::shared_ptr<ssl_ctx_st> load() const;

  TlsFiles files_;
  std::mutex mutex_;
  std::vector<std::filesystem::file_time_type> modified_;
  std::shared_ptr<ssl_ctx_st> context_;
};

/// TLS on a blocking socket. Reads and writes give 0 on any failure.
class TlsSession {
 public:
  TlsSession(TlsContext& context, int descriptor);

  bool handshake();
  std::size_t read(std::span<char> buffer);
  std::size_t write(std::string_view bytes);
  void notifyClose();

  /// The common name in the client's verified certificate; empty if it showed none.
  [[nodiscard]] std::string certifiedName() const;

 private:
  Handle<ssl_st, freeTlsSession> session_;
};

}  // namespace deltagate::http
