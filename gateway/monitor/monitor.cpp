#include "gateway/monitor/monitor.hpp"

namespace deltagate::monitor {

http::Routes Monitor::routes() {
  const auto health = [this](http::Request& /*request*/) {
    queues_.store.get("health");
    return http::Response{200, "text/plain", "ok\n"};
  };
  return {{"GET", "/healthz", {}, {}, health}};
}

http::Router::Observer Monitor::observer() { return {}; }

}  // namespace deltagate::monitor
