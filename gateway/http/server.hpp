#pragma once

#include <list>

#include "gateway/http/body.hpp"
#include "gateway/http/router.hpp"
#include "gateway/http/socket.hpp"

namespace deltagate::http {

/// Serves each connection on a thread of its own, so that a handler reads its body straight from
/// the socket and may block on the store.
class Server {
 public:
  /// Takes the address at once. Throws FAILED.
  explicit Server(Settings settings);

  [[nodiscard]] std::string url() const;
  [[nodiscard]] bool listensOnLoopback() const { return listener_.isLoopback(); }

  /// Serves until `stopping` is set, and then until the requests in flight have been answered.
  void run(const Router& router, const std::atomic<bool>& stopping);

 private:
  void admit(std::unique_ptr<Socket> socket, const Router& router,
             const std::atomic<bool>& stopping);
  bool watch(bool stopping);
  void serve(Socket& socket, const Router& router, const std::atomic<bool>& stopping);
  [[nodiscard]] std::string baseUrlFor(const Request& request) const;

  Settings settings_;
  std::optional<TlsContext> tls_;
  Listener listener_;
  BodyMemory memory_;
  std::mutex mutex_;
  std::list<std::unique_ptr<Socket>> sockets_;
};

}  // namespace deltagate::http
