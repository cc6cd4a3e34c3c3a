#include "gateway/api/routes.hpp"

#include <boost/json/parse.hpp>

#include "datasource/text.hpp"
#include "gateway/api/extraction_routes.hpp"
#include "gateway/api/json_exchange.hpp"
#include "gateway/api/queue_routes.hpp"
#include "gateway/api/reject_routes.hpp"

namespace deltagate::api {
namespace {

namespace json = boost::json;

json::object& objectIn(json::object& parent, std::string_view key) {
  return parent.emplace(key, json::object()).first->value().as_object();
}

/// The description is written in parts, whose objects are joined member by member.
void merge(json::object& whole, const json::object& part) {
  for (const auto& [key, value] : part) {
    if (value.is_object()) {
      merge(objectIn(whole, key), value.get_object());
    } else {
      whole[key] = value;
    }
  }
}

/// Each route adds its roles, so one that nobody has described makes the description invalid.
json::object describe(const http::Routes& routes) {
  const http::Pairs parts{
#include "embedded.inc"
  };
  json::object description;
  for (const auto& [file, text] : parts) {
    merge(description, json::parse(text).as_object());
  }
  objectIn(description, "info")["version"] = DELTAGATE_VERSION;
  for (const http::Route& route : routes) {
    json::object& path = objectIn(objectIn(description, "paths"), route.pattern);
    json::array& roles = objectIn(path, lowerCase(route.method))["x-roles"].emplace_array();
    for (const http::Role role : route.roles) {
      roles.emplace_back(http::roleNames().at(static_cast<std::size_t>(role)));
    }
  }
  return description;
}

}  // namespace

http::Routes routes(Queues& queues) {
  http::Routes all{{"GET", "/api/openapi.json", {http::Role::Sender, http::Role::Reader}}};
  for (const http::Routes& some :
       {queueRoutes(queues), rejectRoutes(queues.store), extractionRoutes(queues)}) {
    all.insert(all.end(), some.begin(), some.end());
  }
  all.front().handler = [description = describe(all)](const http::Request& request) {
    json::object served = description;
    served["servers"] = json::array{json::object{{"url", request.baseUrl}}};
    return jsonResponse(served);
  };
  return all;
}

}  // namespace deltagate::api
