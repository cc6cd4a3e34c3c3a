#include "gateway/api/queue_routes.hpp"

#include <fmt/core.h>

#include <boost/json/value.hpp>

#include "datasource/files/csv_reader.hpp"
#include "datasource/files/csv_values.hpp"
#include "datasource/files/json_reader.hpp"
#include "datasource/json_forms.hpp"
#include "datasource/json_records.hpp"
#include "datasource/text.hpp"
#include "datasource/wsdl.hpp"
#include "gateway/access/subjects.hpp"
#include "gateway/api/json_exchange.hpp"
#include "gateway/queue/reader.hpp"
#include "gateway/queue/rejects.hpp"

namespace deltagate::api {
namespace {

namespace json = boost::json;
using http::Request;
using http::Response;
using http::Role;

Response reportOn(Store& store, const std::vector<QueuePtr>& queues) {
  json::array reports;
  store.read([&](Snapshot& snapshot) {
    for (const QueuePtr& queue : queues) {
      reports.push_back(
          toJson(readStatus(snapshot, queue), countRejects(snapshot, RejectOwner::of(*queue))));
    }
  });
  return jsonResponse({{"datasources", reports}});
}

Response showStatus(Queues& queues, const QueuePtr& queue, Request& /*request*/) {
  return reportOn(queues.store, {queue});
}

Response showDefinition(Queues& /*queues*/, const QueuePtr& queue, Request& /*request*/) {
  const DataSource& source = queue->source();
  json::object definition = toJson(source);
  definition["version"] = queue->version();
  definition["delta_process"] = source.deltaProcess();
  definition["xml_datasource"] = source.xmlDataSource();
  definition["function_module"] = source.functionModule();
  return jsonResponse(definition);
}

Response showSample(Queues& /*queues*/, const QueuePtr& queue, Request& /*request*/) {
  return {200, "text/xml; charset=utf-8", writeSampleRequest(queue->source())};
}

/// Tools label JSON in many ways, or not at all, so that is what every other type means.
bool isCsv(const std::string& type) {
  if (type.ends_with("xml") || type.starts_with("multipart/")) {
    throw Error(ErrorName::InvalidRequest,
                fmt::format("The Content-Type is {}. Send the records as the whole body, as "
                            "application/json or text/csv; SOAP goes to {}.",
                            quote(type), rfcPath));
  }
  return type.ends_with("csv") || type.ends_with("-separated-values") ||
         type == "application/vnd.ms-excel";
}

FileSettings settingsOf(const Request& request) {
  const auto given = [&](std::string_view name) {
    return std::string(request.parameter(name).value_or(""));
  };
  FileSettings settings{given("separator"), given("decimal"), given("date_format"),
                        given("encoding")};
  if (settings.encoding.empty()) {
    settings.encoding = request.mediaParameter("charset");
  }
  checkFileSettings(settings);
  return settings;
}

Response postRecords(Queues& queues, const QueuePtr& queue, Request& request) {
  allowParameters(request, {"MessageId", "separator", "decimal", "date_format", "encoding"});
  const bool csv = isCsv(request.mediaType());
  const FileSettings settings = settingsOf(request);
  const std::string_view named = trim(request.parameter("MessageId").value_or(""));
  const std::string_view id = named.empty() ? request.idempotencyKey() : named;
  try {
    Draft draft(queues, queue, request.caller.name);
    csv ? readCsv(*request.body, draft.checker(), settings)
        : readJson(*request.body, draft.checker(), settings.encoding);
    const Receipt receipt = draft.post(id);
    return jsonResponse({{"records", receipt.records},
                         {"first_seq", receipt.firstSeq},
                         {"last_seq", receipt.lastSeq},
                         {"duplicate", receipt.duplicate}});
  } catch (const Error& error) {
    if (!worthKeeping(error)) {
      throw;
    }
    throw keepRefusal(queues.store,
                      {.owner = RejectOwner::of(*queue),
                       .sender = request.caller.name,
                       .messageId = std::string(id),
                       .format = csv ? "csv" : "json",
                       .settings = settings,
                       .error = error},
                      request.body->whole());
  }
}

/// `open` returns a `Package`, which cannot be moved.
template <class Open>
Response packageResponse(const Open& open) {
  struct Reading {
    explicit Reading(const Open& opener) : package(opener()) {}

    Package package;
    JsonRecordWriter writer{package.source().fields, package.source().recordModeField};
  };
  const auto reading = std::make_shared<Reading>(open);
  const auto appendNext = [reading](std::string& out) {
    const bool found = reading->package.next();
    if (found) {
      reading->writer.append(out, reading->package.record());
    }
    return found;
  };
  return recordsResponse({appendNext, [reading] { return reading->package.lastSeq(); }});
}

Response peekRecords(Queues& queues, const QueuePtr& queue, Request& request) {
  allowParameters(request, {"after", "limit", "where"});
  return packageResponse([&] {
    return Package::peek(queues.store, queue, request.count("after").value_or(0),
                         request.count("limit").value_or(maxSeq), request.parameters("where"));
  });
}

Response fetchPackage(Queues& queues, const QueuePtr& queue, Request& request) {
  allowParameters(request, {"size", "wait"});
  const std::uint64_t size = request.count("size").value_or(Package::usualSize);
  if (size == 0) {
    throw Error(ErrorName::InvalidRequest, "`size` must be 1 or more.");
  }
  const std::chrono::seconds wait(
      std::min<std::uint64_t>(request.count("wait").value_or(0), INT32_MAX));
  return packageResponse(
      [&] { return Package::await(queues, queue, request.capture("subscriber"), size, wait); });
}

/// Answers with the subscriber as `change` returns it.
Response changeSubscriber(Queues& queues, const QueuePtr& queue, const Request& request,
                          const std::function<Subscriber(Subscription&)>& change) {
  allowParameters(request, {});
  Subscriber changed;
  changeSubscription(queues.store, queue, request.capture("subscriber"),
                     [&](Subscription& subscription) { changed = change(subscription); });
  return jsonResponse({{"name", changed.name},
                       {"confirmed_seq", changed.confirmedSeq},
                       {"where", toJson(changed.where)}});
}

Response subscribe(Queues& queues, const QueuePtr& queue, Request& request) {
  json::object body = readObject(request, {"where", "start"});
  const json::value where = body["where"].is_null() ? json::array() : body["where"];
  const json::value start = body["start"].is_null() ? "" : body["start"];
  if (!where.is_array() || !std::ranges::all_of(where.get_array(), &json::value::is_string) ||
      !start.is_string()) {
    throw Error(ErrorName::InvalidRequest,
                R"(The body must be like {"where": ["AMOUNT > 0"], "start": "now"}.)");
  }
  return changeSubscriber(queues, queue, request, [&](Subscription& subscription) {
    return subscription.subscribe(textsFromJson(where), readStart(start.get_string()));
  });
}

Response unsubscribe(Queues& queues, const QueuePtr& queue, Request& request) {
  changeSubscription(queues.store, queue, request.capture("subscriber"),
                     [](Subscription& subscription) { subscription.unsubscribe(); });
  return {204};
}

/// From a body with this one member.
std::uint64_t readSeq(Request& request, std::string_view member) {
  const json::value seq = readObject(request, {member})[member];
  if (!seq.is_int64() || seq.get_int64() < 0) {
    throw Error(ErrorName::InvalidRequest,
                fmt::format(R"(The body must be like {{"{}": 42}}, with a _seq.)", member));
  }
  return seq.to_number<std::uint64_t>();
}

Response confirm(Queues& queues, const QueuePtr& queue, Request& request) {
  const std::uint64_t lastSeq = readSeq(request, "last_seq");
  return changeSubscriber(queues, queue, request, [&](Subscription& subscription) {
    return subscription.confirm(lastSeq);
  });
}

Response rewind(Queues& queues, const QueuePtr& queue, Request& request) {
  const std::uint64_t to = readSeq(request, "to");
  return changeSubscriber(queues, queue, request,
                          [&](Subscription& subscription) { return subscription.rewind(to); });
}

}  // namespace

http::Routes queueRoutes(Queues& queues) {
  const auto list = [&queues](Request& request) {
    return reportOn(queues.store, visibleQueues(queues, request.caller));
  };
  const auto route = [&queues](const char* method, const std::string& path, std::vector<Role> roles,
                               Response (*handle)(Queues&, const QueuePtr&, Request&)) {
    return http::Route{method, "/api/datasources/{name}" + path, std::move(roles),
                       [&queues](const Request& request) {
                         return dataSourceSubject(queues, request.capture("name"));
                       },
                       [&queues, handle](Request& request) {
                         return handle(queues, queues.catalog.find(request.capture("name")),
                                       request);
                       }};
  };
  const std::string subscriber = "/subscribers/{subscriber}";
  return {{"GET", "/api/datasources", {Role::Reader}, {}, list},
          route("GET", "", {Role::Reader}, showStatus),
          route("GET", "/definition", {Role::Sender, Role::Reader}, showDefinition),
          route("GET", "/sample", {Role::Sender, Role::Reader}, showSample),
          route("POST", "/records", {Role::Sender}, postRecords),
          route("GET", "/records", {Role::Reader}, peekRecords),
          route("PUT", subscriber, {Role::Subscriber}, subscribe),
          route("DELETE", subscriber, {Role::Subscriber}, unsubscribe),
          route("GET", subscriber + "/package", {Role::Reader}, fetchPackage),
          route("POST", subscriber + "/confirm", {Role::Subscriber}, confirm),
          route("POST", subscriber + "/rewind", {Role::Subscriber}, rewind)};
}

std::vector<QueuePtr> visibleQueues(Queues& queues, const http::Caller& caller) {
  std::vector<QueuePtr> visible = queues.catalog.list();
  std::erase_if(visible, [&](const QueuePtr& queue) {
    return !caller.may(Role::Reader, {http::Subject::Kind::DataSource, queue->source().name});
  });
  return visible;
}

}  // namespace deltagate::api
