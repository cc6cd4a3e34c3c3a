#include "gateway/client/connection.hpp"

#include <curl/curl.h>
#include <fmt/core.h>

#include <array>
#include <charconv>
#include <ctime>

#include "datasource/error.hpp"
#include "datasource/handle.hpp"
#include "datasource/text.hpp"

namespace deltagate::client {
namespace {

using HeaderList = Handle<curl_slist, curl_slist_free_all>;

bool isPassing(CURLcode code) {
  constexpr std::array passing{CURLE_COULDNT_RESOLVE_PROXY,
                               CURLE_COULDNT_RESOLVE_HOST,
                               CURLE_COULDNT_CONNECT,
                               CURLE_OPERATION_TIMEDOUT,
                               CURLE_GOT_NOTHING,
                               CURLE_SEND_ERROR,
                               CURLE_RECV_ERROR,
                               CURLE_PARTIAL_FILE,
                               CURLE_HTTP2,
                               CURLE_HTTP2_STREAM,
                               CURLE_SSL_CONNECT_ERROR,
                               CURLE_SEND_FAIL_REWIND};
  return std::ranges::find(passing, code) != passing.end();
}

/// For a URL that has been checked.
bool isLoopback(const std::string& url) {
  const Handle<CURLU, curl_url_cleanup> parsed(curl_url());
  char* name = nullptr;
  curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0);
  curl_url_get(parsed.get(), CURLUPART_HOST, &name, 0);
  const Handle<char, curl_free> owned(name);
  const std::string host = lowerCase(name == nullptr ? "" : name);
  return host == "localhost" || host == "[::1]" ||
         (host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string::npos);
}

HeaderList listHeaders(const Headers& headers) {
  // Waiting for "100 Continue" costs a round trip, or a second where the server never sends it.
  HeaderList list(curl_slist_append(nullptr, "Expect:"));
  for (const auto& [name, value] : headers) {
    checkHeader(name, value);
    const std::string line = trim(value).empty() ? name + ';' : fmt::format("{}: {}", name, value);
    if (!list || curl_slist_append(list.get(), line.c_str()) == nullptr) {
      throw std::bad_alloc();
    }
  }
  return list;
}

}  // namespace

class Connection::Transfer {
 public:
  explicit Transfer(const Settings& settings) : responseBytes_(settings.responseBytes) {
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_USERAGENT, "deltagate");
    set(CURLOPT_TCP_KEEPALIVE, 1L);
    set(CURLOPT_SSLVERSION, long{CURL_SSLVERSION_TLSv1_2});
    set(CURLOPT_FORBID_REUSE, settings.keepAlive ? 0L : 1L);
    set(CURLOPT_CONNECTTIMEOUT_MS, long{settings.connectTimeout.count()});
    set(CURLOPT_TIMEOUT_MS, long{settings.timeout.count()});
    set(CURLOPT_ERRORBUFFER, cause_.data());
    set(CURLOPT_WRITEFUNCTION, &Transfer::receive);
    set(CURLOPT_WRITEDATA, this);
    set(CURLOPT_XFERINFOFUNCTION, &Transfer::mustStop);
    set(CURLOPT_XFERINFODATA, this);
    set(CURLOPT_NOPROGRESS, 0L);
    signIn(settings);
  }

  /// A request with no body is a GET.
  Response send(const std::string& url, const Headers& headers,
                std::optional<std::string_view> body, const std::stop_token& stop) {
    checkUrl(url);
    headers_ = listHeaders(headers);
    set(CURLOPT_URL, url.c_str());
    // A proxy that the environment names has a loopback of its own.
    set(CURLOPT_PROXY, isLoopback(url) ? "" : nullptr);
    set(CURLOPT_HTTPHEADER, headers_.get());
    if (body) {
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body->size()));
      set(CURLOPT_POSTFIELDS, body->empty() ? "" : body->data());
    } else {
      set(CURLOPT_HTTPGET, 1L);
    }
    stop_ = stop;
    body_.clear();
    cut_ = false;
    const CURLcode code = curl_easy_perform(curl_.get());
    if (code != CURLE_OK && !cut_) {
      throw Error(isPassing(code) ? ErrorName::Busy : ErrorName::Failed,
                  fmt::format("No answer from {}: {}.", showUrl(url),
                              cause_[0] == 0 ? curl_easy_strerror(code) : cause_.data()));
    }
    return response();
  }

 private:
  template <class T>
  void set(CURLoption option, T value) {
    if (const CURLcode code = curl_easy_setopt(curl_.get(), option, value); code != CURLE_OK) {
      throw Error(ErrorName::Failed,
                  fmt::format("Cannot set up an HTTP request: {}.", curl_easy_strerror(code)));
    }
  }

  void signIn(const Settings& settings) {
    if (!settings.user.empty()) {
      set(CURLOPT_USERNAME, settings.user.c_str());
      set(CURLOPT_PASSWORD, settings.password.c_str());
    }
    if (!settings.bearerToken.empty()) {
      checkHeader("Authorization", settings.bearerToken);
      set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
      set(CURLOPT_XOAUTH2_BEARER, settings.bearerToken.c_str());
    }
    if (!settings.caFile.empty()) {
      set(CURLOPT_CAINFO, settings.caFile.c_str());
      set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    }
    if (!settings.certificateFile.empty()) {
      set(CURLOPT_SSLCERT, settings.certificateFile.c_str());
    }
    if (!settings.keyFile.empty()) {
      set(CURLOPT_SSLKEY, settings.keyFile.c_str());
    }
  }

  Response response() {
    long status = 0;
    curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &status);
    Response response{static_cast<int>(status), {}, std::move(body_)};
    curl_header* header = nullptr;
    while ((header = curl_easy_nextheader(curl_.get(), CURLH_HEADER, -1, header)) != nullptr) {
      response.headers.emplace_back(header->name, header->value);
    }
    return response;
  }

  static std::size_t receive(char* bytes, std::size_t /*one*/, std::size_t size,
                             void* transfer) noexcept {
    auto& self = *static_cast<Transfer*>(transfer);
    const std::size_t kept = std::min(size, self.responseBytes_ - self.body_.size());
    self.body_.append(bytes, kept);
    self.cut_ = kept < size;
    return kept;
  }

  static int mustStop(void* transfer, curl_off_t /*toReceive*/, curl_off_t /*received*/,
                      curl_off_t /*toSend*/, curl_off_t /*sent*/) noexcept {
    return static_cast<Transfer*>(transfer)->stop_.stop_requested() ? 1 : 0;
  }

  std::size_t responseBytes_;
  std::array<char, CURL_ERROR_SIZE> cause_{};
  HeaderList headers_;
  std::stop_token stop_;
  std::string body_;
  bool cut_ = false;
  // Since 7.84, libcurl starts itself up safely from any thread.
  Handle<CURL, curl_easy_cleanup> curl_{curl_easy_init()};
};

Connection::Connection(const Settings& settings)
    : transfer_(std::make_unique<Transfer>(settings)) {}
Connection::Connection(Connection&& other) noexcept = default;
Connection& Connection::operator=(Connection&& other) noexcept = default;
Connection::~Connection() = default;

Response Connection::post(const std::string& url, const Headers& headers, std::string_view body,
                          const std::stop_token& stop) {
  return transfer_->send(url, headers, body, stop);
}

Response Connection::get(const std::string& url, const std::stop_token& stop) {
  return transfer_->send(url, {}, std::nullopt, stop);
}

std::optional<std::string_view> Response::header(std::string_view name) const {
  for (const auto& [known, value] : headers) {
    if (equalIgnoringCase(known, name)) {
      return value;
    }
  }
  return std::nullopt;
}

std::optional<std::chrono::seconds> Response::retryAfter() const {
  const std::string text(trim(header("Retry-After").value_or("")));
  std::uint32_t seconds = 0;
  if (allDigits(text) &&
      std::from_chars(text.data(), text.data() + text.size(), seconds).ec == std::errc()) {
    return std::chrono::seconds(seconds);
  }
  const std::time_t date = curl_getdate(text.c_str(), nullptr);
  if (date < 0) {
    return std::nullopt;
  }
  return std::chrono::seconds(std::max<std::time_t>(0, date - std::time(nullptr)));
}

void checkUrl(const std::string& url) {
  const Handle<CURLU, curl_url_cleanup> parsed(curl_url());
  const CURLUcode code =
      curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), CURLU_DISALLOW_USER);
  if (code == CURLUE_USER_NOT_ALLOWED) {
    throw Error(ErrorName::InvalidRequest,
                "The URL holds a user or a password, where others can read it. Name the user "
                "apart from it, and put the password into an environment variable.");
  }
  const std::string start = lowerCase(url.substr(0, url.find(':') + 1));
  if (code != CURLUE_OK || (start != "http:" && start != "https:") ||
      url.find('\0') != std::string::npos) {
    throw Error(ErrorName::InvalidRequest,
                "The URL is not of the form http://HOST[:PORT]/PATH or https://HOST[:PORT]/PATH.");
  }
}

void checkHeader(std::string_view name, std::string_view value) {
  constexpr std::string_view token =
      "!#$%&'*+-.^_`|~0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
  if (name.empty() || name.find_first_not_of(token) != std::string_view::npos) {
    throw Error(ErrorName::InvalidRequest, quote(name) + " cannot be the name of an HTTP header.");
  }
  const auto isControl = [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7F; };
  if (std::ranges::any_of(value, isControl)) {
    throw Error(ErrorName::InvalidRequest,
                fmt::format("The value for the HTTP header {} has a line break or another control "
                            "character. Take it out.",
                            name));
  }
}

bool isExposed(const std::string& url) {
  return !equalIgnoringCase(url.substr(0, 6), "https:") && !isLoopback(url);
}

std::string showUrl(std::string_view url) {
  return excerpt(url.substr(0, url.find_first_of("?#")));
}

}  // namespace deltagate::client
