#pragma once

#include "gateway/http/gate.hpp"
#include "gateway/http/route.hpp"

namespace deltagate::http {

/// Finds a request's route, holds the caller to that route's roles, and runs its handler. Safe
/// across threads.
class Router {
 public:
  /// Is told of every answer: the route's pattern, or nothing if none matched, the status, and
  /// the seconds that it took.
  using Observer = std::function<void(const std::string&, int, double)>;

  /// The gate must outlive the router.
  Router(const Routes& routes, const Gate& gate, Observer observer = {});

  /// Every failure is a response too.
  Response answer(Request& request) const;

  [[nodiscard]] bool needsFullStack(const Request& request) const;

 private:
  struct Entry {
    Route route;
    std::vector<std::string> segments;
  };

  [[nodiscard]] const Route* find(Request& request, std::string& otherMethods) const;
  Response run(const Route* route, Request& request, const std::string& otherMethods) const;

  std::vector<Entry> entries_;
  const Gate& gate_;
  Observer observer_;
};

}  // namespace deltagate::http
