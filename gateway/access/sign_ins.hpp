#pragma once

#include <atomic>
#include <set>

#include "gateway/access/password.hpp"
#include "gateway/access/users.hpp"
#include "gateway/http/gate.hpp"
#include "gateway/queue/fresh.hpp"

namespace deltagate {

/// Checks credentials against the store's users. The slow hash is worked out once for each right
/// password, and for a limited number of wrong ones. Safe across threads.
class SignIns {
 public:
  /// After `failuresPerMinute` wrong passwords for a user from an address, or ten times that for
  /// all users, further guesses get BUSY until the minute is over. Passwords that were right
  /// before go on working.
  SignIns(Store& store, std::size_t failuresPerMinute)
      : store_(store), failuresPerMinute_(failuresPerMinute) {}

  /// It refers to this object.
  http::Directory directory();

 private:
  struct Users {
    std::string revision;
    std::map<std::string, User> byName;
  };

  std::shared_ptr<const Users> users();
  std::optional<http::Caller> verify(const http::Credentials& credentials, const std::string& peer);
  bool isProven(const std::string& tag, const std::string& peer, const std::string& name);
  bool prove(std::string_view password, std::string_view hash, const std::string& peer,
             const std::string& name);

  Store& store_;
  std::size_t failuresPerMinute_;
  Fresh<std::shared_ptr<const Users>> users_;
  PasswordTag tag_;

  std::mutex mutex_;
  std::set<std::string> proven_;
  std::map<std::string, std::size_t> failures_;
  std::chrono::steady_clock::time_point minuteEnds_;

  /// One hash at a time, so that guessing cannot take the gateway's processors or memory.
  std::mutex hashing_;
};

}  // namespace deltagate
