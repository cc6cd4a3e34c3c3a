#pragma once

#include <cstdint>

#include "datasource/byte_source.hpp"

namespace deltagate {

/// The name under which records carry their place in a queue. Readers pass over it.
inline constexpr std::string_view seqName = "_seq";

/// Gives a text file as valid UTF-8, in pieces of bounded size. A byte order mark overrules
/// `encoding`, which is a name that iconv knows, or empty for UTF-8.
///
/// Throws MALFORMED_MESSAGE for a binary file, and with the line for bytes that are not text.
class TextSource final : public ByteSource {
 public:
  TextSource(ByteSource& bytes, std::string_view encoding);
  std::string_view next() override;

 private:
  static void closeConverter(void* converter);

  std::string_view take();
  std::string_view convert(std::string_view& bytes, bool& invalid);
  void countLines(std::string_view text);
  [[noreturn]] void refuse(std::string_view bytes) const;

  PeekedSource peeked_;
  UnmarkedSource bytes_;
  std::string encoding_;
  Handle<void, closeConverter> converter_;
  std::string_view rest_;
  /// The start of a character that the end of a piece cut off.
  std::string unfinished_;
  std::string joined_;
  std::string converted_;
  std::uint64_t lineFeeds_ = 0;
  std::uint64_t returns_ = 0;
};

bool isKnownEncoding(std::string_view name);

/// Throws MALFORMED_MESSAGE: input that cannot be read on from `line`.
[[noreturn]] void refuseInput(std::uint64_t line, std::string why);

}  // namespace deltagate
