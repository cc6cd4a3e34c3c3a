#include "gateway/http/tls.hpp"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <spdlog/spdlog.h>

#include <array>

#include "datasource/error.hpp"

namespace deltagate::http {
namespace {

void check(long status, std::string_view what, const std::string& file) {
  if (status != 1) {
    std::array<char, 256> cause{};
    ERR_error_string_n(ERR_get_error(), cause.data(), cause.size());
    ERR_clear_error();
    throw Error(ErrorName::Failed,
                fmt::format("Cannot use {} as {} in PEM form: {}.", file, what, cause.data()));
  }
}

}  // namespace

void freeTlsSession(ssl_st* session) { SSL_free(session); }

TlsContext::TlsContext(TlsFiles files)
    : files_(std::move(files)), modified_(modificationTimes()), context_(load()) {}

std::vector<std::filesystem::file_time_type> TlsContext::modificationTimes() const {
  std::error_code missing;
  return {std::filesystem::last_write_time(files_.certificate, missing),
          std::filesystem::last_write_time(files_.key, missing),
          std::filesystem::last_write_time(files_.clientAuthorities, missing)};
}

std::shared_ptr<ssl_ctx_st> TlsContext::load() const {
  std::shared_ptr<SSL_CTX> owner(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX* const context = owner ? owner.get() : throw std::bad_alloc();
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20");
  SSL_CTX_set_read_ahead(context, 1);
  // Nobody is there to type the passphrase of an encrypted key.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });
  check(SSL_CTX_use_certificate_chain_file(context, files_.certificate.c_str()), "a certificate",
        files_.certificate);
  check(SSL_CTX_use_PrivateKey_file(context, files_.key.c_str(), SSL_FILETYPE_PEM),
        "an unencrypted key", files_.key);
  check(SSL_CTX_check_private_key(context), "the certificate's key", files_.key);
  if (const std::string& file = files_.clientAuthorities; !file.empty()) {
    check(SSL_CTX_load_verify_file(context, file.c_str()), "a list of authorities", file);
    SSL_CTX_set_client_CA_list(context, SSL_load_client_CA_file(file.c_str()));
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
    constexpr unsigned char application = 1;  // without one, no such session can be resumed
    SSL_CTX_set_session_id_context(context, &application, 1);
  }
  return owner;
}

std::shared_ptr<ssl_ctx_st> TlsContext::current() {
  const auto modified = modificationTimes();
  const std::lock_guard lock(mutex_);
  if (modified != modified_) {
    modified_ = modified;
    try {
      context_ = load();
      spdlog::info("read the new certificate in {}", files_.certificate);
    } catch (const Error& error) {
      spdlog::error("{} The old certificate stays in use.", error.what());
    }
  }
  return context_;
}

TlsSession::TlsSession(TlsContext& context, int descriptor)
    : session_(SSL_new(context.current().get())) {
  if (!session_ || SSL_set_fd(session_.get(), descriptor) != 1) {
    throw std::bad_alloc();
  }
}

bool TlsSession::handshake() { return SSL_accept(session_.get()) == 1; }

std::size_t TlsSession::read(std::span<char> buffer) {
  std::size_t size = 0;
  return SSL_read_ex(session_.get(), buffer.data(), buffer.size(), &size) == 1 ? size : 0;
}

std::size_t TlsSession::write(std::string_view bytes) {
  std::size_t size = 0;
  return SSL_write_ex(session_.get(), bytes.data(), bytes.size(), &size) == 1 ? size : 0;
}

void TlsSession::notifyClose() { SSL_shutdown(session_.get()); }

std::string TlsSession::certifiedName() const {
  const X509* const certificate = SSL_get0_peer_certificate(session_.get());
  if (certificate == nullptr || SSL_get_verify_result(session_.get()) != X509_V_OK) {
    return {};
  }
  std::array<char, 256> name{};
  const int size = X509_NAME_get_text_by_NID(X509_get_subject_name(certificate), NID_commonName,
                                             name.data(), name.size());
  return {name.data(), static_cast<std::size_t>(std::max(size, 0))};
}

}  // namespace deltagate::http
