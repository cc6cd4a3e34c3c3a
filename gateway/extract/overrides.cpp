#include "gateway/extract/overrides.hpp"

#include <fmt/core.h>

#include <boost/json/value_to.hpp>

#include "datasource/json_forms.hpp"
#include "datasource/text.hpp"

namespace deltagate::extract {
namespace {

namespace json = boost::json;

template <class Self, class Visit>
void forEachMember(Self& overrides, const Visit& visit) {
  visit("where", overrides.where);
  visit("max_records", overrides.maxRecords);
  visit("bundle_size", overrides.bundleSize);
  visit("max_threads", overrides.maxThreads);
  visit("delay", overrides.delay);
  visit("path", overrides.path);
  visit("topic", overrides.topic);
  visit("background", overrides.background);
  visit("reload", overrides.reload);
}

template <class T>
json::value write(const std::optional<T>& member) {
  return member ? json::value(*member) : json::value();
}

json::value write(bool member) { return member ? json::value(true) : json::value(); }

json::value write(const std::vector<std::string>& member) {
  return member.empty() ? json::value() : deltagate::toJson(member);
}

template <class T>
void read(const json::value& given, std::optional<T>& member) {
  member = json::value_to<T>(given);
}

void read(const json::value& given, bool& member) { member = given.as_bool(); }

void read(const json::value& given, std::vector<std::string>& member) {
  member = given.is_string() ? std::vector{std::string(given.as_string())} : textsFromJson(given);
}

}  // namespace

json::object toJson(const Overrides& overrides) {
  json::object object;
  forEachMember(overrides, [&](const char* name, const auto& member) {
    if (const json::value value = write(member); !value.is_null()) {
      object[name] = value;
    }
  });
  return object;
}

Overrides overridesFromJson(const json::value& json) {
  if (!json.is_object()) {
    throw Error(ErrorName::InvalidRequest, "A job's settings are a JSON object.");
  }
  Overrides overrides;
  std::vector<std::string> known;
  forEachMember(overrides, [&](const char* name, auto& member) {
    known.emplace_back(name);
    try {
      if (const json::value* given = json.as_object().if_contains(name);
          given != nullptr && !given->is_null()) {
        read(*given, member);
      }
    } catch (const std::exception&) {
      throw Error(ErrorName::InvalidRequest,
                  fmt::format("`{}` is of the wrong kind, or negative.", name));
    }
  });
  for (const auto& member : json.as_object()) {
    if (const std::string name(member.key()); std::ranges::find(known, name) == known.end()) {
      throw Error(ErrorName::InvalidRequest, fmt::format("{} is not a setting of a job.{}",
                                                         quote(name), suggest(name, known)));
    }
  }
  return overrides;
}

}  // namespace deltagate::extract
