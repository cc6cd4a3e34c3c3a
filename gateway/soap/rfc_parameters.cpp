#include "gateway/soap/rfc_parameters.hpp"

#include <fmt/core.h>

#include "datasource/text.hpp"
#include "datasource/wsdl.hpp"

namespace deltagate::soap {
namespace {

/// A reference to content elsewhere would look like no content at all.
void refuseReference(const XmlElement& element) {
  for (std::size_t i = 0; i < element.attributeCount; ++i) {
    if (const std::string_view name = element.attribute(i).name; name == "href" || name == "ref") {
      refuseXml(element.line, fmt::format("<{}> refers to content elsewhere. Send it in place, as "
                                          "document/literal does.",
                                          excerpt(element.name)));
    }
  }
}

}  // namespace

std::string calledDataSource(const XmlElement& call) {
  std::optional<std::string> name = xmlDataSourceOf(fromXmlName(call.name));
  if (!name) {
    throw Error(ErrorName::UnknownDataSource,
                fmt::format("<{}> is not the function module of a DataSource. That of SALES is "
                            "<_-BIO_-QI6ASALES_RFC>, and `deltagate sample NAME` prints a request.",
                            excerpt(call.name)));
  }
  return std::move(*name);
}

RfcParameters::RfcParameters(const XmlElement& call, Checker& checker, Skeleton& skeleton)
    : source_(checker.source()), skeleton_(skeleton), records_(checker) {
  refuseReference(call);
  skeleton.open(rfcNamespace, "FUNCTION");
}

RfcParameters::Parameter RfcParameters::identify(const XmlElement& element) const {
  if (element.is("DATA")) {
    return Parameter::Data;
  }
  if (element.is("MESSAGE_ID")) {
    return Parameter::MessageId;
  }
  if (element.is("DATASOURCE") ||
      equalIgnoringCase(fromXmlName(element.name), source_.xmlDataSource())) {
    return Parameter::DataSource;
  }
  refuseXml(element.line,
            fmt::format("<{}> is not a parameter. {} has DATASOURCE, DATA and MESSAGE_ID.",
                        excerpt(element.name), source_.functionModule()));
}

XmlHandler& RfcParameters::start(const XmlElement& element) {
  line_ = element.line;
  if (within_ != Parameter::None) {
    refuseXml(line_, fmt::format("<{}> stands within a parameter that is plain text.",
                                 excerpt(element.name)));
  }
  refuseReference(element);
  within_ = identify(element);
  if (within_ != Parameter::DataSource &&
      std::exchange(within_ == Parameter::Data ? seenData_ : seenMessageId_, true)) {
    refuseXml(line_, fmt::format("<{}> is given twice.", element.name));
  }
  if (within_ == Parameter::Data) {
    return records_;
  }
  if (within_ == Parameter::MessageId) {
    skeleton_.open({}, "MESSAGE_ID");
  }
  namedSource_.clear();
  return *this;
}

void RfcParameters::text(std::string_view piece, std::uint64_t line) {
  if (within_ == Parameter::MessageId) {
    skeleton_.text(piece, line);
  } else if (within_ == Parameter::None) {
    refuseStrayText(piece, line);
  } else if (namedSource_.size() < kibibyte) {
    namedSource_ += piece;
  }
}

void RfcParameters::end() {
  if (std::exchange(within_, Parameter::None) == Parameter::MessageId) {
    skeleton_.end();
  }
  const std::string_view named = trim(namedSource_);
  if (!named.empty() && !equalIgnoringCase(named, source_.xmlDataSource()) &&
      !equalIgnoringCase(named, source_.name)) {
    refuseXml(line_, fmt::format("DATASOURCE is {}, but the function module is that of {}.",
                                 quote(named), source_.xmlDataSource()));
  }
}

}  // namespace deltagate::soap
