#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "gateway/http/tls.hpp"

namespace deltagate::http {

using Clock = std::chrono::steady_clock;

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const { return number_; }

 private:
  int number_;
};

/// A connection, with blocking reads and writes for one thread. It keeps no timer: another thread
/// watches its deadline, and cuts it.
class Socket {
 public:
  Socket(Descriptor descriptor, std::string peer);

  /// False if the handshake fails.
  bool startTls(TlsContext& context, Clock::time_point deadline);

  /// 0 once the client has gone, or the connection was cut.
  std::size_t read(std::span<char> buffer, Clock::time_point deadline);
  /// False if it could not be written; `patience` holds for each piece.
  bool write(std::string_view bytes, Clock::duration patience);
  /// Tells the client that no more is coming.
  void finishWriting();

  /// Waiting for a request's first byte is idle. `beginRequest` is false if the cut came first.
  void beginIdling() { idle_ = true; }
  bool beginRequest() { return idle_.exchange(false); }

  [[nodiscard]] const std::string& peer() const { return peer_; }
  [[nodiscard]] const TlsSession* tls() const { return tls_ ? &*tls_ : nullptr; }

  // For the watching thread:
  /// When the read or write that is under way must end; the greatest time if there is none.
  [[nodiscard]] Clock::time_point deadline() const {
    return deadline_.load(std::memory_order_relaxed);
  }
  void cut();
  bool cutIfIdle();

 private:
  template <class Step>
  auto until(Clock::time_point deadline, const Step& step);

  Descriptor descriptor_;
  std::string peer_;
  std::optional<TlsSession> tls_;
  std::atomic<Clock::time_point> deadline_ = Clock::time_point::max();
  std::atomic<bool> idle_ = true;
};

class Listener {
 public:
  /// Throws FAILED if it cannot listen on HOST:PORT.
  explicit Listener(const std::string& address);

  /// Null if nobody connected within `patience`.
  std::unique_ptr<Socket> accept(std::chrono::milliseconds patience);
  void close() { descriptor_ = Descriptor(); }

  /// With the port that was picked.
  [[nodiscard]] const std::string& address() const { return address_; }
  [[nodiscard]] bool isLoopback() const { return loopback_; }

 private:
  Descriptor descriptor_;
  std::string address_;
  bool loopback_ = false;
};

/// Whether a host, as a URL spells it, can only mean this machine.
bool isLoopbackHost(std::string_view host);

}  // namespace deltagate::http
