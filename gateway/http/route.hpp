#pragma once

#include <functional>
#include <string>
#include <vector>

#include "gateway/http/request.hpp"

namespace deltagate::http {

/// One row of the gateway's one table of routes. The router checks the caller's rights from this
/// row alone, before the handler runs.
struct Route {
  std::string method;
  /// "/api/datasources/{name}/records"
  std::string pattern;
  /// The caller needs one of these. With none, the route is open to anybody.
  std::vector<Role> roles;
  /// What the role must hold for. Without it, the handler lists only what the caller `may` see.
  std::function<Subject(const Request&)> subject;
  /// Runs on the connection's own thread, so it may block. An `Error` becomes `responseFor` it.
  std::function<Response(Request&)> handler;
  /// For SOAP, whose body says who calls and about what: the handler must go to the `Gate` itself.
  bool admitsInBody = false;
};

using Routes = std::vector<Route>;

}  // namespace deltagate::http
