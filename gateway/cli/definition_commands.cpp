#include <fmt/format.h>

#include <boost/json/value.hpp>

#include "datasource/definition.hpp"
#include "datasource/json_forms.hpp"
#include "datasource/text.hpp"
#include "gateway/cli/command.hpp"
#include "gateway/cli/output.hpp"

namespace deltagate::cli {
namespace {

namespace json = boost::json;

json::object summaryOf(const Queue& queue) {
  const DataSource& source = queue.source();
  return {{"name", source.name},
          {"version", queue.version()},
          {"description", source.description},
          {"xml_datasource", source.xmlDataSource()},
          {"function_group", source.functionGroup()},
          {"function_module", source.functionModule()},
          {"extract_structure", source.extractStructure()},
          {"delta_process", source.deltaProcess()}};
}

std::string_view spelling(Activation::Outcome outcome) {
  constexpr std::array<std::string_view, 3> words{"created", "changed", "unchanged"};
  return words.at(static_cast<std::size_t>(outcome));
}

Command activate() {
  struct Arguments {
    std::vector<std::string> files;
    std::uint64_t maxFields = Limits().fields;
    bool json = false;
  };
  const auto in = std::make_shared<Arguments>();
  const auto run = [in](Session& session) {
    std::vector<DataSource> sources;
    for (const std::string& file : in->files) {
      const Section document = Section::load(file);
      document.allowOnly({"datasource"});
      const std::optional<Section> table = document.section("datasource");
      if (!table) {
        document.refuse("datasource", "the file defines nothing. It needs a [datasource] table.");
      }
      sources.push_back(readDataSource(*table, {.fields = in->maxFields}));
    }
    json::array activated;
    for (const DataSource& source : sources) {
      const auto [outcome, queue] = session.queues(IfMissing::Create).catalog.activate(source);
      activated.emplace_back(summaryOf(*queue)).as_object()["outcome"] = spelling(outcome);
      if (!in->json) {
        printLine(fmt::format("{} {}: version {}, {} ({}), function module {}", source.name,
                              spelling(outcome), queue->version(), source.xmlDataSource(),
                              source.deltaProcess(), source.functionModule()));
      }
    }
    if (in->json) {
      printJson({{"datasources", activated}});
    }
    return 0;
  };
  return {"activate",
          "Activate definitions, or new versions of them",
          "deltagate activate samples/sales.toml",
          {{"FILE", "Definitions in TOML", &in->files, true},
           {"--max-fields", "The most fields that a DataSource may have", &in->maxFields},
           jsonOption(in->json)},
          run};
}

Command list() {
  const auto asJson = std::make_shared<bool>();
  const auto run = [asJson](Session& session) {
    json::array summaries;
    std::vector<std::vector<std::string>> rows{{"NAME", "KIND", "VERSION", "DESCRIPTION"}};
    for (const QueuePtr& queue : session.queues().catalog.list()) {
      const DataSource& source = queue->source();
      summaries.push_back(summaryOf(*queue));
      rows.push_back({source.name, fmt::format("DataSource ({})", source.deltaProcess()),
                      std::to_string(queue->version()), excerpt(source.description)});
    }
    *asJson ? printJson({{"datasources", summaries}}) : printTable(rows);
    return 0;
  };
  return {"list", "List the active definitions", "deltagate list", {jsonOption(*asJson)}, run};
}

void printFields(const Schema& schema) {
  std::vector<std::vector<std::string>> rows{{"FIELD", "TYPE", "ROLE", "DESCRIPTION"}};
  for (const Field& field : schema) {
    std::vector<std::string_view> roles{field.key ? "key" : "", field.keyFigure ? "key figure" : "",
                                        field.required ? "required" : "",
                                        field.selectable ? "selectable" : "",
                                        field.alpha ? "ALPHA" : ""};
    std::erase(roles, "");
    rows.push_back({field.name, describeType(field), fmt::to_string(fmt::join(roles, ", ")),
                    excerpt(field.description)});
  }
  printTable(rows);
}

void printDataSource(const Queue& queue) {
  const DataSource& source = queue.source();
  printTable({{"DataSource", fmt::format("{}, version {}", source.name, queue.version())},
              {"Description", excerpt(source.description)},
              {"XML DataSource", source.xmlDataSource()},
              {"Source system", "myself (delta only)"},
              {"Function group", source.functionGroup()},
              {"Function module", source.functionModule() + " (import DATASOURCE, table DATA)"},
              {"Extract structure", source.extractStructure()},
              {"Delta process", std::string(source.deltaProcess())},
              {"Record mode", source.recordModeField},
              {"Message IDs", source.requireMessageId ? "required" : "optional"},
              {"Retention", formatDuration(source.retention)}});
  printLine("");
  printFields(source.fields);
}

Command show() {
  struct Arguments {
    std::string name;
    bool toml = false;
    bool json = false;
  };
  const auto in = std::make_shared<Arguments>();
  const auto run = [in](Session& session) {
    const QueuePtr queue = session.queues().catalog.find(in->name);
    if (in->json) {
      json::object all = toJson(queue->source());
      const json::object generated = summaryOf(*queue);
      all.insert(generated.begin(), generated.end());
      printJson(all);
    } else if (in->toml) {
      print(writeDefinition(queue->source()));
    } else {
      printDataSource(*queue);
    }
    return 0;
  };
  return {"show",
          "Show a definition and what was generated from it",
          "deltagate show SALES",
          {nameArgument(in->name),
           {"--toml", "Print the definition in the form that activate reads", &in->toml},
           jsonOption(in->json)},
          run};
}

Command remove() {
  struct Arguments {
    std::string name;
    bool force = false;
  };
  const auto in = std::make_shared<Arguments>();
  const auto run = [in](Session& session) {
    session.queues().catalog.remove(in->name,
                                    in->force ? IfUnconfirmed::Drop : IfUnconfirmed::Refuse);
    tell(fmt::format("{} removed", in->name));
    return 0;
  };
  return {"remove",
          "Remove a definition, with its queue and subscribers",
          "deltagate remove SALES",
          {nameArgument(in->name), {"--force", "Drop unconfirmed records too", &in->force}},
          run};
}

}  // namespace

Commands definitionCommands() { return {activate(), list(), show(), remove()}; }

}  // namespace deltagate::cli
