#include "gateway/http/caller.hpp"

#include <algorithm>

#include "datasource/text.hpp"

namespace deltagate::http {

const std::vector<std::string>& roleNames() {
  static const std::vector<std::string> names{"sender", "reader", "subscriber", "admin"};
  return names;
}

Role readRole(const std::string& name) {
  return static_cast<Role>(std::ranges::find(roleNames(), name) - roleNames().begin());
}

bool Caller::has(Role role) const {
  return std::ranges::any_of(roles, [&](Role held) {
    return held == role || held == Role::Admin ||
           (held == Role::Subscriber && role == Role::Reader);
  });
}

bool Caller::may(Role role, const Subject& subject) const {
  return has(role) && (subjects.empty() || std::ranges::any_of(subjects, [&](const Subject& own) {
                         return own.kind == subject.kind &&
                                equalIgnoringCase(own.name, subject.name);
                       }));
}

}  // namespace deltagate::http
