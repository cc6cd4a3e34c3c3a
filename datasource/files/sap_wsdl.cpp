#include "datasource/files/sap_wsdl.hpp"

#include <fmt/core.h>

#include <map>
#include <pugixml.hpp>

#include "datasource/files/text_source.hpp"
#include "datasource/text.hpp"

namespace deltagate {
namespace {

using Node = pugi::xml_node;

constexpr std::size_t derivationLevels = 16;

std::string_view localName(std::string_view name) { return name.substr(name.find(':') + 1); }

/// The children with this name, whatever their prefix.
std::vector<Node> childrenOf(Node parent, std::string_view name) {
  std::vector<Node> children;
  for (const Node child : parent.children()) {
    if (localName(child.name()) == name) {
      children.push_back(child);
    }
  }
  return children;
}

Node childOf(Node parent, std::string_view name) {
  const std::vector<Node> children = childrenOf(parent, name);
  return children.empty() ? Node() : children.front();
}

std::string nameOf(Node element) { return fromXmlName(element.attribute("name").value()); }

/// A simple type, with what it derives from.
struct SimpleType {
  /// SAP's own name for it without the digits, such as "curr" for curr15.2.
  std::string family;
  std::string builtIn;
  std::map<std::string, std::string, std::less<>> facets;

  [[nodiscard]] std::uint32_t number(const char* facet) const {
    const auto found = facets.find(facet);
    return found == facets.end()
               ? 0
               : static_cast<std::uint32_t>(std::strtoul(found->second.c_str(), nullptr, 10));
  }
};

std::optional<Type> typeOf(const SimpleType& simple) {
  static const std::map<std::string_view, Type> families{
      {"numeric", Type::Numc}, {"date", Type::Dats},    {"time", Type::Tims}, {"curr", Type::Curr},
      {"cuky", Type::Cuky},    {"quantum", Type::Quan}, {"unit", Type::Unit}};
  static const std::map<std::string_view, Type> patterns{{R"(\d*)", Type::Numc},
                                                         {R"(\d+)", Type::Numc},
                                                         {"....-..-..", Type::Dats},
                                                         {R"(\d\d\d\d-\d\d-\d\d)", Type::Dats},
                                                         {"..:..:..", Type::Tims}};
  static const std::map<std::string_view, Type> builtIns{
      {"string", Type::Char},  {"unsignedByte", Type::Int1}, {"byte", Type::Int2},
      {"short", Type::Int2},   {"int", Type::Int4},          {"long", Type::Int8},
      {"integer", Type::Int8}, {"decimal", Type::Dec},       {"double", Type::Fltp},
      {"float", Type::Fltp},   {"date", Type::Dats},         {"time", Type::Tims},
      {"boolean", Type::Bool}, {"dateTime", Type::DateTime}, {"base64Binary", Type::Raw}};
  const auto pattern = simple.facets.find("pattern");
  for (const auto& [table, key] :
       {std::pair<decltype(&families), std::string_view>{&families, simple.family},
        {&patterns, pattern == simple.facets.end() ? std::string_view() : pattern->second},
        {&builtIns, simple.builtIn}}) {
    if (const auto found = table->find(key); found != table->end()) {
      return found->second;
    }
  }
  return std::nullopt;
}

void setSize(Field& field, const SimpleType& simple) {
  const std::uint32_t length = std::max(simple.number("maxLength"), simple.number("length"));
  if (isDecimal(field.type)) {
    const bool bounded = simple.number("totalDigits") != 0;
    field.length = bounded ? simple.number("totalDigits") : 31;
    field.decimals = bounded ? simple.number("fractionDigits") : 14;
  } else if (field.type == Type::Raw) {
    field.length = length == 0 ? 30000 : length;
  } else if (field.type == Type::Char || field.type == Type::Numc) {
    field.length = length;
    field.type = length == 0 ? Type::String : field.type;
  }
}

class Schemas {
 public:
  explicit Schemas(Node definitions) {
    for (const Node schema : childrenOf(childOf(definitions, "types"), "schema")) {
      for (const Node child : schema.children()) {
        if (localName(child.name()) == "element") {
          elements_.push_back(child);
        } else {
          types_.emplace(child.attribute("name").value(), child);
        }
      }
    }
  }

  [[nodiscard]] const std::vector<Node>& elements() const { return elements_; }

  /// The elements within an element of a complex type.
  [[nodiscard]] std::vector<Node> membersOf(Node element) const {
    const Node type = typeNode(element, "complexType", "type");
    const Node all = childOf(type, "all");
    return childrenOf(all.empty() ? childOf(type, "sequence") : all, "element");
  }

  [[nodiscard]] Field fieldFor(Node element) const {
    const SimpleType simple = simpleTypeOf(element);
    const std::optional<Type> type = typeOf(simple);
    if (!type) {
      refuseInput(0, fmt::format("{} is not of a plain type, and a DataSource's records are flat.",
                                 quote(nameOf(element))));
    }
    Field field{.name = upperCase(nameOf(element)), .type = *type, .keyFigure = isNumber(*type)};
    setSize(field, simple);
    return field;
  }

 private:
  /// The definition within `node`, or the one that its attribute names.
  [[nodiscard]] Node typeNode(Node node, std::string_view kind, const char* attribute) const {
    const auto named = types_.find(localName(node.attribute(attribute).value()));
    return named == types_.end() ? childOf(node, kind) : named->second;
  }

  [[nodiscard]] SimpleType simpleTypeOf(Node element) const {
    SimpleType simple{.builtIn = std::string(localName(element.attribute("type").value()))};
    simple.family = simple.builtIn.substr(0, simple.builtIn.find_first_of("0123456789"));
    Node type = typeNode(element, "simpleType", "type");
    for (std::size_t level = 0; !type.empty() && level < derivationLevels; ++level) {
      const Node restriction = childOf(type, "restriction");
      for (const Node facet : restriction.children()) {
        simple.facets.emplace(localName(facet.name()), facet.attribute("value").value());
      }
      simple.builtIn = localName(restriction.attribute("base").value());
      type = typeNode(restriction, "simpleType", "base");
    }
    return simple;
  }

  std::vector<Node> elements_;
  std::map<std::string_view, Node> types_;
};

/// The fields of the table parameter DATA, or else of the only table.
std::vector<Node> findRecord(const Schemas& schemas, Node function) {
  std::vector<Node> items;
  for (const Node parameter : schemas.membersOf(function)) {
    const std::vector<Node> members = schemas.membersOf(parameter);
    if (members.size() == 1 && nameOf(members.front()) == "item") {
      if (nameOf(parameter) == "DATA") {
        return schemas.membersOf(members.front());
      }
      items.push_back(members.front());
    }
  }
  return items.size() == 1 ? schemas.membersOf(items.front()) : std::vector<Node>();
}

}  // namespace

DataSource readSapWsdl(std::string_view wsdl) {
  pugi::xml_document document;
  if (const pugi::xml_parse_result parsed = document.load_buffer(wsdl.data(), wsdl.size());
      !parsed) {
    refuseInput(
        0, fmt::format("This is not XML: {}, at byte {}.", parsed.description(), parsed.offset));
  }
  const Schemas schemas(document.document_element());
  for (const Node function : schemas.elements()) {
    DataSource source;
    for (const Node element : findRecord(schemas, function)) {
      Field field = schemas.fieldFor(element);
      // RECORDMODE wins where a structure has both.
      const bool cancels = field.name == "ROCANCEL" &&
                           element.parent().find_child_by_attribute("name", "RECORDMODE").empty();
      if (cancels || field.name == "RECORDMODE") {
        source.recordModeField = field.name;
      } else {
        source.fields.push_back(std::move(field));
      }
    }
    if (!source.fields.empty()) {
      const std::string name = xmlDataSourceOf(nameOf(function)).value_or("");
      source.name = name.substr(name.starts_with("6A") ? 2 : 0);
      return source;
    }
  }
  refuseInput(0,
              "This is not a WSDL whose own schema has a function module with a table of "
              "records. `infer` reads such a WSDL, or CSV files.");
}

}  // namespace deltagate
