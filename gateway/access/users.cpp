#include "gateway/access/users.hpp"

#include <fmt/core.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "datasource/json_forms.hpp"
#include "datasource/text.hpp"
#include "gateway/queue/fresh.hpp"

namespace deltagate {
namespace {

namespace json = boost::json;
using Kind = http::Subject::Kind;

constexpr std::string_view revisionKey = "counter/users";
constexpr std::array<std::pair<Kind, const char*>, 2> subjectLists{
    {{Kind::DataSource, "datasources"}, {Kind::Extraction, "extractions"}}};

std::string keyOf(std::string_view name) { return "user/" + lowerCase(name); }

void changeUsers(Store& store, const std::function<void(Transaction&)>& change) {
  store.write(revisionKey, [&](Transaction& transaction) {
    change(transaction);
    transaction.put(revisionKey, std::to_string(std::stoull(usersRevision(transaction)) + 1));
  });
  waitUntilSeenEverywhere();
}

User parseUser(const json::value& stored) {
  User user{{.name = textAt(stored, "name")}, textAt(stored, "password_hash")};
  for (const std::string& role : textsFromJson(stored.at("roles"))) {
    user.rights.roles.push_back(http::readRole(role));
  }
  for (const auto& [kind, list] : subjectLists) {
    for (std::string& name : textsFromJson(stored.at(list))) {
      user.rights.subjects.push_back({kind, std::move(name)});
    }
  }
  return user;
}

}  // namespace

void saveUser(Store& store, const User& user) {
  const std::string& name = user.rights.name;
  if (!isName(name, "_-.@")) {
    throw Error(
        ErrorName::InvalidRequest,
        fmt::format(
            "{} is not a user's name, which has up to {} letters, digits and signs out of _-.@",
            quote(name), limit::nameCharacters));
  }
  json::object stored = toJson(user.rights);
  stored["password_hash"] = user.passwordHash;
  changeUsers(store, [&](Transaction& transaction) {
    transaction.put(keyOf(name), json::serialize(stored));
  });
}

void removeUser(Store& store, std::string_view name) {
  changeUsers(store, [&](Transaction& transaction) {
    if (!transaction.get(keyOf(name))) {
      throw Error(ErrorName::NotFound, fmt::format("There is no user {}.", quote(name)));
    }
    transaction.erase(keyOf(name));
  });
}

std::vector<User> loadUsers(Snapshot& snapshot) {
  std::vector<User> users;
  for (const Entry& entry : snapshot.list(keyOf(""))) {
    users.push_back(parseUser(json::parse(entry.value)));
  }
  return users;
}

std::string usersRevision(Snapshot& snapshot) { return snapshot.get(revisionKey).value_or("0"); }

json::object toJson(const http::Caller& rights) {
  std::vector<std::string> roles;
  roles.reserve(rights.roles.size());
  for (const http::Role role : rights.roles) {
    roles.push_back(http::roleNames().at(static_cast<std::size_t>(role)));
  }
  json::object object{{"name", rights.name}, {"roles", toJson(roles)}};
  for (const auto& [kind, list] : subjectLists) {
    json::array& names = object[list].emplace_array();
    for (const http::Subject& subject : rights.subjects) {
      if (subject.kind == kind) {
        names.emplace_back(subject.name);
      }
    }
  }
  return object;
}

}  // namespace deltagate
