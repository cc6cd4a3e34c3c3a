#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace deltagate::http {

/// A subscriber may also read, and an admin may do everything.
enum class Role : std::uint8_t { Sender, Reader, Subscriber, Admin };

/// "sender" and so on, in the order of `Role`.
const std::vector<std::string>& roleNames();
/// For one of `roleNames`.
Role readRole(const std::string& name);

/// What a right can be limited to, by the name that it is stored under.
struct Subject {
  enum class Kind : std::uint8_t { DataSource, Extraction };

  Kind kind = Kind::DataSource;
  std::string name;

  bool operator==(const Subject&) const = default;
};

/// Who makes a request. On a gateway that has no users it is a nameless admin.
struct Caller {
  std::string name;
  std::vector<Role> roles;
  /// If there are any, the roles hold for these alone.
  std::vector<Subject> subjects;

  /// Whether the caller has the role for anything at all.
  [[nodiscard]] bool has(Role role) const;
  /// For leaving out of a list what the caller must not see.
  [[nodiscard]] bool may(Role role, const Subject& subject) const;
};

}  // namespace deltagate::http
