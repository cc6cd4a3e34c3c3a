#include <fmt/format.h>

#include <boost/json/value.hpp>

#include "datasource/definition.hpp"
#include "datasource/json_forms.hpp"
#include "datasource/text.hpp"
#include "gateway/cli/named.hpp"
#include "gateway/cli/output.hpp"
#include "gateway/extract/activation.hpp"
#include "gateway/extract/report.hpp"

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

/// All are read before any is activated, and an extraction comes after what it may refer to.
struct Definitions {
  std::vector<DataSource> sources;
  std::vector<extract::Connection> connections;
  std::vector<extract::Extraction> extractions;

  void read(const std::string& file, const Limits& limits) {
    const Section document = Section::load(file);
    const std::filesystem::path folder =
        std::filesystem::absolute(file).parent_path().lexically_normal();
    document.allowOnly({"datasource", "connection", "extraction", "source", "destination"});
    if (document.keys().empty()) {
      document.refuse("datasource",
                      "the file defines nothing. It needs a [datasource], a [connection] or an "
                      "[extraction] table.");
    }
    if (const std::optional<Section> table = document.section("datasource")) {
      sources.push_back(readDataSource(*table, limits));
    }
    for (const Section& table : document.sections("connection")) {
      connections.push_back(extract::readConnection(table, folder));
    }
    if (document.has("extraction") || document.has("source") || document.has("destination")) {
      extractions.push_back(extract::readExtraction(document, folder));
    }
  }
};

json::object emptyLists() {
  return {{"datasources", json::array()},
          {"extractions", json::array()},
          {"connections", json::array()}};
}

std::string flowOf(const json::object& extraction) {
  return fmt::format("{} -> {}", excerpt(textAt(extraction, "source")),
                     excerpt(textAt(extraction, "destination")));
}

void activateAll(Queues& queues, const Definitions& definitions, bool asJson) {
  json::object all = emptyLists();
  const auto report = [&](const char* list, json::object summary, Activation::Outcome outcome,
                          const std::string& details) {
    if (!asJson) {
      printLine(fmt::format("{} {}: {}", textAt(summary, "name"), spelling(outcome), details));
    }
    summary["outcome"] = spelling(outcome);
    all[list].as_array().push_back(summary);
  };
  for (const DataSource& source : definitions.sources) {
    const auto [outcome, queue] = queues.catalog.activate(source);
    report("datasources", summaryOf(*queue), outcome,
           fmt::format("version {}, {} ({}), function module {}", queue->version(),
                       source.xmlDataSource(), source.deltaProcess(), source.functionModule()));
  }
  for (const extract::Connection& connection : definitions.connections) {
    report("connections", toJson(connection), extract::activate(queues.store, connection),
           "connection to " + client::showUrl(connection.url));
  }
  for (const extract::Extraction& extraction : definitions.extractions) {
    const Activation::Outcome outcome = extract::activate(queues, extraction);
    bool reload = false;
    queues.store.read([&](Snapshot& snapshot) { reload = needsReload(snapshot, extraction); });
    report("extractions", toJson(extraction), outcome,
           flowOf(toJson(extraction)) + (reload ? "; its next run needs --reload" : ""));
  }
  if (asJson) {
    printJson(all);
  }
}

Command activate() {
  struct Arguments {
    std::vector<std::string> files;
    std::uint64_t maxFields = Limits().fields;
    bool json = false;
  };
  const auto in = std::make_shared<Arguments>();
  const auto run = [in](Session& session) {
    Definitions definitions;
    for (const std::string& file : in->files) {
      definitions.read(file, {.fields = in->maxFields});
    }
    activateAll(session.queues(IfMissing::Create), definitions, in->json);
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
    json::object all = emptyLists();
    std::vector<std::vector<std::string>> rows{{"NAME", "KIND", "VERSION", "DESCRIPTION"}};
    for (const QueuePtr& queue : session.queues().catalog.list()) {
      const DataSource& source = queue->source();
      all["datasources"].as_array().push_back(summaryOf(*queue));
      rows.push_back({source.name, fmt::format("DataSource ({})", source.deltaProcess()),
                      std::to_string(queue->version()), excerpt(source.description)});
    }
    session.store().read([&](Snapshot& snapshot) {
      for (const extract::Extraction& extraction : extract::loadExtractions(snapshot)) {
        all["extractions"].as_array().push_back(toJson(extraction));
        rows.push_back({extraction.name, "extraction", "", flowOf(toJson(extraction))});
      }
      for (const extract::Connection& connection : extract::loadConnections(snapshot)) {
        all["connections"].as_array().push_back(toJson(connection));
        rows.push_back({connection.name, "connection", "", client::showUrl(connection.url)});
      }
    });
    *asJson ? printJson(all) : printTable(rows);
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

struct ShowArguments {
  std::string name;
  std::string kind;
  bool toml = false;
  bool json = false;
};

void showOne(Queues& /*queues*/, const QueuePtr& queue, const ShowArguments& in) {
  if (in.json) {
    json::object all = toJson(queue->source());
    const json::object generated = summaryOf(*queue);
    all.insert(generated.begin(), generated.end());
    printJson(all);
  } else if (in.toml) {
    print(writeDefinition(queue->source()));
  } else {
    printDataSource(*queue);
  }
}

void showOne(Queues& queues, const extract::Extraction& extraction, const ShowArguments& in) {
  if (in.toml) {
    print(extraction.toml);
    return;
  }
  json::object report = toJson(extraction);
  report["folder"] = extraction.folder.string();
  makeSource(queues, extraction)->addSettings(report);
  if (in.json) {
    report["definition"] = extraction.toml;
    printJson(report);
  } else {
    printMembers(report);
    print('\n' + extraction.toml);
  }
}

void showOne(Queues& /*queues*/, const extract::Connection& connection, const ShowArguments& in) {
  in.json ? printJson(toJson(connection)) : print(writeDefinition(connection));
}

Option anyName(std::string& name) {
  return {"NAME", "A DataSource, an extraction or a connection", &name, true};
}

Command show() {
  const auto in = std::make_shared<ShowArguments>();
  const auto run = [in](Session& session) {
    std::visit([&](const auto& named) { showOne(session.queues(), named, *in); },
               findNamed(session.queues(), in->name, in->kind));
    return 0;
  };
  return {"show",
          "Show a definition and what was generated from it",
          "deltagate show SALES",
          {anyName(in->name),
           kindOption(in->kind),
           {"--toml", "Print the definition in the form that activate reads", &in->toml},
           jsonOption(in->json)},
          run};
}

Command remove() {
  struct Arguments {
    std::string name;
    std::string kind;
    bool force = false;
  };
  const auto in = std::make_shared<Arguments>();
  const auto run = [in](Session& session) {
    Queues& queues = session.queues();
    const IfUnconfirmed ifUnconfirmed = in->force ? IfUnconfirmed::Drop : IfUnconfirmed::Refuse;
    const Named named = findNamed(queues, in->name, in->kind);
    if (const auto* extraction = std::get_if<extract::Extraction>(&named)) {
      extract::remove(queues, *extraction, ifUnconfirmed);
    } else if (const auto* connection = std::get_if<extract::Connection>(&named)) {
      extract::remove(queues.store, *connection);
    } else {
      queues.catalog.remove(in->name, ifUnconfirmed);
    }
    tell(fmt::format("{} removed", in->name));
    return 0;
  };
  return {"remove",
          "Remove a definition, with its queue and subscribers, or its jobs",
          "deltagate remove SALES",
          {anyName(in->name),
           kindOption(in->kind),
           {"--force", "Drop unconfirmed records too", &in->force}},
          run};
}

}  // namespace

Commands definitionCommands() { return {activate(), list(), show(), remove()}; }

}  // namespace deltagate::cli
