#include "gateway/api/reject_routes.hpp"

#include <boost/json/value.hpp>

#include "gateway/api/json_exchange.hpp"

namespace deltagate::api {
namespace {

using http::Request;
using http::Role;
using http::Subject;

constexpr std::uint64_t usualRejects = 100;

Subject subjectOf(const RejectOwner& owner) {
  return {owner.kind == RejectOwner::Kind::DataSource ? Subject::Kind::DataSource
                                                      : Subject::Kind::Extraction,
          owner.name};
}

std::uint64_t rejectIdIn(const Request& request) { return readRejectId(request.capture("id")); }

/// A caller who is limited to others learns neither whether a reject exists nor whose it is.
Subject subjectFor(Store& store, const Request& request) {
  try {
    if (const RejectOwner owner = loadReject(store, rejectIdIn(request)).owner;
        maySee(request.caller, owner)) {
      return subjectOf(owner);
    }
  } catch (const Error& error) {
    if (error.name() != ErrorName::NotFound) {
      throw;
    }
  }
  return {Subject::Kind::DataSource, "reject " + std::string(request.capture("id"))};
}

}  // namespace

bool maySee(const http::Caller& caller, const RejectOwner& owner) {
  return caller.may(Role::Reader, subjectOf(owner));
}

http::Routes rejectRoutes(Store& store) {
  const auto list = [&store](Request& request) {
    allowParameters(request, {"limit"});
    const std::uint64_t count = request.count("limit").value_or(usualRejects);
    const auto visible = [&](const RejectOwner& owner) { return maySee(request.caller, owner); };
    return jsonResponse(toJson(listRejects(store, count, visible)));
  };
  const auto subject = [&store](const Request& request) { return subjectFor(store, request); };
  const auto show = [&store](Request& request) {
    return jsonResponse(toJson(loadReject(store, rejectIdIn(request))));
  };
  // It is someone else's text, which no browser must take for a page of ours.
  const auto message = [&store](Request& request) {
    return http::Response{200,
                          "application/octet-stream",
                          loadRejectBody(store, rejectIdIn(request)),
                          {{"Content-Disposition", "attachment"}}};
  };
  const auto dismiss = [&store](Request& request) {
    dismissReject(store, rejectIdIn(request));
    return http::Response{204};
  };
  return {{"GET", "/api/rejects", {Role::Reader}, {}, list},
          {"GET", "/api/rejects/{id}", {Role::Reader}, subject, show},
          {"GET", "/api/rejects/{id}/message", {Role::Reader}, subject, message},
          {"DELETE", "/api/rejects/{id}", {Role::Admin}, subject, dismiss}};
}

}  // namespace deltagate::api
