#pragma once

#include <string>
#include <string_view>

#include "gateway/queue/clock.hpp"
#include "gateway/queue/digest.hpp"

namespace deltagate {

/// The form in which IDs are compared: without blanks around it or a `uuid:` or `urn:uuid:`
/// prefix, and for a UUID in lower case with no hyphens. Empty means that there is no ID. Throws
/// TOO_LARGE.
std::string normaliseMessageId(std::string_view id);

/// What the store keeps about a message that had an ID.
struct KnownMessage {
  Digest::Value digest{};
  std::uint64_t firstSeq = 0;
  std::uint64_t records = 0;
  std::uint32_t version = 0;
  Time lastSeen;

  [[nodiscard]] std::string encode() const;
  /// Throws STORE_DAMAGED.
  static KnownMessage decode(std::string_view bytes);
};

}  // namespace deltagate
