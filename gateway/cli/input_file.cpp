#include "gateway/cli/input_file.hpp"

#include <fmt/core.h>

#include "datasource/files/csv_reader.hpp"
#include "datasource/files/csv_values.hpp"
#include "datasource/files/json_reader.hpp"
#include "datasource/files/text_source.hpp"
#include "datasource/text.hpp"
#include "gateway/cli/output.hpp"
#include "gateway/cli/remote.hpp"
#include "gateway/soap/rfc_parameters.hpp"

namespace deltagate::cli {
namespace {

/// Reads a list of records, whatever the list and its records are called, as long as all the
/// records are called the same.
class RecordList final : public XmlHandler {
 public:
  explicit RecordList(Checker& checker) : records_(checker) {}

  XmlHandler& start(const XmlElement& element) override {
    // SAP wraps an exported table in <asx:values> and <DATA>.
    if (recordName_.empty() && (element.is("DATA") || element.is("values"))) {
      return *this;
    }
    if (recordName_.empty()) {
      recordName_ = element.name;
    }
    if (!element.is(recordName_)) {
      refuseXml(element.line, fmt::format("<{}> stands among the records, each of which is a <{}>.",
                                          excerpt(element.name), excerpt(recordName_)));
    }
    XmlElement item = element;
    item.name = "item";
    inRecord_ = true;
    return records_.start(item);
  }

  void text(std::string_view piece, std::uint64_t line) override { records_.text(piece, line); }

  void end() override {
    if (std::exchange(inRecord_, false)) {
      records_.end();
    }
  }

 private:
  XmlRecords records_;
  std::string recordName_;
  bool inRecord_ = false;
};

/// Reads a saved SOAP request as the gateway does, or else a list of records.
class XmlFile final : public XmlHandler {
 public:
  explicit XmlFile(Checker& checker) : checker_(checker), list_(checker) {}

  XmlHandler& start(const XmlElement& root) override {
    isRequest_ = root.is("Envelope");
    return isRequest_ ? envelope_.start(root) : list_;
  }

  void text(std::string_view /*piece*/, std::uint64_t /*line*/) override {}

  void end() override {
    if (isRequest_) {
      envelope_.end();
    }
  }

  [[nodiscard]] std::string messageId() const {
    const XmlValues values = isRequest_ ? readXmlValues(skeleton_.xml()) : XmlValues();
    for (const char* name : {"MESSAGE_ID", "messageId", "MessageID"}) {
      if (const auto id = values.find(name); id != values.end() && !trim(id->second).empty()) {
        return id->second;
      }
    }
    return {};
  }

 private:
  XmlHandler& openCall(const XmlElement& call) {
    const DataSource& source = checker_.source();
    const std::string called = soap::calledDataSource(call);
    if (called != source.xmlDataSource() && called != source.name) {
      refuseXml(call.line, fmt::format("The request is for {}, and not for {}.", excerpt(called),
                                       source.xmlDataSource()));
    }
    return parameters_.emplace(call, checker_, skeleton_);
  }

  Checker& checker_;
  RecordList list_;
  soap::Skeleton skeleton_;
  soap::EnvelopeReader envelope_{
      skeleton_, [this](const XmlElement& call) -> XmlHandler& { return openCall(call); }};
  std::optional<soap::RfcParameters> parameters_;
  bool isRequest_ = false;
};

std::optional<std::uint64_t> sizeOf(const std::filesystem::path& path) {
  std::error_code unknown;
  const std::uint64_t size = std::filesystem::file_size(path, unknown);
  return unknown ? std::nullopt : std::optional(size);
}

}  // namespace

std::vector<Option> ReadOptions::settingOptions() {
  return {{"--encoding", "The files' encoding, such as windows-1252, if not UTF-8", &file.encoding},
          {"--separator", "What stands between cells, if not , ; | or a tab", &file.separator},
          {"--decimal", "The decimal mark in CSV: . or ,", &file.decimal},
          {"--date-format", "How CSV spells dates, such as DD/MM/YYYY", &file.dateFormat}};
}

std::vector<Option> ReadOptions::options() {
  std::vector<Option> all = settingOptions();
  all.push_back({"--format",
                 "The files' format, if their names and content do not show it",
                 &format,
                 false,
                 {"csv", "json", "jsonl", "xml"}});
  return all;
}

FileSettings ReadOptions::settings() const {
  FileSettings spelt = file;
  if (equalIgnoringCase(spelt.separator, "tab") || spelt.separator == "\\t") {
    spelt.separator = "\t";
  }
  checkFileSettings(spelt);
  return spelt;
}

InputFile::InputFile(const std::string& path)
    : path_(path == "-" ? "/dev/stdin" : path),
      file_(path_),
      peeked_(file_, kibibyte),
      progress_("Checking " + path_.filename().string(), Progress::Unit::Bytes, sizeOf(path_)) {}

std::string_view InputFile::next() {
  const std::string_view piece = peeked_.next();
  digest_.add(piece);
  progress_.show(bytes_ += piece.size());
  return piece;
}

InputFile::Format InputFile::guessFormat() const {
  using namespace std::string_view_literals;
  const std::string ending = lowerCase(path_.extension().string());
  if (ending == ".csv" || ending == ".tsv") {
    return Format::Csv;
  }
  // White space, and the bytes of any byte order mark or wide character.
  const std::size_t first = peeked_.start().find_first_not_of(" \t\r\n\0\xEF\xBB\xBF\xFE\xFF"sv);
  const char c = first == std::string_view::npos ? '{' : peeked_.start()[first];
  if (c == '<' || (ending == ".xml" && c != '{' && c != '[')) {
    return Format::Xml;
  }
  const bool json = c == '{' || c == '[' || ending.find("json") != std::string::npos;
  return json ? Format::Json : Format::Csv;
}

void InputFile::check(Checker& checker, const ReadOptions& options) {
  const FileSettings given = options.settings();
  // No line at all is what `pull` prints if nothing is new. In other formats, an export has failed.
  const std::string ending = lowerCase(path_.extension().string());
  if (trim(peeked_.start()).empty() && peeked_.start().size() < kibibyte &&
      (ending == ".json" || ending == ".xml")) {
    refuseInput(0, "The file is empty.");
  }
  Format format = guessFormat();
  if (!options.format.empty()) {
    format = options.format == "csv" ? Format::Csv : Format::Json;
    format = options.format == "xml" ? Format::Xml : format;
  }
  savedId_ = readRecords(*this, format, checker, given);
  checker.finish();
}

std::string InputFile::messageId() const {
  const Digest::Value digest = digest_.value();
  return savedId_.empty() ? "file:" + encodeHex({digest.data(), digest.size()}) : savedId_;
}

std::string readRecords(ByteSource& bytes, InputFile::Format format, Checker& checker,
                        const FileSettings& given) {
  if (format == InputFile::Format::Xml) {
    XmlFile xml(checker);
    readXml(bytes, xml, given.encoding, Limits().nestingLevels);
    return xml.messageId();
  }
  format == InputFile::Format::Csv ? readCsv(bytes, checker, given, std::launch::async)
                                   : readJson(bytes, checker, given.encoding);
  return {};
}

void tellAbout(const std::string& path, const Error& error) {
  tell(fmt::format("{}: {}: {}", spelling(error.name()), path, error.report(path)));
}

}  // namespace deltagate::cli
