#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "datasource/byte_source.hpp"

namespace deltagate {

struct XmlAttribute {
  std::string_view space;
  std::string_view name;
  std::string_view value;
};

/// A start tag, valid during the call that it is given to.
struct XmlElement {
  /// The local name. Within a document, equal names are the same pointer.
  const char* name = nullptr;
  /// The namespace's URI; null if there is none.
  const char* uri = nullptr;
  std::uint64_t line = 0;
  std::size_t attributeCount = 0;
  const char* const* rawAttributes = nullptr;

  [[nodiscard]] std::string_view space() const { return uri == nullptr ? "" : uri; }
  [[nodiscard]] bool is(std::string_view localName) const { return localName == name; }
  [[nodiscard]] XmlAttribute attribute(std::size_t index) const;
};

/// Is told what stands within an element, in UTF-8. Whatever it throws ends the reading.
class XmlHandler {
 public:
  virtual ~XmlHandler() = default;

  /// Returns the handler for what stands within this element, which may be `*this`.
  virtual XmlHandler& start(const XmlElement& element) = 0;
  /// Comes in pieces of any size. `line` is where the piece ends.
  virtual void text(std::string_view piece, std::uint64_t line) = 0;
  /// Goes to the handler that was told of the start.
  virtual void end() = 0;
};

/// Streams a document through `handler`, and returns only if all of it is well-formed. The
/// encoding is named by a byte order mark, else by `charset`, else by the declaration. Throws
/// MALFORMED_MESSAGE, also for a DOCTYPE, and TOO_LARGE. Safe across threads.
void readXml(ByteSource& source, XmlHandler& handler, std::string_view charset,
             std::size_t nestingLevels);

/// Throws MALFORMED_MESSAGE for something at `line`.
[[noreturn]] void refuseXml(std::uint64_t line, std::string_view why);

}  // namespace deltagate
