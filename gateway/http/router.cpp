#include "gateway/http/router.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <chrono>
#include <filesystem>

#include "datasource/text.hpp"

namespace deltagate::http {
namespace {

bool isCapture(const std::string& segment) { return segment.starts_with('{'); }

bool fits(const std::string& pattern, const std::string& segment) {
  return isCapture(pattern) || equalIgnoringCase(pattern, segment);
}

/// With no query, which may hold a password.
std::string describePath(const Request& request) {
  return excerpt(fmt::format("/{}", fmt::join(request.path, "/")), 200);
}

}  // namespace

Router::Router(const Routes& routes, const Gate& gate, Observer observer)
    : gate_(gate), observer_(std::move(observer)) {
  for (const Route& route : routes) {
    const std::filesystem::path segments = std::filesystem::path(route.pattern).relative_path();
    entries_.push_back({route, {segments.begin(), segments.end()}});
  }
}

bool Router::needsFullStack(const Request& request) const {
  return std::ranges::any_of(entries_, [&](const Entry& entry) {
    return entry.route.needsFullStack && std::ranges::equal(entry.segments, request.path, fits);
  });
}

const Route* Router::find(Request& request, std::string& otherMethods) const {
  for (const auto& [route, segments] : entries_) {
    if (!std::ranges::equal(segments, request.path, fits)) {
      continue;
    }
    if (route.method != request.method && (route.method != "GET" || request.method != "HEAD")) {
      otherMethods += (otherMethods.empty() ? "" : ", ") + route.method;
      continue;
    }
    for (std::size_t i = 0; i < segments.size(); ++i) {
      if (isCapture(segments[i])) {
        request.captures.emplace_back(segments[i].substr(1, segments[i].size() - 2),
                                      request.path[i]);
      }
    }
    return &route;
  }
  return nullptr;
}

Response Router::run(const Route* route, Request& request, const std::string& otherMethods) const {
  if (route == nullptr) {
    gate_.signIn(request);
    if (otherMethods.empty()) {
      throw Error(ErrorName::NotFound,
                  fmt::format("There is nothing at {}.", describePath(request)));
    }
    Response response =
        responseFor({ErrorName::InvalidRequest,
                     fmt::format("{} takes only {}.", describePath(request), otherMethods)},
                    request);
    response.status = 405;
    response.headers.emplace_back("Allow", otherMethods);
    return response;
  }
  if (!route->roles.empty() && !route->admitsInBody) {
    gate_.signIn(request);
    Gate::require(request.caller, route->roles);
    if (route->subject) {
      Gate::require(request.caller, route->roles, route->subject(request));
    }
  }
  return route->handler(request);
}

Response Router::answer(Request& request) const {
  const auto start = std::chrono::steady_clock::now();
  std::string otherMethods;
  const Route* const route = find(request, otherMethods);
  Response response;
  try {
    response = run(route, request, otherMethods);
  } catch (const std::exception&) {
    response = responseFor(currentError(), request);
  }
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  if (observer_) {
    observer_(route == nullptr ? std::string() : route->pattern, response.status, taken.count());
  }
  if (const auto level = response.status < 400 ? spdlog::level::debug : spdlog::level::info;
      spdlog::should_log(level)) {
    spdlog::log(level, "{} {} {} {} {} {:.1f} ms", request.peer,
                request.caller.name.empty() ? "-" : request.caller.name, excerpt(request.method),
                describePath(request), response.status, taken.count() * 1000);
  }
  return response;
}

}  // namespace deltagate::http
