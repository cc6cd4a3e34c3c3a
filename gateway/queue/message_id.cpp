#include "gateway/queue/message_id.hpp"

#include <fmt/core.h>

#include <boost/endian/arithmetic.hpp>
#include <cstring>

#include "datasource/error.hpp"
#include "datasource/limits.hpp"
#include "datasource/text.hpp"

namespace deltagate {
namespace {

struct Encoded {
  Digest::Value digest;
  boost::endian::little_uint48_t firstSeq;
  boost::endian::little_uint32_t records;
  boost::endian::little_uint24_t version;
  boost::endian::little_uint56_t lastSeen;
};

}  // namespace

std::string normaliseMessageId(std::string_view id) {
  constexpr std::size_t uuidDigits = 32;
  id = trim(id);
  for (const std::string_view prefix : {"urn:uuid:", "uuid:"}) {
    if (equalIgnoringCase(id.substr(0, prefix.size()), prefix)) {
      id.remove_prefix(prefix.size());
    }
  }
  if (id.size() > limit::messageIdBytes) {
    throw Error(ErrorName::TooLarge, fmt::format("The message ID has {} bytes; the limit is {}.",
                                                 id.size(), limit::messageIdBytes));
  }
  std::string uuid = lowerCase(id);
  std::erase(uuid, '-');
  const auto isHex = [](char c) { return isDigit(c) || (c >= 'a' && c <= 'f'); };
  return uuid.size() == uuidDigits && std::ranges::all_of(uuid, isHex) ? uuid : std::string(id);
}

std::string KnownMessage::encode() const {
  const Encoded encoded{digest, firstSeq, static_cast<std::uint32_t>(records), version,
                        toMicroseconds(lastSeen)};
  return {reinterpret_cast<const char*>(&encoded), sizeof encoded};
}

KnownMessage KnownMessage::decode(std::string_view bytes) {
  Encoded encoded{};
  if (bytes.size() != sizeof encoded) {
    throw Error(ErrorName::StoreDamaged, "What the store keeps about a message ID is damaged.");
  }
  std::memcpy(&encoded, bytes.data(), sizeof encoded);
  return {encoded.digest, encoded.firstSeq, encoded.records, encoded.version,
          fromMicroseconds(encoded.lastSeen)};
}

}  // namespace deltagate
