#include "datasource/wsdl.hpp"

#include <fmt/core.h>

#include <array>
#include <map>
#include <pugixml.hpp>
#include <sstream>

#include "datasource/text.hpp"

namespace deltagate {
namespace {

using Node = pugi::xml_node;
using Attributes = std::initializer_list<std::pair<const char*, std::string_view>>;

Node add(Node parent, const std::string& name, Attributes attributes = {}) {
  Node node = parent.append_child(name.c_str());
  for (const auto& [key, value] : attributes) {
    node.append_attribute(key) = std::string(value).c_str();
  }
  return node;
}

void addText(Node parent, const std::string& name, std::string_view text) {
  add(parent, name).text() = std::string(text).c_str();
}

std::string toText(const pugi::xml_document& document) {
  std::ostringstream text;
  text << R"(<?xml version="1.0" encoding="UTF-8"?>)" << '\n';
  document.save(text, "  ", pugi::format_indent | pugi::format_no_declaration);
  return text.str();
}

struct Form {
  std::string_view schemaType;
  std::string_view example;
};

/// Toolkits map the narrow integer types badly, so INT1 and INT2 are plain `int`s here.
Form formOf(Type type) {
  static constexpr auto forms = std::to_array<Form>({
      {"string", "A"},                       // CHAR
      {"string", "EUR"},                     // CUKY
      {"string", "KG"},                      // UNIT
      {"string", "E"},                       // LANG
      {"string", "text"},                    // STRING
      {"string", "1"},                       // NUMC
      {"int", "1"},                          // INT1
      {"int", "1"},                          // INT2
      {"int", "1"},                          // INT4
      {"long", "1"},                         // INT8
      {"decimal", "1"},                      // DEC
      {"decimal", "1"},                      // CURR
      {"decimal", "1"},                      // QUAN
      {"double", "0.5"},                     // FLTP
      {"date", "2024-02-29"},                // DATS
      {"time", "08:26:00"},                  // TIMS
      {"dateTime", "2024-02-29T08:26:00"},   // DATETIME
      {"dateTime", "2024-02-29T07:26:00Z"},  // UTCLONG
      {"boolean", "true"},                   // BOOL
      {"base64Binary", "AQ=="},              // RAW
  });
  return forms.at(static_cast<std::size_t>(type));
}

Node addSequence(Node parent) { return add(add(parent, "xsd:complexType"), "xsd:sequence"); }

void addDocumentation(Node element, std::string_view text) {
  addText(add(element, "xsd:annotation"), "xsd:documentation", excerpt(text, kibibyte));
}

bool isSign(char c) { return !isDigit(c) && (c < 'A' || c > 'Z'); }

/// What the names of the service and its types start with. They are not on the wire, but become
/// the names of classes, which an escaped name would spoil.
std::string stemOf(const DataSource& source) {
  std::string stem = source.name;
  std::ranges::replace(stem, '/', '_');
  stem.erase(0, stem.find_first_not_of('_'));
  return stem.empty() || isDigit(stem.front()) ? "DS" + stem : stem;
}

/// JAXB drops the signs from a name, and gives up if two are then alike, as NAME1 and NAME_1 are.
/// Such a field gets a name for Java with its signs spelt out.
void keepJavaNamesApart(Node schema, Node fields) {
  std::map<std::string, std::vector<Node>> alike;
  for (const Node element : fields) {
    std::string name = element.attribute("name").value();
    std::erase_if(name, isSign);
    alike[name].push_back(element);
  }
  std::erase_if(alike, [](const auto& entry) { return entry.second.size() == 1; });
  for (const auto& [_, elements] : alike) {
    for (const Node element : elements) {
      std::string name;
      for (const char c : fromXmlName(element.attribute("name").value())) {
        name += isSign(c) || (name.empty() && isDigit(c))
                    ? fmt::format("X{:02X}", static_cast<int>(c))
                    : std::string(1, c);
      }
      add(add(element.child("xsd:annotation"), "xsd:appinfo"), "jaxb:property", {{"name", name}});
    }
  }
  if (!alike.empty()) {
    schema.append_attribute("xmlns:jaxb") = "http://java.sun.com/xml/ns/jaxb";
    schema.append_attribute("jaxb:version") = "2.0";
  }
}

void addFacets(Node element, const Field& field, const std::string& base) {
  const Node restriction = add(add(element, "xsd:simpleType"), "xsd:restriction", {{"base", base}});
  const std::string length = std::to_string(field.length);
  if (isDecimal(field.type)) {
    add(restriction, "xsd:totalDigits", {{"value", length}});
    add(restriction, "xsd:fractionDigits", {{"value", std::to_string(field.decimals)}});
  } else {
    add(restriction, "xsd:maxLength", {{"value", length}});
  }
}

void addField(Node sequence, const Field& field, bool deletions) {
  Node element = add(sequence, "xsd:element", {{"name", toXmlName(field.name)}});
  addDocumentation(element, describeType(field) + (field.key ? ", key" : "") +
                                (field.description.empty() ? "" : ": " + field.description));
  // A .NET client drops a number or date with minOccurs="0" unless a second flag is set. A Java
  // client must wrap a text that is both optional and nillable.
  if (!field.key && (!field.required || deletions)) {
    if (formOf(field.type).schemaType == "string") {
      element.append_attribute("minOccurs") = 0;
    } else {
      element.append_attribute("nillable") = true;
    }
  }
  const std::string type = fmt::format("xsd:{}", formOf(field.type).schemaType);
  if (field.length == 0) {
    element.append_attribute("type") = type.c_str();
  } else {
    addFacets(element, field, type);
  }
}

void addSchema(Node types, const DataSource& source, const std::string& function) {
  const Node schema = add(types, "xsd:schema", {{"targetNamespace", rfcNamespace}});
  const std::string record = stemOf(source) + "_RECORD";
  const std::string table = stemOf(source) + "_RECORDS";
  const auto addPlain = [](Node sequence, std::string_view name, std::string_view type) {
    return add(sequence, "xsd:element", {{"name", name}, {"type", type}});
  };
  const auto addOptional = [&](Node sequence, std::string_view name, std::string_view type) {
    Node element = addPlain(sequence, name, type);
    element.append_attribute("minOccurs") = 0;
    return element;
  };

  const Node fields = add(add(schema, "xsd:complexType", {{"name", record}}), "xsd:sequence");
  for (const Field& field : source.fields) {
    addField(fields, field, source.deletions);
  }
  addDocumentation(
      addOptional(fields, toXmlName(source.recordModeField), "xsd:string"),
      fmt::format("A record mode of {}; blank for an after image", source.deltaProcess()));
  keepJavaNamesApart(schema, fields);
  const Node items = add(add(schema, "xsd:complexType", {{"name", table}}), "xsd:sequence");
  addOptional(items, "item", "rfc:" + record).append_attribute("maxOccurs") = "unbounded";

  const Node call = addSequence(add(schema, "xsd:element", {{"name", function}}));
  addOptional(call, "DATASOURCE", "xsd:string");
  addPlain(call, "DATA", "rfc:" + table);
  addDocumentation(addOptional(call, "MESSAGE_ID", "xsd:string"),
                   "A message with an ID is posted once, however often it is sent");

  const Node receipt = addSequence(add(schema, "xsd:element", {{"name", function + ".Response"}}));
  for (const char* count : {"records", "firstSeq", "lastSeq"}) {
    addPlain(receipt, count, "xsd:long");
  }
  addPlain(receipt, "duplicate", "xsd:boolean");

  const Node refusal = addSequence(add(schema, "xsd:element", {{"name", function + ".Exception"}}));
  addPlain(refusal, "Name", "xsd:string");
  addPlain(refusal, "Text", "xsd:string");
}

void addPortType(Node definitions, const std::string& name, const std::string& function) {
  const auto addMessage = [&](std::string_view message, std::string_view part, const char* suffix) {
    add(add(definitions, "wsdl:message", {{"name", message}}), "wsdl:part",
        {{"name", part}, {"element", "rfc:" + function + suffix}});
  };
  addMessage("PostRequest", "parameters", "");
  addMessage("PostResponse", "parameters", ".Response");
  addMessage("Refusal", "fault", ".Exception");
  const Node operation = add(add(definitions, "wsdl:portType", {{"name", name + "PortType"}}),
                             "wsdl:operation", {{"name", "Post"}});
  add(operation, "wsdl:input", {{"message", "rfc:PostRequest"}});
  add(operation, "wsdl:output", {{"message", "rfc:PostResponse"}});
  add(operation, "wsdl:fault", {{"name", "Refusal"}, {"message", "rfc:Refusal"}});
}

void addBinding(Node definitions, const std::string& name, const std::string& port,
                const std::string& soap) {
  const Node binding =
      add(definitions, "wsdl:binding", {{"name", port}, {"type", "rfc:" + name + "PortType"}});
  add(binding, soap + ":binding",
      {{"style", "document"}, {"transport", "http://schemas.xmlsoap.org/soap/http"}});
  const Node operation = add(binding, "wsdl:operation", {{"name", "Post"}});
  add(operation, soap + ":operation", {{"soapAction", postAction}});
  for (const char* direction : {"wsdl:input", "wsdl:output"}) {
    add(add(operation, direction), soap + ":body", {{"use", "literal"}});
  }
  add(add(operation, "wsdl:fault", {{"name", "Refusal"}}), soap + ":fault",
      {{"name", "Refusal"}, {"use", "literal"}});
}

std::string exampleFor(const Field& field) {
  const bool fractionOnly = isDecimal(field.type) && field.decimals == field.length;
  return canonicalValue(field, fractionOnly ? "0.5" : formOf(field.type).example).value_or("");
}

}  // namespace

std::string writeWsdl(const DataSource& source, std::string_view baseUrl) {
  const std::string name = stemOf(source);
  const std::string function = toXmlName(source.functionModule());
  pugi::xml_document document;
  const Node definitions = add(document, "wsdl:definitions",
                               {{"name", name},
                                {"targetNamespace", rfcNamespace},
                                {"xmlns:rfc", rfcNamespace},
                                {"xmlns:wsdl", "http://schemas.xmlsoap.org/wsdl/"},
                                {"xmlns:soap", "http://schemas.xmlsoap.org/wsdl/soap/"},
                                {"xmlns:soap12", "http://schemas.xmlsoap.org/wsdl/soap12/"},
                                {"xmlns:xsd", "http://www.w3.org/2001/XMLSchema"}});
  addText(
      definitions, "wsdl:documentation",
      trim(fmt::format("Posts records into the delta queue of {} ({}). {}", source.xmlDataSource(),
                       source.deltaProcess(), excerpt(source.description, kibibyte))));
  addSchema(add(definitions, "wsdl:types"), source, function);
  addPortType(definitions, name, function);

  const std::array<std::pair<std::string, std::string>, 2> ports{
      {{name + "Soap", "soap"}, {name + "Soap12", "soap12"}}};
  for (const auto& [port, soap] : ports) {
    addBinding(definitions, name, port, soap);
  }
  const Node service = add(definitions, "wsdl:service", {{"name", name + "Service"}});
  for (const auto& [port, soap] : ports) {
    add(add(service, "wsdl:port", {{"name", port}, {"binding", "rfc:" + port}}), soap + ":address",
        {{"location", fmt::format("{}{}", baseUrl, rfcPath)}});
  }
  return toText(document);
}

std::string writeSampleRequest(const DataSource& source) {
  pugi::xml_document document;
  const Node body =
      add(add(document, "soap:Envelope", {{"xmlns:soap", soap11Namespace}}), "soap:Body");
  const Node call =
      add(body, "rfc:" + toXmlName(source.functionModule()), {{"xmlns:rfc", rfcNamespace}});
  addText(call, "DATASOURCE", source.xmlDataSource());
  const Node item = add(add(call, "DATA"), "item");
  for (const Field& field : source.fields) {
    addText(item, toXmlName(field.name), exampleFor(field));
  }
  if (source.requireMessageId) {
    addText(call, "MESSAGE_ID", "sample-1");
  }
  return toText(document);
}

}  // namespace deltagate
