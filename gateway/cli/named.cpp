#include "gateway/cli/named.hpp"

#include <fmt/format.h>

#include <boost/json/serialize.hpp>

#include "datasource/json_forms.hpp"
#include "datasource/text.hpp"
#include "gateway/cli/output.hpp"
#include "gateway/extract/report.hpp"

namespace deltagate::cli {
namespace {

namespace json = boost::json;

struct Candidate {
  std::string_view kind;
  std::string name;
  Named definition;
};

std::string shown(const json::value& value) {
  if (value.is_null() || value == json::array() || value == json::object()) {
    return {};
  }
  return value.is_string() ? std::string(value.as_string()) : json::serialize(value);
}

/// What a kind of source has added, and what needs attention.
std::string remarksOn(const json::object& status) {
  std::vector<std::string> remarks;
  if (status.at("needs_reload").as_bool()) {
    remarks.emplace_back("needs run --reload");
  }
  for (const auto* member = status.find("last_job") + 1; member != status.end(); ++member) {
    if (const std::string value = shown(member->value()); !value.empty()) {
      remarks.push_back(fmt::format("{} {}", std::string(member->key()), excerpt(value)));
    }
  }
  return fmt::to_string(fmt::join(remarks, ", "));
}

}  // namespace

Named findNamed(Queues& queues, const std::string& name, const std::string& kind) {
  std::vector<Candidate> found;
  queues.store.read([&](Snapshot& snapshot) {
    if (const auto extraction = extract::findExtraction(snapshot, name)) {
      found.push_back({"extraction", extraction->name, *extraction});
    }
    if (const auto connection = extract::findConnection(snapshot, name)) {
      found.push_back({"connection", connection->name, *connection});
    }
  });
  try {
    const QueuePtr queue = queues.catalog.find(name);
    found.push_back({"datasource", queue->source().name, queue});
  } catch (const Error& error) {
    if (error.name() != ErrorName::UnknownDataSource) {
      throw;
    }
  }
  std::erase_if(found, [&](const Candidate& one) { return !kind.empty() && one.kind != kind; });
  if (found.empty()) {
    throw Error(
        ErrorName::UnknownDataSource,
        fmt::format("No {} {} is active. `deltagate list` shows those that are.",
                    kind.empty() ? "DataSource, extraction or connection" : kind, quote(name)));
  }
  if (found.size() > 1) {
    std::erase_if(found, [&](const Candidate& one) { return one.name != name; });
  }
  if (found.size() != 1) {
    throw Error(ErrorName::InvalidRequest,
                fmt::format("Several definitions are called {}. Say which with --kind.", name));
  }
  return found.front().definition;
}

json::array extractionStatuses(Queues& queues, const std::string& name) {
  std::vector<extract::Extraction> extractions;
  queues.store.read([&](Snapshot& snapshot) { extractions = extract::loadExtractions(snapshot); });
  json::array statuses;
  for (const extract::Extraction& extraction : extractions) {
    if (name.empty() || equalIgnoringCase(name, extraction.name)) {
      statuses.push_back(statusOf(queues, extraction));
    }
  }
  return statuses;
}

void printExtractionStatuses(const json::array& statuses) {
  std::vector<std::vector<std::string>> rows{
      {"EXTRACTION", "SOURCE", "DESTINATION", "LAG", "LAST_JOB", "NEXT_RUN", "REMARKS"}};
  for (const json::value& status : statuses) {
    const json::value& job = status.at("last_job");
    rows.push_back(
        {textAt(status, "name"), excerpt(textAt(status, "source")),
         excerpt(textAt(status, "destination")), shown(status.at("lag")),
         job.is_null() ? "" : fmt::format("{} {}", countAt(job, "job"), textAt(job, "state")),
         shown(status.at("next_run")), remarksOn(status.as_object())});
  }
  if (!statuses.empty()) {
    printLine("");
    printTable(rows);
  }
}

void printMembers(const json::object& report) {
  std::vector<std::vector<std::string>> rows;
  for (const auto& member : report) {
    if (std::string value = shown(member.value()); !value.empty()) {
      std::ranges::replace_if(value, [](unsigned char c) { return c < ' '; }, ' ');
      rows.push_back({member.key(), value});
    }
  }
  printTable(rows);
}

}  // namespace deltagate::cli
