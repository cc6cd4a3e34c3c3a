#include "datasource/text.hpp"

#include <fmt/core.h>
#include <openssl/evp.h>

#include <array>
#include <boost/algorithm/hex.hpp>
#include <boost/locale/utf.hpp>
#include <numeric>
#include <vector>

namespace deltagate {
namespace {

char upper(char c) { return c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c; }
char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

std::size_t editDistance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (upper(c) == upper(b[j - 1]) ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string upperCase(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), upper);
  return result;
}

std::string lowerCase(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), lower);
  return result;
}

bool equalIgnoringCase(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, upper, upper);
}

bool isName(std::string_view text, std::string_view signs) {
  return !text.empty() && text.size() <= limit::nameCharacters &&
         std::ranges::all_of(text, [&](char c) {
           return isDigit(c) || upper(c) != lower(c) || signs.find(c) != std::string_view::npos;
         });
}

std::size_t countCharacters(std::string_view text) {
  return static_cast<std::size_t>(
      std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; }));
}

std::string excerpt(std::string_view text, std::size_t maxBytes) {
  namespace utf = boost::locale::utf;
  std::string result;
  const char* at = text.data();
  const char* const end = at + text.size();
  while (at != end && result.size() < maxBytes) {
    const char* const start = at;
    const utf::code_point c = utf::utf_traits<char>::decode(at, end);
    const bool control = c < 0x20 || (c >= 0x7F && c < 0xA0) || c == 0xFFFE || c == 0xFFFF;
    if (control || c == utf::illegal || c == utf::incomplete) {
      result += fmt::format("\\x{:02X}", static_cast<unsigned char>(*start));
      at = start + 1;
    } else {
      result.append(start, at);
    }
  }
  return at == end ? result : result + "...";
}

std::string quote(std::string_view text) { return '"' + excerpt(text) + '"'; }

std::string suggest(std::string_view word, std::span<const std::string> known) {
  word = word.substr(0, limit::nameCharacters);
  std::size_t best = word.size() / 3 + 2;
  std::string suggestion;
  for (const std::string& candidate : known) {
    if (const std::size_t distance = editDistance(word, candidate); distance < best) {
      best = distance;
      suggestion = fmt::format(" Did you mean {}?", candidate);
    }
  }
  return suggestion;
}

void appendXmlText(std::string& out, std::string_view text) {
  // A parser turns a bare line end or tab within an attribute into a blank.
  const auto isMarkup = [](char c) {
    return c == '<' || c == '>' || c == '&' || c == '"' || c == '\r' || c == '\n' || c == '\t';
  };
  while (!text.empty()) {
    const auto plain =
        static_cast<std::size_t>(std::ranges::find_if(text, isMarkup) - text.begin());
    out += text.substr(0, plain);
    if (plain == text.size()) {
      return;
    }
    const char c = text[plain];
    const std::array reference{'&', '#', static_cast<char>('0' + c / 10),
                               static_cast<char>('0' + c % 10), ';'};
    out.append(reference.data(), reference.size());
    text.remove_prefix(plain + 1);
  }
}

std::string encodeBase64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                  reinterpret_cast<const unsigned char*>(bytes.data()),
                  static_cast<int>(bytes.size()));
  return text;
}

std::optional<std::string> decodeBase64(std::string_view text) {
  std::string packed(text);
  std::erase_if(packed, isSpace);
  std::string bytes(packed.size(), '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                   reinterpret_cast<const unsigned char*>(packed.data()),
                                   static_cast<int>(packed.size()));
  const auto padding = std::ranges::count(packed, '=');
  if (size < padding) {
    return std::nullopt;
  }
  bytes.resize(static_cast<std::size_t>(size - padding));
  // OpenSSL lets misplaced padding and stray bits pass.
  return encodeBase64(bytes) == packed ? std::optional(bytes) : std::nullopt;
}

std::string encodeHex(std::string_view bytes) {
  return boost::algorithm::hex_lower(std::string(bytes));
}

}  // namespace deltagate
