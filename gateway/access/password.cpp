#include "gateway/access/password.hpp"

#include <fmt/core.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/rand.h>

#include "datasource/error.hpp"
#include "datasource/handle.hpp"
#include "datasource/text.hpp"

namespace deltagate {
namespace {

constexpr std::string_view scheme = "scrypt$15$8$3$";
constexpr std::size_t saltBytes = 16;
constexpr std::size_t hashBytes = 32;

unsigned char* bytesOf(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

void check(int status) {
  if (status != 1) {
    throw Error(ErrorName::Busy, "A password cannot be hashed now. Try again later.");
  }
}

std::string randomSalt() {
  std::string salt(saltBytes, '\0');
  check(RAND_bytes(bytesOf(salt), saltBytes));
  return encodeHex(salt);
}

std::string hashWith(std::string_view password, std::string salt) {
  std::string hash(hashBytes, '\0');
  check(EVP_PBE_scrypt(password.data(), password.size(), bytesOf(salt), salt.size(), 1U << 15U, 8,
                       3, 64 * mebibyte, bytesOf(hash), hash.size()));
  return fmt::format("{}{}${}", scheme, salt, encodeHex(hash));
}

}  // namespace

std::string hashPassword(std::string_view password) { return hashWith(password, randomSalt()); }

bool matchesHash(std::string_view password, std::string_view hash) {
  const std::string_view salt =
      hash.starts_with(scheme) ? hash.substr(scheme.size(), 2 * saltBytes) : "none";
  const std::string expected = hashWith(password, std::string(salt));
  return expected.size() == hash.size() &&
         CRYPTO_memcmp(expected.data(), hash.data(), hash.size()) == 0;
}

PasswordTag::PasswordTag() : salt_(randomSalt()) {}

std::string PasswordTag::of(std::string_view password, std::string_view hash) const {
  static const Handle<EVP_MD, EVP_MD_free> sha256(EVP_MD_fetch(nullptr, "SHA256", nullptr));
  const std::string input = std::string(salt_).append(hash).append(password);
  std::string tag(hashBytes, '\0');
  check(EVP_Digest(input.data(), input.size(), bytesOf(tag), nullptr, sha256.get(), nullptr));
  return tag;
}

}  // namespace deltagate
