#pragma once

#include <boost/json/fwd.hpp>

#include "datasource/batch.hpp"
#include "gateway/http/request.hpp"

// What all routes of the JSON API do with a request and a reply.

namespace deltagate::api {

/// Refuses any other URL parameter with INVALID_REQUEST, since a misspelt filter or message ID
/// must not go unnoticed. SAP's own (`sap-…`) and the cache breaker `_` pass.
void allowParameters(const http::Request& request, std::initializer_list<std::string_view> names);

/// A small body that is a JSON object, or is empty, with no member but these. Throws
/// INVALID_REQUEST and TOO_LARGE.
boost::json::object readObject(http::Request& request,
                               std::initializer_list<std::string_view> members);

http::Response jsonResponse(const boost::json::value& json, int status = 200);

/// Where a reply's records come from. The reply keeps it while it streams.
struct RecordStream {
  /// Appends the next record as a JSON object. False, with nothing appended, after the last.
  std::function<bool(std::string&)> appendNext;
  /// If set, gives the reply's `last_seq` once the records are written.
  std::function<std::uint64_t()> lastSeq;
};

/// `{"records": [...]}`. The first records are read at once, so that what they throw is an error
/// reply; the rest is streamed.
http::Response recordsResponse(RecordStream records);

}  // namespace deltagate::api
