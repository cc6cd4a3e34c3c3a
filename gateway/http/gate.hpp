#pragma once

#include <span>

#include "gateway/http/request.hpp"

namespace deltagate::http {

struct Credentials {
  std::string user;
  /// Absent if a certificate has proved the name.
  std::optional<std::string> password;
};

/// Who may sign in. Safe across threads.
struct Directory {
  std::function<bool()> hasUsers;
  /// Nothing if the credentials are wrong. It may throw BUSY. The second argument is the client's
  /// address.
  std::function<std::optional<Caller>(const Credentials&, const std::string&)> verify;
};

/// The one place that decides who a caller is, and what they may do. Refusals are NOT_AUTHORIZED.
class Gate {
 public:
  /// With no users, only a gateway that listens on loopback lets anybody in.
  Gate(Directory directory, bool listensOnLoopback, const std::string& publicUrl);

  /// Sets `request.caller`. HTTP Basic comes first, then `fromBody`, SAP's URL parameters, and the
  /// client's certificate.
  void signIn(Request& request, const std::optional<Credentials>& fromBody = std::nullopt) const;

  /// The caller must have one of the roles, and have it for `subject` if there is one.
  static void require(const Caller& caller, std::span<const Role> roles,
                      const std::optional<Subject>& subject = std::nullopt);

 private:
  void checkHost(const Request& request) const;
  void checkOrigin(const Request& request) const;

  Directory directory_;
  bool listensOnLoopback_;
  std::string publicAuthority_;
};

}  // namespace deltagate::http
