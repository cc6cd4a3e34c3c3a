#pragma once

#include <optional>
#include <string>
#include <string_view>

// A refused request may be ill-formed, so these look for tags in its text, and parse nothing.

namespace deltagate::soap {

/// The request as it may be kept: in UTF-8, with its envelope and body on their own lines, and
/// without its declaration and headers. Nothing if it cannot be decoded, or if anything that looks
/// like a header or a credential stands elsewhere. Bytes that were meant as UTF-8 stay as they are.
std::optional<std::string> withoutCredentials(std::string_view request, std::string_view charset);

/// The parameter MESSAGE_ID in what `withoutCredentials` gave; nothing if it cannot be made out.
std::optional<std::string> findMessageId(std::string_view request);

}  // namespace deltagate::soap
