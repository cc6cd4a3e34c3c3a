#include "gateway/http/gate.hpp"

#include <fmt/format.h>

#include "datasource/text.hpp"
#include "gateway/http/socket.hpp"

namespace deltagate::http {
namespace {

[[noreturn]] void refuse(const std::string& why) { throw Error(ErrorName::NotAuthorized, why); }

/// The host and port of a URL.
std::string_view authorityOf(std::string_view url) {
  const std::size_t scheme = url.find("://");
  url.remove_prefix(scheme == std::string_view::npos ? 0 : scheme + 3);
  return url.substr(0, url.find('/'));
}

std::string_view withoutPort(std::string_view authority) {
  return authority.ends_with(']') ? authority : authority.substr(0, authority.rfind(':'));
}

std::optional<Credentials> findCredentials(const Request& request,
                                           const std::optional<Credentials>& fromBody) {
  constexpr std::string_view basic = "Basic ";
  const std::string_view authorization = request.header("Authorization").value_or("");
  if (equalIgnoringCase(authorization.substr(0, basic.size()), basic)) {
    const std::string pair = decodeBase64(authorization.substr(basic.size())).value_or("");
    const std::size_t colon = std::min(pair.find(':'), pair.size());
    return Credentials{pair.substr(0, colon), pair.substr(std::min(colon + 1, pair.size()))};
  }
  if (fromBody) {
    return fromBody;
  }
  if (const auto user = request.parameter("sap-user")) {
    return Credentials{std::string(*user),
                       std::string(request.parameter("sap-password").value_or(""))};
  }
  if (!request.certifiedName.empty()) {
    return Credentials{request.certifiedName, std::nullopt};
  }
  return std::nullopt;
}

}  // namespace

Gate::Gate(Directory directory, bool listensOnLoopback, const std::string& publicUrl)
    : directory_(std::move(directory)),
      listensOnLoopback_(listensOnLoopback),
      publicAuthority_(authorityOf(publicUrl)) {}

/// A web page can make its own name resolve to this machine, but cannot hide that name.
void Gate::checkHost(const Request& request) const {
  const std::optional<std::string_view> host = request.header("Host");
  if (host && !isLoopbackHost(withoutPort(*host)) && !equalIgnoringCase(*host, publicAuthority_)) {
    refuse(
        fmt::format("This gateway has no users, so it answers only to localhost, not to {}. "
                    "Add one with `deltagate user add`.",
                    quote(*host)));
  }
}

/// A browser sends what it has signed in with even on behalf of another site's page.
void Gate::checkOrigin(const Request& request) const {
  const std::optional<std::string_view> origin = request.header("Origin");
  if (origin && !equalIgnoringCase(authorityOf(*origin), request.header("Host").value_or("")) &&
      !equalIgnoringCase(authorityOf(*origin), publicAuthority_)) {
    refuse(fmt::format("Requests from pages of {} are not served.", quote(*origin)));
  }
}

void Gate::signIn(Request& request, const std::optional<Credentials>& fromBody) const {
  if (listensOnLoopback_ && !directory_.hasUsers()) {
    request.caller = {.roles = {Role::Admin}};
    checkHost(request);
  } else if (const std::optional<Credentials> credentials = findCredentials(request, fromBody)) {
    std::optional<Caller> caller = directory_.verify(*credentials, request.peer);
    if (!caller) {
      refuse("The user or the password is wrong.");
    }
    request.caller = std::move(*caller);
  } else {
    refuse("Sign in with HTTP Basic, a WS-Security UsernameToken or a client certificate.");
  }
  checkOrigin(request);
}

void Gate::require(const Caller& caller, std::span<const Role> roles,
                   const std::optional<Subject>& subject) {
  std::vector<std::string_view> names;
  for (const Role role : roles) {
    if (subject ? caller.may(role, *subject) : caller.has(role)) {
      return;
    }
    names.emplace_back(roleNames().at(static_cast<std::size_t>(role)));
  }
  refuse(fmt::format("The user {} needs the role {}{}.", caller.name, fmt::join(names, " or "),
                     subject ? " for " + quote(subject->name) : ""));
}

}  // namespace deltagate::http
