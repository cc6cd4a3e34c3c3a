#include "datasource/files/text_source.hpp"

#include <fmt/core.h>
#include <iconv.h>

#include <array>
#include <boost/locale/utf.hpp>
#include <cerrno>
#include <cstring>

#include "datasource/error.hpp"
#include "datasource/limits.hpp"
#include "datasource/text.hpp"

namespace deltagate {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t pieceBytes = 128 * kibibyte;
constexpr std::size_t signatureBytes = 16;
constexpr std::size_t longestCharacterBytes = 4;

void refuseBinary(std::string_view start) {
  constexpr std::string_view saveAsCsv = "Save the sheet as CSV UTF-8, or unpack the archive.";
  constexpr std::string_view unpack =
      "Unpack it, or pipe it in: `zcat FILE | deltagate push NAME -`.";
  constexpr std::string_view exportIt = "Export the records as CSV or JSON.";
  struct Kind {
    std::string_view signature;
    std::string_view name;
    std::string_view advice;
  };
  static constexpr auto kinds = std::to_array<Kind>({
      {"PK\3\4", "a workbook (.xlsx, .ods) or a ZIP archive", saveAsCsv},
      {"\xD0\xCF\x11\xE0", "an Excel workbook (.xls)", "Save the sheet as CSV UTF-8."},
      {"\x1F\x8B", "compressed with gzip", unpack},
      {"\x28\xB5\x2F\xFD", "compressed with zstd", "Unpack it."},
      {"\xFD\x37zXZ", "compressed with xz", "Unpack it."},
      {"%PDF-", "a PDF document", exportIt},
      {"PAR1\x15", "a Parquet file", exportIt},
      {"SQLite format 3\0"sv, "a SQLite database", "An extraction can read its tables."},
  });
  for (const Kind& kind : kinds) {
    if (start.starts_with(kind.signature)) {
      refuseInput(0, fmt::format("This is {}, and not text. {}", kind.name, kind.advice));
    }
  }
}

/// Null if iconv does not know the name. A name with a slash could tell it to drop characters.
iconv_t openConverter(std::string_view encoding) {
  if (encoding.empty() || encoding.find('/') != std::string_view::npos) {
    return nullptr;
  }
  iconv_t converter = iconv_open("UTF-8", std::string(encoding).c_str());
  return reinterpret_cast<std::intptr_t>(converter) == -1 ? nullptr : converter;
}

/// Takes whole UTF-8 characters off the front of `bytes`.
std::string_view takeUtf8(std::string_view& bytes, bool& invalid) {
  namespace utf = boost::locale::utf;
  const char* at = bytes.begin();
  while (at != bytes.end()) {
    if (std::uint64_t word = 0; bytes.end() - at >= 8) {
      std::memcpy(&word, at, sizeof word);
      if ((word & 0x8080808080808080) == 0) {
        at += sizeof word;
        continue;
      }
    }
    while (at + 1 != bytes.end() && static_cast<unsigned char>(*at) < 0x80) {
      ++at;
    }
    const char* after = at;
    const utf::code_point c = utf::utf_traits<char>::decode(after, bytes.end());
    if (c == utf::illegal || c == utf::incomplete) {
      invalid = c == utf::illegal;
      break;
    }
    at = after;
  }
  const std::string_view text(bytes.begin(), at);
  bytes.remove_prefix(text.size());
  return text;
}

std::uint64_t countByte(std::string_view text, char c) {
  std::uint64_t count = 0;
  for (std::size_t at = text.find(c); at != std::string_view::npos; at = text.find(c, at + 1)) {
    ++count;
  }
  return count;
}

}  // namespace

TextSource::TextSource(ByteSource& bytes, std::string_view encoding)
    : peeked_(bytes, signatureBytes),
      bytes_(peeked_),
      encoding_(upperCase(bytes_.encoding().empty() ? encoding : bytes_.encoding())) {
  refuseBinary(bytes_.start());
  if (encoding_.empty() || encoding_ == "UTF-8") {
    encoding_ = "UTF-8";
    return;
  }
  converter_.reset(openConverter(encoding_));
  if (!converter_) {
    throw Error(ErrorName::InvalidRequest,
                fmt::format("{} is not a known encoding, such as UTF-8, UTF-16LE or windows-1252.",
                            quote(encoding)));
  }
}

void TextSource::closeConverter(void* converter) { iconv_close(converter); }

std::string_view TextSource::next() {
  for (std::string_view bytes = take(); !bytes.empty(); bytes = take()) {
    bool invalid = false;
    const std::string_view text = converter_ ? convert(bytes, invalid) : takeUtf8(bytes, invalid);
    const std::size_t zero = text.find('\0');
    countLines(text.substr(0, zero));
    if (zero != std::string_view::npos) {
      refuseInput(std::max(lineFeeds_, returns_) + 1,
                  "There is a zero byte: this is a binary file, or UTF-16 with no byte order mark. "
                  "Save it as UTF-8 text, or name its encoding with --encoding UTF-16LE.");
    }
    if (invalid) {
      refuse(bytes);
    }
    unfinished_ = bytes;
    if (!text.empty()) {
      return text;
    }
  }
  if (!unfinished_.empty()) {
    refuse(unfinished_);
  }
  return {};
}

std::string_view TextSource::take() {
  if (rest_.empty()) {
    rest_ = bytes_.next();
  }
  const std::string_view piece = rest_.substr(0, pieceBytes);
  rest_.remove_prefix(piece.size());
  if (unfinished_.empty() || piece.empty()) {
    return piece;
  }
  return joined_.assign(unfinished_).append(piece);
}

std::string_view TextSource::convert(std::string_view& bytes, bool& invalid) {
  converted_.resize(std::max(converted_.size(), (bytes.size() + 1) * longestCharacterBytes));
  char* in = const_cast<char*>(bytes.data());
  char* out = converted_.data();
  std::size_t inLeft = bytes.size();
  std::size_t outLeft = converted_.size();
  invalid = iconv(converter_.get(), &in, &inLeft, &out, &outLeft) == SIZE_MAX && errno != EINVAL;
  bytes = {in, inLeft};
  return {converted_.data(), out};
}

void TextSource::countLines(std::string_view text) {
  lineFeeds_ += countByte(text, '\n');
  returns_ += lineFeeds_ == 0 ? countByte(text, '\r') : 0;
}

void TextSource::refuse(std::string_view bytes) const {
  refuseInput(std::max(lineFeeds_, returns_) + 1,
              fmt::format("The byte 0x{:02X} is not {}. Name the encoding, such as windows-1252, "
                          "with --encoding, with `encoding` under [datasource.file], or with "
                          "`charset` over HTTP.",
                          static_cast<unsigned char>(bytes.front()), encoding_));
}

bool isKnownEncoding(std::string_view name) {
  return Handle<void, iconv_close>(openConverter(name)) != nullptr;
}

void refuseInput(std::uint64_t line, std::string why) {
  throw Error(ErrorName::MalformedMessage, "The input cannot be read. Nothing was posted.",
              {{.line = line, .text = std::move(why)}});
}

}  // namespace deltagate
