#pragma once

#include <boost/json/fwd.hpp>

#include "gateway/http/caller.hpp"
#include "gateway/store/store.hpp"

namespace deltagate {

struct User {
  http::Caller rights;
  /// Empty for a user who signs in by certificate only.
  std::string passwordHash;
};

/// Names match in any letter case. A change holds in every gateway once its call has returned.
void saveUser(Store& store, const User& user);
/// Throws NOT_FOUND.
void removeUser(Store& store, std::string_view name);

std::vector<User> loadUsers(Snapshot& snapshot);
/// Changes whenever any user does.
std::string usersRevision(Snapshot& snapshot);

/// Without the password's hash.
boost::json::object toJson(const http::Caller& rights);

}  // namespace deltagate
