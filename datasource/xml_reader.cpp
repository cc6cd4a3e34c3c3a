#include "datasource/xml_reader.hpp"

#include <fmt/core.h>
#include <libxml/parser.h>
#include <libxml/parserInternals.h>

#include <exception>
#include <vector>

#include "datasource/error.hpp"
#include "datasource/pool.hpp"
#include "datasource/text.hpp"

namespace deltagate {
namespace {

constexpr std::size_t pointersPerAttribute = 5;
/// libxml2 slows down as its table of names grows, so a parser is retired, or a document refused.
constexpr int namesForReuse = 10'000;
constexpr int mostNames = 30'000;

const char* chars(const xmlChar* text) { return reinterpret_cast<const char*>(text); }

/// A libxml2 context, kept from one document to the next.
class Parser {
 public:
  Parser() : context_(newContext()) {
    xmlSAXHandler& sax = *context_->sax;
    sax = {};
    sax.initialized = XML_SAX2_MAGIC;
    sax.startElementNs = onStart;
    sax.endElementNs = onEnd;
    sax.characters = sax.ignorableWhitespace = sax.cdataBlock = onText;
    sax.internalSubset = onDoctype;
    sax.serror = onError;
    context_->_private = this;
  }

  void read(ByteSource& source, XmlHandler& handler, std::string encoding,
            std::size_t nestingLevels) {
    source_ = &source;
    piece_ = source.next();
    ended_ = piece_.empty();
    if (encoding == "UTF-16") {  // with no mark; a document's first character is ASCII
      encoding += piece_.starts_with('\0') ? "BE" : "LE";
    }
    context_->options = 0;  // libxml2 only ever adds to them
    handlers_.assign(nestingLevels + 1, &handler);
    top_ = handlers_.data();
    // With no DOCTYPE, "entities" are only &amp; and its like.
    const int options =
        XML_PARSE_NONET | XML_PARSE_NOENT | (encoding.empty() ? 0 : XML_PARSE_IGNORE_ENC);
    const bool native = encoding.empty() || equalIgnoringCase(encoding, "UTF-8");
    xmlSetStructuredErrorFunc(context_.get(), onError);  // for errors of decoding
    xmlCtxtReadIO(context_.get(), onRead, nullptr, this, nullptr,
                  native ? nullptr : encoding.c_str(), options);
    xmlSetStructuredErrorFunc(nullptr, nullptr);
    if (failure_) {
      std::rethrow_exception(failure_);
    }
    checkEnd();
  }

  [[nodiscard]] bool worn() const { return xmlDictSize(context_->dict) > namesForReuse; }

 private:
  static xmlParserCtxt* newContext() {
    [[maybe_unused]] static const bool ready = (xmlInitParser(), true);
    xmlParserCtxt* const context = xmlNewParserCtxt();
    return context != nullptr ? context : throw std::bad_alloc();
  }

  static Parser& of(void* context) {
    return *static_cast<Parser*>(static_cast<xmlParserCtxt*>(context)->_private);
  }

  [[nodiscard]] std::uint64_t line() const {
    return context_->input == nullptr ? 0 : static_cast<std::uint64_t>(context_->input->line);
  }

  /// No exception may pass through libxml2. It is told that the input has ended instead, since
  /// stopping it outright frees the buffer that it is working on.
  template <class Step>
  void guarded(const Step& step) noexcept {
    try {
      if (!failure_) [[likely]] {
        step();
      }
    } catch (...) {
      failure_ = std::current_exception();
    }
  }

  /// libxml2 takes a NUL or half a character after the root for the end.
  void checkEnd() const {
    const xmlParserInput* const input = context_->input;
    if (context_->wellFormed == 0 || input == nullptr || !ended_ || input->cur != input->end ||
        (input->buf != nullptr && input->buf->raw != nullptr && xmlBufUse(input->buf->raw) != 0)) {
      refuseXml(line(), "There are bytes that are not XML at the end.");
    }
  }

  /// Runs between any two reads, since libxml2 takes quadratic time within one crowded tag.
  void checkCrowding(std::size_t attributes) const {
    if (attributes > limit::attributesPerElement || xmlDictSize(context_->dict) > mostNames ||
        static_cast<std::size_t>(context_->nsNr) / 2 > limit::namespacesInScope) {
      throw Error(ErrorName::TooLarge,
                  fmt::format("At line {}, the XML is over the limit of {} attributes in a tag, {} "
                              "namespaces in scope or {} different names.",
                              line(), limit::attributesPerElement, limit::namespacesInScope,
                              mostNames - namesForReuse));
    }
  }

  static int onRead(void* parser, char* buffer, int room) {
    Parser& self = *static_cast<Parser*>(parser);
    std::size_t size = 0;
    self.guarded([&] {
      // The room for attributes doubles as it fills.
      self.checkCrowding(static_cast<std::size_t>(self.context_->maxatts) / pointersPerAttribute /
                         4);
      // libxml2 misjudges what it sees if a read gives it too little to look ahead.
      while (size < static_cast<std::size_t>(room) && !self.ended_) {
        if (self.piece_.empty()) {
          self.piece_ = self.source_->next();
          self.ended_ = self.piece_.empty();
        }
        const std::size_t copied =
            self.piece_.copy(buffer + size, static_cast<std::size_t>(room) - size);
        self.piece_.remove_prefix(copied);
        size += copied;
      }
    });
    return self.failure_ ? 0 : static_cast<int>(size);
  }

  static void onStart(void* context, const xmlChar* name, const xmlChar* /*prefix*/,
                      const xmlChar* uri, int /*namespaceCount*/, const xmlChar** /*namespaces*/,
                      int attributeCount, int /*defaulted*/, const xmlChar** attributes) {
    Parser& self = of(context);
    self.guarded([&] {
      const XmlElement element{chars(name), chars(uri), self.line(),
                               static_cast<std::size_t>(attributeCount),
                               reinterpret_cast<const char* const*>(attributes)};
      if (attributeCount != 0) {
        self.checkCrowding(element.attributeCount);
      }
      if (self.top_ == &self.handlers_.back()) [[unlikely]] {
        throw Error(ErrorName::TooLarge,
                    fmt::format("At line {}, elements are nested deeper than the limit of {}.",
                                element.line, self.handlers_.size() - 1));
      }
      self.top_[1] = &(*self.top_)->start(element);
      ++self.top_;
    });
  }

  static void onEnd(void* context, const xmlChar* /*name*/, const xmlChar* /*prefix*/,
                    const xmlChar* /*uri*/) {
    Parser& self = of(context);
    self.guarded([&] { (*--self.top_)->end(); });
  }

  static void onText(void* context, const xmlChar* text, int size) {
    Parser& self = of(context);
    self.guarded(
        [&] { (*self.top_)->text({chars(text), static_cast<std::size_t>(size)}, self.line()); });
  }

  static void onDoctype(void* context, const xmlChar* /*name*/, const xmlChar* /*publicId*/,
                        const xmlChar* /*systemId*/) {
    Parser& self = of(context);
    self.guarded([&] { refuseXml(self.line(), "A DOCTYPE is not allowed. Leave it out."); });
    xmlStopParser(self.context_.get());
  }

  static void onError(void* context, xmlError* error) {
    // A namespace's name need not be a valid URI to be told from others.
    if (error->level < XML_ERR_ERROR || error->code == XML_WAR_NS_URI) {
      return;
    }
    Parser& self = of(context);
    self.guarded([&] {
      std::string message(trim(error->message == nullptr ? "" : error->message));
      std::ranges::replace(message, '\n', ' ');
      refuseXml(self.line(),
                fmt::format("This is not well-formed XML: {}.", excerpt(message, 300)));
    });
  }

  Handle<xmlParserCtxt, xmlFreeParserCtxt> context_;
  ByteSource* source_ = nullptr;
  std::string_view piece_;
  bool ended_ = false;
  std::vector<XmlHandler*> handlers_;
  XmlHandler** top_ = nullptr;
  std::exception_ptr failure_;
};

void checkEncoding(const std::string& name) {
  const Handle<xmlCharEncodingHandler, xmlCharEncCloseFunc> known(
      xmlFindCharEncodingHandler(name.c_str()));
  if (!known) {
    refuseXml(0, fmt::format("The charset {} is not known.", quote(name)));
  }
}

}  // namespace

XmlAttribute XmlElement::attribute(std::size_t index) const {
  const char* const* const parts = rawAttributes + index * pointersPerAttribute;
  return {parts[2] == nullptr ? "" : parts[2], parts[0], {parts[3], parts[4]}};
}

void readXml(ByteSource& source, XmlHandler& handler, std::string_view charset,
             std::size_t nestingLevels) {
  static Pool<Parser> parsers(64);
  UnmarkedSource unmarked(source);
  std::string encoding = upperCase(unmarked.encoding().empty() ? charset : unmarked.encoding());
  auto parser = parsers.borrow();
  if (!encoding.empty() && encoding != "UTF-8") {
    checkEncoding(encoding);
  }
  try {
    parser->read(unmarked, handler, std::move(encoding), nestingLevels);
  } catch (...) {
    Pool<Parser>::discard(parser);
    throw;
  }
  if (parser->worn()) {
    Pool<Parser>::discard(parser);
  }
}

void refuseXml(std::uint64_t line, std::string_view why) {
  throw Error(ErrorName::MalformedMessage, "The XML cannot be read. Nothing was posted.",
              {{.line = line, .text = std::string(why)}});
}

}  // namespace deltagate
