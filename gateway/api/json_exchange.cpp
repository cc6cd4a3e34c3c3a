#include "gateway/api/json_exchange.hpp"

#include <fmt/format.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "datasource/text.hpp"

namespace deltagate::api {
namespace {

namespace json = boost::json;

constexpr std::size_t objectBytes = 1 * mebibyte;
constexpr std::size_t pieceBytes = 128 * kibibyte;

[[noreturn]] void refuseName(std::string_view what, std::string_view name,
                             std::initializer_list<std::string_view> known) {
  throw Error(ErrorName::InvalidRequest,
              fmt::format("{} is not a {} of this request, which has {}.", quote(name), what,
                          known.size() == 0 ? "none" : fmt::to_string(fmt::join(known, ", "))));
}

/// Appends about `pieceBytes` of the list. False once it has closed the reply.
bool appendPiece(const RecordStream& records, std::string& out, bool& first) {
  while (out.size() < pieceBytes) {
    const std::size_t before = out.size();
    if (!std::exchange(first, false)) {
      out += ',';
    }
    if (!records.appendNext(out)) {
      out.resize(before);
      out += records.lastSeq ? fmt::format(R"(],"last_seq":{}}})", records.lastSeq()) : "]}";
      return false;
    }
  }
  return true;
}

}  // namespace

void allowParameters(const http::Request& request, std::initializer_list<std::string_view> names) {
  for (const auto& parameter : request.query) {
    const std::string_view name = parameter.first;
    if (!name.empty() && name != "_" && !equalIgnoringCase(name.substr(0, 4), "sap-") &&
        std::ranges::none_of(names, [&](auto known) { return equalIgnoringCase(known, name); })) {
      refuseName("parameter", name, names);
    }
  }
}

json::object readObject(http::Request& request, std::initializer_list<std::string_view> members) {
  const std::string text = UnmarkedSource(*request.body).readAll(objectBytes);
  if (trim(text).empty()) {
    return {};
  }
  json::error_code failure;
  json::value parsed = json::parse(text, failure);
  if (failure || !parsed.is_object()) {
    throw Error(ErrorName::InvalidRequest,
                fmt::format("The body must be a JSON object, and is {}.", quote(text)));
  }
  for (const auto& member : parsed.get_object()) {
    if (std::ranges::count(members, std::string_view(member.key())) == 0) {
      refuseName("member", member.key(), members);
    }
  }
  return std::move(parsed.get_object());
}

http::Response jsonResponse(const json::value& json, int status) {
  return {status, "application/json", json::serialize(json)};
}

http::Response recordsResponse(RecordStream records) {
  http::Response response{200, "application/json", R"({"records":[)"};
  if (bool first = true; appendPiece(records, response.body, first)) {
    response.stream = [rest = std::move(records)](const http::Response::Write& write) {
      std::string piece;
      for (bool more = true, isFirst = false; more; piece.clear()) {
        more = appendPiece(rest, piece, isFirst);
        write(piece);
      }
    };
  }
  return response;
}

}  // namespace deltagate::api
