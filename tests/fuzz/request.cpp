// Sends any bytes to a gateway in this process: as they are, or as a SOAP request's body if they
// start with <. No request may be answered with FAILED, which is an exception nobody foresaw.

#include <arpa/inet.h>
#include <fmt/core.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "gateway/http/server.hpp"
#include "gateway/soap/queue_service.hpp"
#include "gateway/soap/rfc_service.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace deltagate::fuzz {
namespace {

/// Serves from a store in the working directory until the process ends, and returns the port.
std::uint16_t startGateway() {
  struct Gateway {
    std::unique_ptr<Store> store = openStore("fuzz.db", IfMissing::Create);
    Queues queues{*store};
    http::Server server{{.listen = "127.0.0.1:0", .messageBytes = mebibyte}};
    http::Gate gate{{[] { return false; }, {}}, true, {}};
    std::atomic<bool> stopping = false;
  };
  static auto* const gateway = new Gateway;
  spdlog::set_level(spdlog::level::err);
  for (const char* name : {"sales", "customers", "types"}) {
    gateway->queues.catalog.activate(sample(name));
  }
  gateway->queues.poster.stopWaiting();
  std::thread([] {
    const soap::Context context{gateway->queues, gateway->gate, Limits().nestingLevels};
    http::Routes routes = soap::rfcRoutes(context);
    std::ranges::move(soap::queueRoutes(context), std::back_inserter(routes));
    gateway->server.run(http::Router(routes, gateway->gate), gateway->stopping);
  }).detach();
  const std::string url = gateway->server.url();
  return static_cast<std::uint16_t>(std::stoi(url.substr(url.rfind(':') + 1)));
}

}  // namespace

void tryInput(std::string_view input) {
  static const sockaddr_in address{AF_INET, htons(startGateway()), {htonl(INADDR_LOOPBACK)}};
  const bool forQueue = input.find("urn:deltagate:queue") != std::string_view::npos;
  const std::string request =
      input.starts_with('<')
          ? fmt::format("POST {} HTTP/1.1\r\nContent-Length: {}\r\n\r\n{}",
                        forQueue ? "/soap/queue" : "/sap/bc/soap/rfc", input.size(), input)
          : std::string(input);
  const http::Descriptor client(::socket(AF_INET, SOCK_STREAM, 0));
  require(client.get() >= 0 && ::connect(client.get(), reinterpret_cast<const sockaddr*>(&address),
                                         sizeof address) == 0);
  ::send(client.get(), request.data(), request.size(), MSG_NOSIGNAL);
  ::shutdown(client.get(), SHUT_WR);
  std::string reply;
  std::array<char, 4096> buffer{};
  for (ssize_t size = 0; (size = ::read(client.get(), buffer.data(), buffer.size())) > 0;) {
    reply.append(buffer.data(), static_cast<std::size_t>(size));
  }
  // A refusal may quote the request, in which the fuzzer will have put these very words.
  for (const char* failure : {"<Name>FAILED<", R"("name":"FAILED")"}) {
    require(reply.find(failure) == std::string::npos || input.find(failure) != std::string::npos);
  }
}

}  // namespace deltagate::fuzz
