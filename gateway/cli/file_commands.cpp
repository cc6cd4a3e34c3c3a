#include <fmt/format.h>

#include <boost/json/value.hpp>

#include "datasource/definition.hpp"
#include "datasource/files/csv_layout.hpp"
#include "datasource/files/infer.hpp"
#include "datasource/files/sap_wsdl.hpp"
#include "datasource/json_forms.hpp"
#include "datasource/text.hpp"
#include "gateway/cli/input_file.hpp"
#include "gateway/cli/output.hpp"
#include "gateway/cli/push_command.hpp"
#include "gateway/cli/remote.hpp"

namespace deltagate::cli {
namespace {

namespace fs = std::filesystem;
namespace json = boost::json;

constexpr std::size_t wsdlBytes = 16 * mebibyte;

struct InferArguments {
  std::vector<std::string> files;
  std::string name;
  std::string updateMode;
  std::vector<std::string> key;
  ReadOptions reading;
};

/// Nothing, once it has told what is wrong with a file.
std::optional<DataSource> readStructure(const InferArguments& in) {
  Inference inference(in.reading.settings());
  for (const std::string& path : in.files) {
    try {
      InputFile file(path);
      const InputFile::Format format = file.guessFormat();
      if (format == InputFile::Format::Xml && in.files.size() == 1) {
        return readSapWsdl(file.readAll(wsdlBytes));
      }
      if (format != InputFile::Format::Csv) {
        throw Error(ErrorName::InvalidRequest, "`infer` reads CSV files, or one WSDL.");
      }
      inference.read(file);
    } catch (const Error& error) {
      tellAbout(path, error);
      return std::nullopt;
    }
  }
  for (const Problem& surprise : inference.surprises()) {
    tell(describe(surprise));
  }
  return inference.result();
}

void applyChoices(DataSource& source, const InferArguments& in) {
  if (!in.name.empty()) {
    source.name = in.name;
  } else if (source.name.empty()) {
    source.name =
        in.files[0] == "-" ? "DATA" : fieldNameFor(fs::path(in.files[0]).stem().string(), 0);
  }
  const std::vector<std::string>& modes = updateModeNames();
  if (const auto mode = std::ranges::find(modes, in.updateMode); mode != modes.end()) {
    source.updateMode = static_cast<UpdateMode>(mode - modes.begin());
  }
  for (const std::string& name : in.key) {
    const auto field = std::ranges::find_if(source.fields, [&](const Field& candidate) {
      return equalIgnoringCase(candidate.name, name) || candidate.description == name;
    });
    if (field == source.fields.end()) {
      throw Error(ErrorName::InvalidRequest,
                  fmt::format("--key: {} is not a column.{}", quote(name),
                              suggest(name, fieldNames(source.fields))));
    }
    field->key = true;
    field->keyFigure = false;
  }
  if (source.deletions && std::ranges::none_of(source.fields, &Field::key)) {
    throw Error(ErrorName::InvalidRequest,
                "The records have deletions, which need a key. Name its columns with --key.");
  }
}

/// Reads the files again as `push` will. A pipe cannot be read twice.
bool allFit(const DataSource& source, const InferArguments& in) {
  return std::ranges::all_of(in.files, [&](const std::string& path) {
    try {
      if (path != "-" && fs::is_regular_file(path)) {
        Batch memory;
        Checker checker(source, memory, [](const Batch&) {});
        if (InputFile file(path); file.guessFormat() == InputFile::Format::Csv) {
          file.check(checker, in.reading);
        }
      }
      return true;
    } catch (const Error& error) {
      tellAbout(path, error);
      return false;
    }
  });
}

int infer(const InferArguments& in) {
  std::optional<DataSource> found = readStructure(in);
  if (!found) {
    return 1;
  }
  applyChoices(*found, in);
  const Section document = Section::parse(writeDefinition(*found), "the inferred definition");
  const DataSource source = readDataSource(*document.section("datasource"));
  if (!allFit(source, in)) {
    return 1;
  }
  print(writeDefinition(source));
  Schema figures = source.fields;
  std::erase_if(figures, [](const Field& field) { return !field.keyFigure; });
  if (source.isAdditive()) {
    tell(fmt::format(
        "The key figures, which are summed: {}. `sum` on a field changes that.",
        figures.empty() ? "none" : fmt::to_string(fmt::join(fieldNames(figures), ", "))));
  }
  return 0;
}

Command inferCommand() {
  const auto in = std::make_shared<InferArguments>();
  std::vector<Option> options{
      {"FILE", "CSV files of one structure, or a WSDL that SAP generated", &in->files, true},
      {"--name", "The DataSource's name; by default, the first file's", &in->name},
      {"--update-mode", "additive gives ABR, and the others AIM", &in->updateMode, false,
       updateModeNames()},
      {"--key", "A column of the key; may be repeated", &in->key}};
  std::ranges::move(in->reading.settingOptions(), std::back_inserter(options));
  return {"infer", "Print a definition that fits CSV files, or SAP's WSDL",
          "deltagate infer samples/sales.csv --update-mode additive > sales.toml", options,
          [in](Session&) { return infer(*in); }};
}

struct ReplayArguments {
  std::vector<std::string> paths;
  RemoteOptions remote;
  bool stopAtFault = false;
  bool json = false;
};

std::vector<std::string> listRequests(const std::vector<std::string>& paths) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    if (!fs::is_directory(path)) {
      const FileSource readable(path);
      files.push_back(path);
      continue;
    }
    const std::size_t before = files.size();
    for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
      if (entry.is_regular_file() && lowerCase(entry.path().extension().string()) == ".xml") {
        files.push_back(entry.path());
      }
    }
    if (files.size() == before) {
      throw Error(ErrorName::NotFound, fmt::format("{} holds no .xml file.", path));
    }
  }
  std::ranges::sort(files);
  files.erase(std::ranges::unique(files).begin(), files.end());
  return files;
}

std::string summarise(const std::optional<Receipt>& receipt) {
  if (!receipt) {
    return "accepted";
  }
  return fmt::format(
      "{} record{}{} (_seq {} to {})", receipt->records, receipt->records == 1 ? "" : "s",
      receipt->duplicate ? ", a duplicate" : " posted", receipt->firstSeq, receipt->lastSeq);
}

int replay(const ReplayArguments& in) {
  const std::vector<std::string> files = listRequests(in.paths);
  Remote remote(in.remote, Remote::Resending::Unsafe);
  json::array results;
  bool refused = false;
  for (const std::string& file : files) {
    json::object result{{"file", excerpt(file, SIZE_MAX)}};
    std::string line;
    bool stop = false;
    try {
      const auto receipt = remote.send(FileSource(file).readAll(limit::checkedMessageBytes));
      line = summarise(receipt);
      if (receipt) {
        result.insert({{"records", receipt->records},
                       {"first_seq", receipt->firstSeq},
                       {"last_seq", receipt->lastSeq},
                       {"duplicate", receipt->duplicate}});
      }
    } catch (const Error& error) {
      line = fmt::format("{}: {}", spelling(error.name()), error.what());
      result["error"] = toJson(error);
      refused = true;
      // Where the request itself is not at fault, later ones would overtake it.
      stop = in.stopAtFault || worthRetrying(error.name()) || error.name() == ErrorName::Failed ||
             error.name() == ErrorName::NotAuthorized;
    }
    results.push_back(std::move(result));
    if (!in.json) {
      printLine(fmt::format("{}: {}", file, line));
    }
    if (stop && results.size() < files.size()) {
      tell(fmt::format("Stopped, with {} more not sent.", files.size() - results.size()));
      break;
    }
  }
  if (in.json) {
    printJson({{"requests", results}});
  }
  return refused ? 1 : 0;
}

Command replayCommand() {
  const auto in = std::make_shared<ReplayArguments>();
  std::vector<Option> options = in->remote.options();
  options.front().required = true;
  options.insert(options.end(),
                 {{"PATH", "Saved requests, or folders of .xml files", &in->paths, true},
                  {"--stop-at-fault", "Send nothing after a refused request", &in->stopAtFault},
                  jsonOption(in->json)});
  return {"replay", "Send saved SOAP requests as they are, in name order",
          "deltagate replay samples/requests --url http://127.0.0.1:8000", options,
          [in](Session&) { return replay(*in); }};
}

}  // namespace

Commands fileCommands() {
  return {inferCommand(), validateCommand(), pushCommand(), replayCommand()};
}

}  // namespace deltagate::cli
