#include "gateway/cli/remote.hpp"

#include <fmt/core.h>

#include <boost/json/parse.hpp>
#include <iostream>
#include <thread>

#include "datasource/definition.hpp"
#include "datasource/text.hpp"
#include "datasource/wsdl.hpp"
#include "datasource/xml_reader.hpp"
#include "gateway/cli/output.hpp"
#include "gateway/queue/block.hpp"

namespace deltagate::cli {
namespace {

constexpr int triesPerPart = 6;
constexpr std::chrono::milliseconds firstPause{500};
constexpr std::size_t replyBytes = 8 * mebibyte;

[[noreturn]] void refuseCall(const std::string& why) {
  throw Error(ErrorName::InvalidRequest, why);
}

std::string readPassword(const RemoteOptions& options) {
  std::string password;
  if (options.passwordFromInput) {
    std::getline(std::cin, password);
    password.erase(password.find_last_not_of('\r') + 1);
    // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing changes the environment
  } else if (const char* const value = std::getenv(options.passwordVariable.c_str())) {
    password = value;
  }
  if (password.empty()) {
    refuseCall(
        "--user needs a password. Put it into DELTAGATE_PASSWORD, or into the variable "
        "that --password-env names, or give --password-stdin.");
  }
  return password;
}

client::Settings settingsFor(const RemoteOptions& options, Remote::Resending resending) {
  client::checkUrl(options.url);
  if (lowerCase(options.url).find("sap-password=") != std::string::npos) {
    refuseCall("The URL holds a password, where others can read it. Sign in with --user.");
  }
  client::Settings settings = options.settings;
  settings.keepAlive = resending == Remote::Resending::Safe;
  settings.responseBytes = replyBytes;
  settings.timeout =
      std::chrono::seconds(std::min<std::uint64_t>(options.timeoutSeconds, 1'000'000));
  if (!settings.user.empty()) {
    if (client::isExposed(options.url) && !options.allowPlainHttp) {
      refuseCall(
          "Plain HTTP would show the password to the network. Use https://, or give "
          "--allow-plain-http.");
    }
    settings.password = readPassword(options);
  }
  return settings;
}

/// A URL with no path stands for the senders' service on that host.
std::string serviceUrlOf(std::string url) {
  const std::size_t end = std::min(url.find_first_of("?#"), url.size());
  const std::size_t path = std::min(url.find('/', url.find("//") + 2), end);
  return end - path > 1 ? url : url.replace(path, end - path, rfcPath);
}

ErrorName errorNamed(std::string_view text, ErrorName otherwise) {
  for (int i = 0; i <= static_cast<int>(ErrorName::Failed); ++i) {
    if (spelling(static_cast<ErrorName>(i)) == text) {
      return static_cast<ErrorName>(i);
    }
  }
  return otherwise;
}

/// Another program's text, with its lines kept and anything else that steers a terminal escaped.
std::string shown(std::string_view text) {
  std::string lines;
  for (text = trim(text); !text.empty();) {
    const std::string_view line = text.substr(0, text.find('\n'));
    lines += (lines.empty() ? "" : "\n") + excerpt(line, kibibyte);
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  return lines;
}

/// Nothing, if the body is not XML.
XmlValues valuesIn(const client::Response& response) {
  try {
    return readXmlValues(response.body);
  } catch (const Error&) {
    return {};
  }
}

/// Throws what a fault or a JSON error says, or else what the status means.
[[noreturn]] void throwRefusal(const client::Response& response) {
  XmlValues values = valuesIn(response);
  boost::json::error_code notJson;
  const boost::json::value json = boost::json::parse(response.body, notJson);
  for (const auto& [key, pointer] : {std::pair{"Name", "/error/name"}, {"Text", "/error/text"}}) {
    if (const auto* found = json.find_pointer(pointer, notJson);
        found != nullptr && found->is_string()) {
      values[key] = found->get_string();
    }
  }
  const int status = response.status;
  ErrorName name =
      status == 429 || (status >= 502 && status <= 504) ? ErrorName::Busy : ErrorName::Failed;
  name =
      errorNamed(values["Name"], status == 401 || status == 403 ? ErrorName::NotAuthorized : name);
  std::string text = shown(values["Text"].empty() ? values["faultstring"] : values["Text"]);
  if (text.empty()) {
    text = fmt::format("The server answered with HTTP status {} and {}, which is no SOAP reply.",
                       status, quote(trim(response.body)));
  }
  throw Error(name, status == 401 ? text + " Sign in with --user, or with --cert." : text);
}

void appendItems(std::string& xml, const Batch& batch, const DataSource& source) {
  std::vector<std::pair<std::string, std::string>> tags;
  for (const std::string& name : fieldNames(source.fields)) {
    tags.emplace_back('<' + toXmlName(name) + '>', "</" + toXmlName(name) + '>');
  }
  const std::string modeName = toXmlName(source.recordModeField);
  for (BatchReader in(batch, tags.size()); in.next();) {
    xml += "<item>";
    for (std::size_t i = 0; i < tags.size(); ++i) {
      // A null in the key is a value that was sent empty.
      if (const Cell& cell = in.record().cells[i]; cell || source.fields[i].key) {
        appendXmlText(xml += tags[i].first, cell.value_or(""));
        xml += tags[i].second;
      }
    }
    if (in.record().mode != Mode::After) {
      xml += fmt::format("<{0}>{1}</{0}>", modeName, spelling(in.record().mode));
    }
    xml += "</item>\n";
  }
}

void writeRequest(std::string& xml, Message& message) {
  const DataSource& source = message.queue()->source();
  const std::string function = toXmlName(source.functionModule());
  xml.clear();
  xml += fmt::format(R"(<s:Envelope xmlns:s="{}"><s:Body><r:{} xmlns:r="{}"><DATA>)",
                     soap11Namespace, function, rfcNamespace);
  Batch batch;
  for (const std::string& block : message.exchangeBlocks({})) {
    unpackBlock({.bytes = block}, batch);
    appendItems(xml, batch, source);
  }
  appendXmlText(xml += "</DATA><MESSAGE_ID>", message.id());
  xml += fmt::format("</MESSAGE_ID></r:{}></s:Body></s:Envelope>", function);
}

class ValueCollector final : public XmlHandler {
 public:
  XmlValues values;

  XmlHandler& start(const XmlElement& element) override {
    for (std::size_t i = 0; i < element.attributeCount; ++i) {
      values[std::string(element.attribute(i).name)] = element.attribute(i).value;
    }
    open_ = &(values[element.name] = "");
    return *this;
  }

  void text(std::string_view piece, std::uint64_t /*line*/) override {
    if (open_ != nullptr) {
      *open_ += piece;
    }
  }

  void end() override { open_ = nullptr; }

 private:
  std::string* open_ = nullptr;
};

}  // namespace

std::vector<Option> RemoteOptions::options() {
  return {{"--url", "The gateway, such as https://gateway.example:8443", &url},
          {"--user", "Sign in as this user, with HTTP Basic", &settings.user},
          {"--password-env", "The environment variable with the password", &passwordVariable},
          {"--password-stdin", "Read the password from standard input", &passwordFromInput},
          {"--allow-plain-http", "Send the password to another host without TLS", &allowPlainHttp},
          {"--cert", "Sign in with this client certificate (PEM)", &settings.certificateFile},
          {"--key", "The certificate's key, if it is in a file of its own", &settings.keyFile},
          {"--ca-file", "Trust these authorities (PEM), and not the system's", &settings.caFile},
          {"--timeout", "Seconds that a request may take; 0 is no limit", &timeoutSeconds}};
}

Remote::Remote(const RemoteOptions& options, Resending resending)
    : serviceUrl_(serviceUrlOf(options.url)), connection_(settingsFor(options, resending)) {}

DataSource Remote::definitionOf(std::string_view name) {
  if (!isName(name, "_/")) {
    throw Error(ErrorName::UnknownDataSource, quote(name) + " is not the name of a DataSource.");
  }
  std::string base = serviceUrl_.substr(0, serviceUrl_.find_first_of("?#"));
  base.erase(base.find_last_not_of('/') + 1);
  if (base.ends_with(rfcPath)) {
    base.resize(base.size() - rfcPath.size());
  } else {
    serviceUrl_ = base + std::string(rfcPath);  // behind a proxy's prefix
  }
  const client::Response response =
      connection_.get(fmt::format("{}/sap/bc/soap/wsdl?services={}&format=toml", base, name));
  if (!response.succeeded()) {
    throwRefusal(response);
  }
  if (!response.body.starts_with("[datasource]")) {
    throw Error(ErrorName::Failed, fmt::format("{} gave no definition of {}. Is it a deltagate?",
                                               client::showUrl(base), name));
  }
  const Section document = Section::parse(response.body, client::showUrl(base));
  return readDataSource(*document.section("datasource"), {.fields = SIZE_MAX});
}

std::optional<Receipt> Remote::send(std::string_view request) {
  // With no charset, the request's own declaration names its encoding.
  const client::Response response = connection_.post(
      serviceUrl_, {{"Content-Type", "text/xml"}, {"SOAPAction", R"("")"}}, request);
  XmlValues values = valuesIn(response);
  if (!response.succeeded() || !values.contains("Body") || values.contains("Fault")) {
    throwRefusal(response);
  }
  if (!values.contains("records")) {
    return std::nullopt;
  }
  const auto count = [&](const char* name) {
    return std::strtoull(values[name].c_str(), nullptr, 10);
  };
  return Receipt{count("records"), count("firstSeq"), count("lastSeq"),
                 values["duplicate"] == "true"};
}

Receipt Remote::post(Message& message) {
  writeRequest(request_, message);
  std::chrono::milliseconds pause = firstPause;
  for (int tries = 1;; ++tries, pause *= 2) {
    try {
      const std::optional<Receipt> receipt = send(request_);
      if (!receipt || receipt->records != message.records()) {
        throw Error(ErrorName::Failed, "The server's reply has no receipt for these records.");
      }
      return *receipt;
    } catch (const Error& error) {
      if (!worthRetrying(error.name()) || tries == triesPerPart) {
        throw;
      }
      tell(fmt::format("{} Trying again.", error.what()));
    }
    std::this_thread::sleep_for(pause);
  }
}

void checkFitsXml(const Batch& batch, const Schema& schema, std::uint64_t recordsBefore) {
  const auto isControl = [](unsigned char c) { return c < ' ' && !isSpace(static_cast<char>(c)); };
  for (BatchReader in(batch, schema.size(), recordsBefore + 1); in.next();) {
    for (std::size_t i = 0; i < schema.size(); ++i) {
      const std::string_view text = isText(schema[i].type) ? in.record().cells[i].value_or("") : "";
      if (std::ranges::any_of(text, isControl) || text.find("\uFFFE") != std::string_view::npos ||
          text.find("\uFFFF") != std::string_view::npos) {
        throw Error(ErrorName::InvalidRecords, "A record cannot go over SOAP. Nothing was posted.",
                    {{in.record().seq, schema[i].name, excerpt(text), 0,
                      quote(text) + " has a control character, which XML cannot hold. Take it "
                                    "out, or push into the store itself."}});
      }
    }
  }
}

XmlValues readXmlValues(std::string_view xml) {
  MemorySource source(xml);
  ValueCollector collector;
  readXml(source, collector, {}, Limits().nestingLevels);
  return std::move(collector.values);
}

}  // namespace deltagate::cli
