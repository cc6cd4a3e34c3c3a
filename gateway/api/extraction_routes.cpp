#include "gateway/api/extraction_routes.hpp"

#include <fmt/core.h>

#include <boost/json/value.hpp>

#include "datasource/json_records.hpp"
#include "gateway/api/json_exchange.hpp"
#include "gateway/extract/engine.hpp"
#include "gateway/extract/report.hpp"

namespace deltagate::api {
namespace {

namespace json = boost::json;
using extract::Extraction;
using extract::Job;
using http::Request;
using http::Response;
using http::Role;
using http::Subject;

constexpr std::uint64_t usualJobs = 50;

Subject subjectOf(std::string_view extraction) {
  return {Subject::Kind::Extraction, std::string(extraction)};
}

Subject extractionIn(const Request& request) { return subjectOf(request.capture("name")); }

std::uint64_t jobIdIn(const Request& request) { return extract::readJobId(request.capture("id")); }

/// A caller who is limited to others learns neither whether a job exists nor whose it is.
Subject ownerOfJob(Store& store, const Request& request) {
  try {
    if (Subject owner = subjectOf(extract::loadJob(store, jobIdIn(request)).extraction);
        request.caller.may(Role::Reader, owner)) {
      return owner;
    }
  } catch (const Error& error) {
    if (error.name() != ErrorName::NotFound) {
      throw;
    }
  }
  return subjectOf(fmt::format("of job {}", request.capture("id")));
}

std::vector<Extraction> visibleExtractions(Snapshot& snapshot, const Request& request) {
  std::vector<Extraction> extractions = extract::loadExtractions(snapshot);
  std::erase_if(extractions, [&](const Extraction& extraction) {
    return !request.caller.may(Role::Reader, subjectOf(extraction.name));
  });
  return extractions;
}

Response listExtractions(Queues& queues, Request& request) {
  allowParameters(request, {});
  std::vector<Extraction> extractions;
  queues.store.read(
      [&](Snapshot& snapshot) { extractions = visibleExtractions(snapshot, request); });
  json::array statuses;
  for (const Extraction& extraction : extractions) {
    statuses.push_back(statusOf(queues, extraction));
  }
  return jsonResponse({{"extractions", statuses}});
}

Response showExtraction(Queues& queues, Request& request) {
  allowParameters(request, {});
  return jsonResponse(
      statusOf(queues, extract::loadExtraction(queues.store, request.capture("name"))));
}

Response readRecords(Queues& queues, Request& request) {
  allowParameters(request, {"limit", "where", "after"});
  const auto preview = std::make_shared<extract::Preview>(
      queues, extract::loadExtraction(queues.store, request.capture("name")),
      request.parameters("where"), request.count("limit").value_or(maxSeq), request.count("after"));
  const JsonRecordWriter writer(preview->shape().fields, preview->shape().modeName);
  return recordsResponse({[preview, writer](std::string& out) {
    const bool more = preview->next();
    if (more) {
      writer.append(out, preview->record());
    }
    return more;
  }});
}

Response startJob(Queues& queues, Request& request) {
  allowParameters(request, {});
  extract::Overrides overrides = extract::overridesFromJson(
      readObject(request, {"where", "max_records", "bundle_size", "max_threads", "delay", "path",
                           "topic", "background", "reload"}));
  overrides.background = true;
  const Job job = extract::startJob(queues, request.capture("name"), overrides);
  Response response = jsonResponse(toJson(job), 202);
  response.headers.emplace_back("Location", fmt::format("{}/api/jobs/{}", request.baseUrl, job.id));
  return response;
}

Response listJobs(Queues& queues, Request& request) {
  allowParameters(request, {"extraction", "limit"});
  const std::uint64_t limit = request.count("limit").value_or(usualJobs);
  std::vector<Job> jobs;
  queues.store.read([&](Snapshot& snapshot) {
    // Under a limit, other extractions' jobs must not crowd out those that the caller may see.
    jobs = extract::listJobs(snapshot, request.parameter("extraction").value_or(""),
                             request.caller.subjects.empty() ? limit : maxSeq);
  });
  json::array listed;
  for (const Job& job : jobs) {
    if (listed.size() < limit && request.caller.may(Role::Reader, subjectOf(job.extraction))) {
      listed.push_back(toJson(job));
    }
  }
  return jsonResponse({{"jobs", listed}});
}

Response showJob(Queues& queues, Request& request) {
  allowParameters(request, {});
  json::object job;
  queues.store.read([&](Snapshot& snapshot) {
    job = toJson(extract::loadJob(snapshot, jobIdIn(request)),
                 extract::loadLog(snapshot, jobIdIn(request)));
  });
  return jsonResponse(job);
}

Response cancelJob(Queues& queues, Request& request) {
  allowParameters(request, {});
  const Job job = extract::cancelJob(queues.store, jobIdIn(request));
  return jsonResponse(toJson(job), job.hasEnded() ? 200 : 202);
}

}  // namespace

http::Routes extractionRoutes(Queues& queues) {
  const auto with = [&queues](Response (*handler)(Queues&, Request&)) {
    return [&queues, handler](Request& request) { return handler(queues, request); };
  };
  const auto jobIn = [&queues](const Request& request) {
    return ownerOfJob(queues.store, request);
  };
  http::Routes routes{
      {"GET", "/api/extractions", {Role::Reader}, {}, with(listExtractions)},
      {"GET", "/api/extractions/{name}", {Role::Reader}, extractionIn, with(showExtraction)},
      {"GET", "/api/extractions/{name}/records", {Role::Reader}, extractionIn, with(readRecords)},
      {"POST", "/api/extractions/{name}/jobs", {Role::Admin}, extractionIn, with(startJob)},
      {"GET", "/api/jobs", {Role::Reader}, {}, with(listJobs)},
      {"GET", "/api/jobs/{id}", {Role::Reader}, jobIn, with(showJob)},
      {"DELETE", "/api/jobs/{id}", {Role::Admin}, jobIn, with(cancelJob)},
  };
  for (http::Route& route : routes) {
    route.needsFullStack = true;
  }
  return routes;
}

}  // namespace deltagate::api
