#include "gateway/access/sign_ins.hpp"

#include <spdlog/spdlog.h>

#include "datasource/text.hpp"

namespace deltagate {
namespace {

std::string failureKey(const std::string& peer, const std::string& name) {
  return peer + ' ' + excerpt(name);
}

}  // namespace

http::Directory SignIns::directory() {
  return {[this] { return !users()->byName.empty(); },
          [this](const http::Credentials& credentials, const std::string& peer) {
            return verify(credentials, peer);
          }};
}

std::shared_ptr<const SignIns::Users> SignIns::users() {
  return users_.get("", [&](std::shared_ptr<const Users> known) {
    store_.read([&](Snapshot& snapshot) {
      Users read{usersRevision(snapshot)};
      if (!known || known->revision != read.revision) {
        for (const User& user : loadUsers(snapshot)) {
          read.byName.emplace(lowerCase(user.rights.name), user);
        }
        known = std::make_shared<Users>(std::move(read));
      }
    });
    return known;
  });
}

std::optional<http::Caller> SignIns::verify(const http::Credentials& credentials,
                                            const std::string& peer) {
  const std::shared_ptr<const Users> all = users();
  const std::string name = lowerCase(credentials.user);
  const auto found = all->byName.find(name);
  const User* const user = found == all->byName.end() ? nullptr : &found->second;
  // An unknown user takes as long as a known one.
  const std::string_view hash = user == nullptr ? std::string_view() : user->passwordHash;
  if ((credentials.password && !prove(*credentials.password, hash, peer, name)) ||
      user == nullptr) {
    // What was typed as an unknown name may well be a password.
    spdlog::warn("{} failed to sign in as {}", peer, user == nullptr ? "an unknown user" : name);
    return std::nullopt;
  }
  return user->rights;
}

/// Whether the password has been right before. If not, throws BUSY once there were too many
/// guesses.
bool SignIns::isProven(const std::string& tag, const std::string& peer, const std::string& name) {
  constexpr std::size_t usersPerAddress = 10;
  const std::lock_guard lock(mutex_);
  if (const auto now = std::chrono::steady_clock::now(); now >= minuteEnds_) {
    failures_.clear();
    minuteEnds_ = now + std::chrono::minutes(1);
  }
  // A password counts as proven from one address only. Else a guesser who is being turned away
  // would still learn, at full speed, when a guess is right.
  if (proven_.contains(tag + peer)) {
    return true;
  }
  const auto reached = [&](const std::string& key, std::size_t limit) {
    const auto found = failures_.find(key);
    return found != failures_.end() && found->second >= limit;
  };
  if (reached(failureKey(peer, name), failuresPerMinute_) ||
      reached(peer, usersPerAddress * failuresPerMinute_)) {
    throw Error(ErrorName::Busy,
                "Too many sign-ins from this address have failed. Try again in a minute.");
  }
  return false;
}

bool SignIns::prove(std::string_view password, std::string_view hash, const std::string& peer,
                    const std::string& name) {
  constexpr std::size_t mostProven = 100'000;
  const std::string tag = tag_.of(password, hash);
  if (isProven(tag, peer, name)) {
    return true;
  }
  const std::lock_guard hashing(hashing_);
  if (isProven(tag, peer, name)) {  // by a request that was ahead of this one
    return true;
  }
  const bool right = matchesHash(password, hash);
  const std::lock_guard lock(mutex_);
  if (proven_.size() >= mostProven) {
    proven_.clear();
  }
  if (right) {
    proven_.insert(tag + peer);
  } else {
    ++failures_[peer];
    ++failures_[failureKey(peer, name)];
  }
  return right;
}

}  // namespace deltagate
