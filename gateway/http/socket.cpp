#include "gateway/http/socket.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <system_error>
#include <thread>

#include "datasource/error.hpp"
#include "datasource/text.hpp"

namespace deltagate::http {
namespace {

struct Address {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;

  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }

  /// The host as a URL spells it, and the port.
  std::pair<std::string, std::string> spell() {
    std::array<char, NI_MAXHOST> host{};
    std::array<char, NI_MAXSERV> port{};
    getnameinfo(get(), size, host.data(), host.size(), port.data(), port.size(),
                NI_NUMERICHOST | NI_NUMERICSERV);
    return {storage.ss_family == AF_INET6 ? fmt::format("[{}]", host.data()) : host.data(),
            port.data()};
  }
};

void enable(const Descriptor& descriptor, int level, int option) {
  const int on = 1;
  setsockopt(descriptor.get(), level, option, &on, sizeof on);
}

template <class Call>
std::size_t transfer(const Call& call) {
  ssize_t size = call();
  while (size < 0 && errno == EINTR) {
    size = call();
  }
  return size < 0 ? 0 : static_cast<std::size_t>(size);
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) {
    ::close(number_);
  }
}

Socket::Socket(Descriptor descriptor, std::string peer)
    : descriptor_(std::move(descriptor)), peer_(std::move(peer)) {
  enable(descriptor_, IPPROTO_TCP, TCP_NODELAY);
}

template <class Step>
auto Socket::until(Clock::time_point deadline, const Step& step) {
  deadline_.store(deadline, std::memory_order_relaxed);
  const auto result = step();
  deadline_.store(Clock::time_point::max(), std::memory_order_relaxed);
  return result;
}

bool Socket::startTls(TlsContext& context, Clock::time_point deadline) {
  return until(deadline, [&] { return tls_.emplace(context, descriptor_.get()).handshake(); });
}

std::size_t Socket::read(std::span<char> buffer, Clock::time_point deadline) {
  return until(deadline, [&] {
    return tls_ ? tls_->read(buffer) : transfer([&] {
      return ::recv(descriptor_.get(), buffer.data(), buffer.size(), 0);
    });
  });
}

bool Socket::write(std::string_view bytes, Clock::duration patience) {
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, 256 * kibibyte);
    const std::size_t written = until(Clock::now() + patience, [&] {
      return tls_ ? tls_->write(piece) : transfer([&] {
        return ::send(descriptor_.get(), piece.data(), piece.size(), MSG_NOSIGNAL);
      });
    });
    if (written == 0) {
      return false;
    }
    bytes.remove_prefix(written);
  }
  return true;
}

void Socket::finishWriting() {
  until(Clock::now() + std::chrono::seconds(1), [&] {
    if (tls_) {
      tls_->notifyClose();
    }
    return ::shutdown(descriptor_.get(), SHUT_WR);
  });
}

void Socket::cut() { ::shutdown(descriptor_.get(), SHUT_RDWR); }

bool Socket::cutIfIdle() {
  const bool idle = idle_.exchange(false);
  if (idle) {
    cut();
  }
  return idle;
}

Listener::Listener(const std::string& address) {
  const auto fail = [&](std::string_view why) {
    throw Error(ErrorName::Failed, fmt::format("Cannot listen on {}: {}.", quote(address), why));
  };
  const std::size_t colon = address.rfind(':');
  const std::string port = address.substr(colon + 1);
  if (colon == std::string::npos || port.empty() || port.size() > 5 || !allDigits(port) ||
      std::stoi(port) > UINT16_MAX) {
    fail("write it as HOST:PORT, such as 127.0.0.1:8000");
  }
  std::string host = address.substr(0, colon);
  std::erase_if(host, [](char c) { return c == '[' || c == ']'; });
  const addrinfo hints{.ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int status =
          getaddrinfo(host.empty() ? nullptr : host.c_str(), port.c_str(), &hints, &first);
      status != 0) {
    fail(gai_strerror(status));
  }
  const Handle<addrinfo, freeaddrinfo> found(first);
  descriptor_ =
      Descriptor(::socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  enable(descriptor_, SOL_SOCKET, SO_REUSEADDR);
  Address bound;
  if (::bind(descriptor_.get(), found->ai_addr, found->ai_addrlen) != 0 ||
      ::listen(descriptor_.get(), SOMAXCONN) != 0 ||
      ::getsockname(descriptor_.get(), bound.get(), &bound.size) != 0) {
    fail(std::generic_category().message(errno));
  }
  const auto [boundHost, boundPort] = bound.spell();
  address_ = boundHost + ':' + boundPort;
  loopback_ = isLoopbackHost(boundHost);
}

std::unique_ptr<Socket> Listener::accept(std::chrono::milliseconds patience) {
  pollfd waiting{descriptor_.get(), POLLIN, 0};
  if (::poll(&waiting, 1, static_cast<int>(patience.count())) <= 0) {
    return nullptr;
  }
  Address peer;
  Descriptor accepted(::accept4(descriptor_.get(), peer.get(), &peer.size, SOCK_CLOEXEC));
  if (accepted.get() < 0) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));  // perhaps out of descriptors
    return nullptr;
  }
  return std::make_unique<Socket>(std::move(accepted), peer.spell().first);
}

bool isLoopbackHost(std::string_view host) {
  in_addr address{};
  return equalIgnoringCase(host, "localhost") || host == "[::1]" ||
         (host.starts_with("127.") && inet_pton(AF_INET, std::string(host).c_str(), &address) == 1);
}

}  // namespace deltagate::http
