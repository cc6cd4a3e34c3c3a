#include "gateway/http/server.hpp"

#include <pthread.h>
#include <spdlog/spdlog.h>

#include <future>
#include <thread>

#include "datasource/text.hpp"
#include "gateway/http/wire.hpp"

namespace deltagate::http {
namespace {

constexpr std::chrono::milliseconds watchEvery(50);
/// Thousands of threads must fit under a cap on memory; `std::thread` has no say in this.
constexpr std::size_t stackBytes = 256 * kibibyte;

bool startDetached(std::function<void()> work) {
  using Work = std::function<void()>;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stackBytes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  const auto body = [](void* given) -> void* {
    // A thread that is woken then waits its turn, and does not interrupt the one that woke it.
    const sched_param none{};
    pthread_setschedparam(pthread_self(), SCHED_BATCH, &none);
    (*std::unique_ptr<Work>(static_cast<Work*>(given)))();
    return nullptr;
  };
  auto* const handed = new Work(std::move(work));
  pthread_t thread{};
  const bool started = pthread_create(&thread, &attributes, body, handed) == 0;
  pthread_attr_destroy(&attributes);
  if (!started) {
    delete handed;
  }
  return started;
}

std::optional<TlsContext> loadTls(const TlsFiles& files) {
  return files.certificate.empty() ? std::nullopt : std::make_optional<TlsContext>(files);
}

}  // namespace

Server::Server(Settings settings)
    : settings_(std::move(settings)),
      tls_(loadTls(settings_.tls)),
      listener_(settings_.listen),
      memory_(settings_) {}

std::string Server::url() const { return (tls_ ? "https://" : "http://") + listener_.address(); }

void Server::run(const Router& router, const std::atomic<bool>& stopping) {
  for (Clock::time_point due; !stopping;) {
    if (std::unique_ptr<Socket> socket = listener_.accept(watchEvery)) {
      admit(std::move(socket), router, stopping);
    }
    if (Clock::now() >= due) {
      watch(false);
      due = Clock::now() + watchEvery;
    }
  }
  listener_.close();
  while (watch(true)) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

/// Cuts the connections that are overdue. Returns whether there are any left.
bool Server::watch(bool stopping) {
  const Clock::time_point now = Clock::now();
  const std::lock_guard lock(mutex_);
  for (const std::unique_ptr<Socket>& socket : sockets_) {
    if (socket->deadline() < now) {
      socket->cut();
    } else if (stopping) {
      socket->cutIfIdle();
    }
  }
  return !sockets_.empty();
}

void Server::admit(std::unique_ptr<Socket> socket, const Router& router,
                   const std::atomic<bool>& stopping) {
  const std::lock_guard lock(mutex_);
  // At the limit, the oldest connection that is between requests makes room.
  if (sockets_.size() < settings_.connections ||
      std::ranges::any_of(sockets_, &Socket::cutIfIdle)) {
    const auto place = sockets_.insert(sockets_.end(), std::move(socket));
    const bool started = startDetached([this, place, &router, &stopping] {
      try {
        serve(**place, router, stopping);
      } catch (const std::exception&) {
        spdlog::warn("the connection with {} failed: {}", (*place)->peer(), currentError().what());
      }
      const std::lock_guard leaving(mutex_);
      sockets_.erase(place);
    });
    if (started) {
      return;
    }
    socket = std::move(*place);
    sockets_.erase(place);
  }
  spdlog::warn("turned {} away: {} connections are at work", socket->peer(), sockets_.size());
  if (!tls_) {
    socket->write(
        "HTTP/1.1 503 Service Unavailable\r\nRetry-After: 5\r\nConnection: close\r\n"
        "Content-Length: 0\r\n\r\n",
        settings_.timeout);
  }
}

std::string Server::baseUrlFor(const Request& request) const {
  if (!settings_.publicUrl.empty()) {
    return settings_.publicUrl;
  }
  const std::string_view host = request.header("Host").value_or("");
  const bool plain = std::ranges::all_of(host, [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view(".-_:[]").find(c) != std::string_view::npos;
  });
  return host.empty() || !plain ? url() : std::string(tls_ ? "https://" : "http://").append(host);
}

void Server::serve(Socket& socket, const Router& router, const std::atomic<bool>& stopping) {
  if (tls_ && !socket.startTls(*tls_, Clock::now() + settings_.timeout)) {
    return;
  }
  const std::string certifiedName = tls_ ? socket.tls()->certifiedName() : "";
  Wire wire(socket, settings_);
  for (bool open = true; open;) {
    Request request{.peer = socket.peer(), .certifiedName = certifiedName};
    try {
      if (!wire.readHead(request)) {
        return;
      }
    } catch (const Error& error) {
      wire.respond(request, responseFor(error, request), true);
      return;
    }
    request.baseUrl = baseUrlFor(request);
    const auto answer = [&] {
      Response response;
      {
        ArrivingBody body(wire, request.header("Content-Encoding").value_or(""),
                          wire.announcedBytes(), memory_);
        request.body = &body;
        response = router.answer(request);
        request.body = nullptr;
      }
      wire.skipBody();
      return wire.respond(request, response, stopping);
    };
    open = router.needsFullStack(request) ? std::async(std::launch::async, answer).get() : answer();
  }
}

}  // namespace deltagate::http
