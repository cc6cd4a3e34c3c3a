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
  /// Has a thread to itself, so it may block. An `Error` becomes `responseFor` it.
  std::function<Response(Request&)> handler;
  /// For SOAP, whose body says who calls and about what: the handler must go to the `Gate` itself.
  bool admitsInBody = false;
  /// A connection's thread has a small stack. A handler that opens a user's database needs a full
  /// one, since engines and drivers recurse as deep as its views are.
  bool needsFullStack = false;
};

using Routes = std::vector<Route>;

}  // namespace deltagate::http
