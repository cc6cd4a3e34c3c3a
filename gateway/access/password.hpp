#pragma once

#include <string>
#include <string_view>

namespace deltagate {

/// A salted scrypt hash, which names its own cost: "scrypt$15$8$3$SALT$HASH". Making or checking
/// one takes 32 MiB and about a tenth of a second, on purpose.
std::string hashPassword(std::string_view password);

/// Takes as long for an empty or unreadable `hash`, which nothing matches.
bool matchesHash(std::string_view password, std::string_view hash);

/// A quick digest, salted with something that only this process knows, by which a password that
/// has been checked is recognised.
class PasswordTag {
 public:
  PasswordTag();
  [[nodiscard]] std::string of(std::string_view password, std::string_view hash) const;

 private:
  std::string salt_;
};

}  // namespace deltagate
