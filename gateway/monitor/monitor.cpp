#include "gateway/monitor/monitor.hpp"

#include <fmt/core.h>

#include <boost/json/value.hpp>

#include "datasource/text.hpp"
#include "gateway/api/json_exchange.hpp"
#include "gateway/api/queue_routes.hpp"

namespace deltagate::monitor {
namespace {

using http::Request;
using http::Response;
using http::Role;

/// With Trusted Types, the browser itself refuses to turn any text into markup.
constexpr const char* contentPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'";

Response servePageFile(std::string_view name) {
  using Texts = std::map<std::string_view, std::string_view>;
  static const Texts files{
#include "embedded.inc"
  };
  static const Texts types{{".html", "text/html"},
                           {".css", "text/css"},
                           {".js", "text/javascript"},
                           {".svg", "image/svg+xml"}};
  const auto file = files.find(name);
  if (file == files.end()) {
    throw Error(ErrorName::NotFound, fmt::format("The monitor has no file {}.", quote(name)));
  }
  return {200,
          fmt::format("{}; charset=utf-8", types.at(name.substr(name.rfind('.')))),
          std::string(file->second),
          {{"Content-Security-Policy", contentPolicy}, {"Referrer-Policy", "same-origin"}}};
}

}  // namespace

/// What the page needs beyond the JSON API.
Response Monitor::describeGateway(const http::Caller& caller) {
  boost::json::object rates;
  for (const QueuePtr& queue : api::visibleQueues(queues_, caller)) {
    const std::deque<double> recent = throughput_.recent(*queue);
    rates[queue->source().name] = boost::json::array(recent.begin(), recent.end());
  }
  return api::jsonResponse({{"user", caller.name},
                            {"admin", caller.has(Role::Admin)},
                            {"step_seconds", Throughput::step.count()},
                            {"rates", rates}});
}

http::Routes Monitor::routes() {
  const auto health = [this](Request& /*request*/) {
    return health_.isReady() ? Response{200, "text/plain", "ok\n"}
                             : Response{503, "text/plain", "unavailable\n"};
  };
  const auto metrics = [this](Request& request) {
    return Response{200, "text/plain; version=0.0.4; charset=utf-8",
                    metrics_.write(request.caller)};
  };
  const auto page = [](Request& /*request*/) { return servePageFile("index.html"); };
  const auto file = [](Request& request) { return servePageFile(request.capture("file")); };
  const auto gateway = [this](Request& request) { return describeGateway(request.caller); };
  return {{"GET", "/healthz", {}, {}, health},
          {"GET", "/metrics", {Role::Reader}, {}, metrics},
          {"GET", "/", {Role::Reader}, {}, page},
          {"GET", "/monitor/gateway", {Role::Reader}, {}, gateway},
          {"GET", "/monitor/{file}", {Role::Reader}, {}, file}};
}

http::Router::Observer Monitor::observer() {
  return [this](const std::string& route, int status, double seconds) {
    metrics_.count(route, status, seconds);
    if (status >= 500) {
      health_.doubt();
    }
  };
}

}  // namespace deltagate::monitor
