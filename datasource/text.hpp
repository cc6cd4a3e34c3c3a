#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "datasource/limits.hpp"

namespace deltagate {

inline bool isDigit(char c) { return c >= '0' && c <= '9'; }
inline bool isSpace(char c) { return c == ' ' || c == '\n' || c == '\t' || c == '\r'; }
inline bool allDigits(std::string_view text) { return std::ranges::all_of(text, isDigit); }

inline std::string_view trim(std::string_view text) {
  while (!text.empty() && isSpace(text.front())) {
    text.remove_prefix(1);
  }
  while (!text.empty() && isSpace(text.back())) {
    text.remove_suffix(1);
  }
  return text;
}

/// Letter case is folded for ASCII only: names do not depend on a locale.
std::string upperCase(std::string_view text);
std::string lowerCase(std::string_view text);
bool equalIgnoringCase(std::string_view a, std::string_view b);

/// Whether `text` is 1 to `limit::nameCharacters` ASCII letters, digits and `signs`.
bool isName(std::string_view text, std::string_view signs);

/// The number of code points in valid UTF-8.
std::size_t countCharacters(std::string_view text);

/// Someone else's text, made short and safe to show on one line: control characters and bytes
/// that are not UTF-8 are escaped.
std::string excerpt(std::string_view text, std::size_t maxBytes = limit::quotedBytes);

/// `excerpt` in double quotes.
std::string quote(std::string_view text);

/// ` Did you mean X?` if one of `known` is close to `word`, else nothing.
std::string suggest(std::string_view word, std::span<const std::string> known);

/// Appends text so that it stays text within an XML element or a quoted attribute.
void appendXmlText(std::string& out, std::string_view text);

std::string encodeBase64(std::string_view bytes);
/// White space is ignored. Gives nothing if the text is not base64.
std::optional<std::string> decodeBase64(std::string_view text);

std::string encodeHex(std::string_view bytes);

}  // namespace deltagate
