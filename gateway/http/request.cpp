#include "gateway/http/request.hpp"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <boost/json/serialize.hpp>
#include <charconv>

#include "datasource/json_forms.hpp"
#include "datasource/text.hpp"

namespace deltagate::http {
namespace {

std::optional<std::string_view> find(const Pairs& pairs, std::string_view name) {
  for (const auto& [key, value] : pairs) {
    if (equalIgnoringCase(key, name)) {
      return value;
    }
  }
  return std::nullopt;
}

int statusFor(ErrorName name, const Request& request) {
  switch (name) {
    case ErrorName::NotAuthorized:
      return request.caller.roles.empty() ? 401 : 403;
    case ErrorName::UnknownDataSource:
    case ErrorName::NotFound:
      return 404;
    case ErrorName::MessageIdReused:
    case ErrorName::Conflict:
      return 409;
    case ErrorName::TooLarge:
      return 413;
    case ErrorName::InvalidRecords:
      return 422;
    case ErrorName::StoreDamaged:
    case ErrorName::Failed:
      return 500;
    default:
      return worthRetrying(name) ? 503 : 400;
  }
}

}  // namespace

std::optional<std::string_view> Request::header(std::string_view name) const {
  return find(headers, name);
}

std::optional<std::string_view> Request::parameter(std::string_view name) const {
  return find(query, name);
}

std::string_view Request::capture(std::string_view name) const {
  return find(captures, name).value();
}

std::vector<std::string> Request::parameters(std::string_view name) const {
  std::vector<std::string> values;
  for (const auto& [key, value] : query) {
    if (equalIgnoringCase(key, name)) {
      values.push_back(value);
    }
  }
  return values;
}

std::optional<std::uint64_t> Request::count(std::string_view name) const {
  const std::string_view text = parameter(name).value_or("");
  if (text.empty()) {
    return std::nullopt;
  }
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) {
    throw Error(
        ErrorName::InvalidRequest,
        fmt::format("`{}` is {}, and must be a whole number of 0 or more.", name, quote(text)));
  }
  return value;
}

std::string_view unquote(std::string_view text) {
  text = trim(text);
  const bool quoted = text.size() >= 2 && text.starts_with('"') && text.ends_with('"');
  return quoted ? text.substr(1, text.size() - 2) : text;
}

std::string_view Request::idempotencyKey() const {
  return unquote(header("Idempotency-Key").value_or(""));
}

std::string Request::mediaType() const {
  const std::string_view type = header("Content-Type").value_or("");
  return lowerCase(trim(type.substr(0, type.find(';'))));
}

// Beast's reader of parameters stops at an unquoted action=urn:x, which real clients send.
std::string Request::mediaParameter(std::string_view name) const {
  std::string_view rest = header("Content-Type").value_or("");
  while (rest.find(';') != std::string_view::npos) {
    rest.remove_prefix(rest.find(';') + 1);
    const std::string_view pair = rest.substr(0, rest.find(';'));
    const std::size_t equals = pair.find('=');
    if (equals != std::string_view::npos && equalIgnoringCase(trim(pair.substr(0, equals)), name)) {
      return std::string(unquote(pair.substr(equals + 1)));
    }
  }
  return {};
}

Response responseFor(const Error& error, const Request& request) {
  Response response{statusFor(error.name(), request), "application/json",
                    boost::json::serialize(boost::json::object{{"error", toJson(error)}})};
  if (response.status == 401) {
    response.headers.emplace_back("WWW-Authenticate",
                                  R"(Basic realm="deltagate", charset="UTF-8")");
  } else if (worthRetrying(error.name())) {
    response.headers.emplace_back("Retry-After", "5");
  }
  return response;
}

Error currentError() {
  try {
    throw;
  } catch (const Error& error) {
    if (error.name() == ErrorName::StoreUnavailable || error.name() == ErrorName::StoreDamaged) {
      spdlog::error("{}: {}", spelling(error.name()), error.what());
    }
    return error;
  } catch (const std::bad_alloc&) {
    spdlog::error("out of memory");
    return {ErrorName::Busy, "The gateway is out of memory. Try again later."};
  } catch (const std::exception& error) {
    spdlog::error("unforeseen: {}", excerpt(error.what(), kibibyte));
    return {ErrorName::Failed, "The gateway failed at this request. Its log has the cause."};
  }
}

}  // namespace deltagate::http
