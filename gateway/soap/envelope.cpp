#include "gateway/soap/envelope.hpp"

#include <fmt/core.h>

#include "datasource/error.hpp"
#include "datasource/text.hpp"
#include "datasource/wsdl.hpp"

namespace deltagate::soap {

void Skeleton::checkSize(std::size_t more) const {
  if (xml_.size() + more > limit::envelopeBytes) {
    throw Error(ErrorName::TooLarge,
                fmt::format("Apart from its records, the request is over the limit of {} MiB.",
                            limit::envelopeBytes / mebibyte));
  }
}

void Skeleton::beginTag(std::string_view space, std::string_view name) {
  xml_.resize(tagEnd_);
  checkSize(space.size() + name.size());
  if (xml_.empty()) {
    xml_.reserve(kibibyte / 2);
    open_.reserve(8);
  }
  xml_.append(space.empty() ? "<" : "<n:").append(name);
  if (!space.empty() && (open_.empty() || open_.back().space != space)) {
    appendXmlText(xml_ += " xmlns:n=\"", space);
    xml_ += '"';
  }
  open_.push_back({space, name});
}

void Skeleton::endTag(bool closing) {
  tagEnd_ = (xml_ += '>').size();
  afterChild_ = closing;
}

void Skeleton::open(std::string_view space, std::string_view name) {
  beginTag(space, name);
  endTag(false);
}

XmlHandler& Skeleton::start(const XmlElement& element) {
  beginTag(element.space(), element.name);
  for (std::size_t i = 0; i < element.attributeCount; ++i) {
    const auto [space, name, value] = element.attribute(i);
    // The others describe, and gSOAP would trip over the prefixes within their values.
    const bool addressed = space == soap11Namespace || space == soap12Namespace;
    if ((space.empty() && name != "id" && name != "href" && name != "ref") || addressed) {
      checkSize(value.size());
      xml_ += addressed ? fmt::format(R"( xmlns:a{0}="{1}" a{0}:{2}=")", i, space, name)
                        : fmt::format(R"( {}=")", name);
      appendXmlText(xml_, trim(value));
      xml_ += '"';
    }
  }
  endTag(false);
  return *this;
}

void Skeleton::text(std::string_view piece, std::uint64_t /*line*/) {
  checkSize(piece.size());
  appendXmlText(xml_, piece);
}

void Skeleton::end() {
  if (afterChild_) {
    xml_.resize(tagEnd_);
  }
  xml_.append(open_.back().space.empty() ? "</" : "</n:").append(open_.back().name);
  endTag(true);
  open_.pop_back();
}

void EnvelopeReader::startEnvelope(const XmlElement& element) {
  if (!element.is("Envelope")) {
    refuseXml(element.line,
              fmt::format("The root is <{}>, not a SOAP Envelope.", excerpt(element.name)));
  }
  space_ = element.space();
  mismatch_ = space_ != soap11Namespace && space_ != soap12Namespace;
  if (mismatch_) {
    refuseXml(element.line,
              fmt::format("The Envelope's namespace is {}, not {} (SOAP 1.1) or {} (SOAP 1.2).",
                          quote(space_), soap11Namespace, soap12Namespace));
  }
  version_ = space_ == soap11Namespace ? Version::Soap11 : Version::Soap12;
}

XmlHandler& EnvelopeReader::start(const XmlElement& element) {
  line_ = element.line;
  if (++depth_ == 3) {
    if (std::exchange(seen_, Seen::Call) == Seen::Call) {
      refuseXml(line_, fmt::format("<{}> follows the call. A Body holds one call.",
                                   excerpt(element.name)));
    }
    return onCall_(element);
  }
  if (depth_ == 1) {
    startEnvelope(element);
  } else {
    const Seen part = element.is("Header") ? Seen::Header : Seen::Body;
    if (element.space() != space_ || part <= seen_ || (part == Seen::Body && !element.is("Body"))) {
      refuseXml(line_, fmt::format("<{}> is out of place. An Envelope holds a Header, if any, and "
                                   "then a Body, both in its own namespace.",
                                   excerpt(element.name)));
    }
    seen_ = part;
  }
  skeleton_.open(space_, element.name);
  return seen_ == Seen::Header ? static_cast<XmlHandler&>(skeleton_) : *this;
}

void EnvelopeReader::text(std::string_view piece, std::uint64_t line) {
  refuseStrayText(piece, line);
}

void EnvelopeReader::end() {
  if (seen_ != Seen::Call && (--depth_ == 0 || seen_ == Seen::Body)) {
    refuseXml(line_, "The request has no Body with a call in it.");
  }
  depth_ -= seen_ == Seen::Call ? 1 : 0;
  skeleton_.end();
}

void refuseStrayText(std::string_view piece, std::uint64_t line) {
  if (!trim(piece).empty()) {
    refuseXml(line, fmt::format("The text {} stands where only elements can.", quote(trim(piece))));
  }
}

}  // namespace deltagate::soap
