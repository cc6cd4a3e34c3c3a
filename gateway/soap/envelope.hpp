#pragma once

#include <functional>
#include <string>
#include <vector>

#include "datasource/xml_reader.hpp"

namespace deltagate::soap {

enum class Version : std::uint8_t { Unknown, Soap11, Soap12 };

/// What the generated handlers read in place of the request: a small copy in plain UTF-8, with
/// every namespace spelt out, since gSOAP misreads much that XML allows. As a handler it copies
/// all that it is told, but for text between elements, at which gSOAP would pass over the elements
/// that follow. Throws TOO_LARGE.
class Skeleton final : public XmlHandler {
 public:
  /// Starts an element that the request spells differently; `end` closes it.
  void open(std::string_view space, std::string_view name);

  XmlHandler& start(const XmlElement& element) override;
  void text(std::string_view piece, std::uint64_t line) override;
  void end() override;

  [[nodiscard]] std::string_view xml() const { return xml_; }

 private:
  struct Open {
    std::string_view space;
    std::string_view name;
  };

  void beginTag(std::string_view space, std::string_view name);
  void endTag(bool closing);
  void checkSize(std::size_t more) const;

  std::string xml_;
  std::vector<Open> open_;
  std::size_t tagEnd_ = 0;
  bool afterChild_ = false;
};

/// Holds a document to the shape of a SOAP request: an envelope, perhaps a header, and a body with
/// one call. All but the call is copied to the skeleton. Throws MALFORMED_MESSAGE.
class EnvelopeReader final : public XmlHandler {
 public:
  /// Opens the call's element in the skeleton, and returns the handler for what is within it.
  using OnCall = std::function<XmlHandler&(const XmlElement&)>;

  EnvelopeReader(Skeleton& skeleton, OnCall onCall)
      : skeleton_(skeleton), onCall_(std::move(onCall)) {}

  XmlHandler& start(const XmlElement& element) override;
  void text(std::string_view piece, std::uint64_t line) override;
  void end() override;

  [[nodiscard]] Version version() const { return version_; }
  /// Whether the root was an Envelope of neither version.
  [[nodiscard]] bool versionMismatch() const { return mismatch_; }

 private:
  enum class Seen : std::uint8_t { Envelope, Header, Body, Call };

  void startEnvelope(const XmlElement& element);

  Skeleton& skeleton_;
  OnCall onCall_;
  Version version_ = Version::Unknown;
  bool mismatch_ = false;
  std::string_view space_;
  Seen seen_ = Seen::Envelope;
  int depth_ = 0;
  std::uint64_t line_ = 0;
};

/// Throws MALFORMED_MESSAGE unless the text is white space.
void refuseStrayText(std::string_view piece, std::uint64_t line);

}  // namespace deltagate::soap
