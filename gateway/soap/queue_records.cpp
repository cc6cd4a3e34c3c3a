#include "gateway/soap/queue_records.hpp"

#include <charconv>

#include "datasource/short_copy.hpp"
#include "datasource/text.hpp"

namespace deltagate::soap {
namespace {

/// What a byte can grow to, and what stands around a record and a value at most.
constexpr std::size_t longestEscape = std::string_view("&#38;").size();
constexpr std::size_t recordMarkupBytes = 64;
constexpr std::size_t cellMarkupBytes =
    std::string_view(R"(" value="" encoding="base64"/>)").size();

/// XML 1.0 has no spelling for most control characters, nor for U+FFFE and U+FFFF.
bool fitsXml(std::string_view text) {
  const auto isControl = [](char c) { return static_cast<unsigned char>(c) < ' ' && !isSpace(c); };
  return std::ranges::none_of(text, isControl) &&
         text.find("\xEF\xBF\xBE") == std::string_view::npos &&
         text.find("\xEF\xBF\xBF") == std::string_view::npos;
}

char* putEscaped(char* out, std::string_view text, std::string& scratch) {
  if (!fitsXml(text)) {
    return put(put(out, encodeBase64(text)), "\" encoding=\"base64");
  }
  scratch.clear();
  appendXmlText(scratch, text);
  return put(out, scratch);
}

}  // namespace

QueueRecordWriter::QueueRecordWriter(const Schema& schema) : fixedBytes_(recordMarkupBytes) {
  for (const Field& field : schema) {
    appendXmlText(openings_.emplace_back("<cell name=\""), excerpt(field.name, kibibyte));
    fixedBytes_ += openings_.back().size() + cellMarkupBytes;
  }
}

void QueueRecordWriter::append(std::string& out, const Record& record) {
  std::size_t maxBytes = fixedBytes_;
  for (const Cell& cell : record.cells) {
    maxBytes += cell ? cell->size() * longestEscape : 0;
  }
  appendAtMost(out, maxBytes, [&](char* const start) {
    char* at = std::to_chars(put(start, "<record seq=\""), start + maxBytes, record.seq).ptr;
    at = put(put(put(at, "\" mode=\""), spelling(record.mode)), "\">");
    const Cell* cell = record.cells.data();
    for (const std::string& opening : openings_) {
      at = put(at, opening);
      if (*cell) {
        at = put(at, "\" value=\"");
        at = putIfPlain<'<', '&', '"', '\xEF'>(at, **cell) ? at + (*cell)->size()
                                                           : putEscaped(at, **cell, scratch_);
      }
      at = put(at, "\"/>");
      ++cell;
    }
    return put(at, "</record>");
  });
}

}  // namespace deltagate::soap
