#include "gateway/soap/refused_request.hpp"

#include "datasource/error.hpp"
#include "datasource/files/text_source.hpp"
#include "datasource/text.hpp"

namespace deltagate::soap {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

/// Where the first start or end tag with this local name begins, at or after `from`.
std::size_t findTag(std::string_view text, std::string_view name, std::size_t from = 0) {
  for (std::size_t at = text.find(name, from); at != nowhere; at = text.find(name, at + 1)) {
    const std::string_view after = text.substr(at + name.size(), 1);
    if (at == 0 || std::string_view("</:").find(text[at - 1]) == nowhere ||
        after.find_first_not_of("/> \t\r\n") != nowhere) {
      continue;
    }
    const std::size_t window = std::min(at, kibibyte);
    const std::size_t start = text.substr(at - window, window).find_last_of("<> \t\r\n\"'");
    if (start != nowhere && text[at - window + start] == '<' && at - window + start >= from) {
      return at - window + start;
    }
  }
  return nowhere;
}

std::string_view declaredEncoding(std::string_view request) {
  const std::string_view declaration =
      request.starts_with("<?xml") ? request.substr(0, request.find('>')) : "";
  const std::size_t quote = declaration.find_first_of("\"'", declaration.find("encoding"));
  const std::string_view rest = quote == nowhere ? "" : declaration.substr(quote + 1);
  return rest.substr(0, rest.find_first_of("\"'"));
}

/// By the rule of `readXml`. Throws if the request is not in the encoding that it names.
std::string decode(std::string_view request, std::string_view charset) {
  MemorySource start(request);
  std::string encoding = upperCase(UnmarkedSource(start).encoding());
  if (encoding.empty() && request.substr(0, 2).find('\0') != nowhere) {
    encoding = request.starts_with('\0') ? "UTF-16BE" : "UTF-16LE";
  } else if (encoding.empty()) {
    encoding = upperCase(charset.empty() ? declaredEncoding(request) : charset);
  }
  if (encoding.empty() || encoding == "UTF-8") {
    return std::string(request);
  }
  MemorySource bytes(request);
  return TextSource(bytes, encoding).readAll(4 * request.size());
}

/// Problems name lines, which must stay where they were.
std::string lineEndsOf(std::string_view text) {
  std::string ends(static_cast<std::size_t>(std::ranges::count(text, '\n')), '\n');
  return ends;
}

}  // namespace

std::optional<std::string> withoutCredentials(std::string_view request, std::string_view charset) {
  std::string decoded;
  try {
    decoded = decode(request, charset);
  } catch (const Error&) {
    return std::nullopt;
  }
  const std::string_view text = decoded;
  const std::size_t envelope = findTag(text, "Envelope");
  const std::size_t body = findTag(text, "Body", text.find('>', envelope));
  if (body == nowhere) {
    return std::nullopt;
  }
  const std::size_t header = text.find('>', envelope) + 1;
  std::string kept = lineEndsOf(text.substr(0, envelope));
  kept.append(text.substr(envelope, header - envelope))
      .append(lineEndsOf(text.substr(header, body - header)))
      .append(text.substr(body));
  for (const char* name : {"Header", "Security", "Password", "BinarySecurityToken", "Assertion"}) {
    if (findTag(kept, name) != nowhere) {
      return std::nullopt;
    }
  }
  return kept;
}

std::optional<std::string> findMessageId(std::string_view request) {
  // Within DATA, a field may have the same name.
  const std::size_t data = findTag(request, "DATA");
  std::size_t start = findTag(request.substr(0, data), "MESSAGE_ID");
  if (start == nowhere && data != nowhere) {
    const std::size_t dataEnd = findTag(request, "DATA", data + 1);
    const bool once = dataEnd != nowhere && findTag(request, "DATA", dataEnd + 1) == nowhere;
    start = once ? findTag(request, "MESSAGE_ID", dataEnd) : nowhere;
  }
  const std::size_t open = request.find('>', start);
  const std::size_t end = findTag(request, "MESSAGE_ID", open);
  if (end == nowhere) {
    return std::nullopt;
  }
  const std::string_view id = request.substr(open + 1, end - open - 1);
  return id.find_first_of("<&") == nowhere ? std::optional(std::string(id)) : std::nullopt;
}

}  // namespace deltagate::soap
