#include "gateway/soap/queue_records.hpp"

#include "datasource/text.hpp"

namespace deltagate::soap {
namespace {

/// XML 1.0 has no spelling for most control characters, nor for U+FFFE and U+FFFF.
bool fitsXml(std::string_view text) {
  const auto isControl = [](char c) { return static_cast<unsigned char>(c) < ' ' && !isSpace(c); };
  return std::ranges::none_of(text, isControl) &&
         text.find("\xEF\xBF\xBE") == std::string_view::npos &&
         text.find("\xEF\xBF\xBF") == std::string_view::npos;
}

}  // namespace

QueueRecordWriter::QueueRecordWriter(const Schema& schema) {
  for (const Field& field : schema) {
    std::string opening = "<cell name=\"";
    appendXmlText(opening, excerpt(field.name, kibibyte));
    columns_.push_back({opening, isText(field.type)});
  }
}

void QueueRecordWriter::append(std::string& out, const Record& record) const {
  out.append("<record seq=\"").append(std::to_string(record.seq));
  out.append("\" mode=\"").append(spelling(record.mode)).append("\">");
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    out += columns_[i].opening;
    if (const Cell& cell = record.cells[i]) {
      out += "\" value=\"";
      if (!columns_[i].text) {
        out += *cell;
      } else if (fitsXml(*cell)) {
        appendXmlText(out, *cell);
      } else {
        out.append(encodeBase64(*cell)).append("\" encoding=\"base64");
      }
    }
    out += "\"/>";
  }
  out += "</record>";
}

}  // namespace deltagate::soap
