#include "datasource/files/json_reader.hpp"

#include <fmt/core.h>

#include <boost/json/basic_parser_impl.hpp>

#include "datasource/files/text_source.hpp"
#include "datasource/text.hpp"

namespace deltagate {
namespace {

namespace json = boost::json;

/// Turns the parser's events into records. Depths count the arrays and objects that are open.
class Events {
 public:
  static constexpr std::size_t max_array_size = SIZE_MAX;
  static constexpr std::size_t max_object_size = SIZE_MAX;
  static constexpr std::size_t max_key_size = limit::valueBytes;
  static constexpr std::size_t max_string_size = limit::valueBytes;

  using Code = json::error_code;
  using Text = json::string_view;

  explicit Events(Checker& checker) : checker_(checker) {}

  std::uint64_t line = 1;

  bool on_object_begin(Code& /*code*/) {
    if (depth_ == listDepth_) {
      recordDepth_ = depth_ + 1;
      recordLine_ = line;
    } else {
      refuseNested("an object");
    }
    ++depth_;
    return true;
  }

  bool on_object_end(std::size_t /*size*/, Code& /*code*/) {
    if (depth_-- == recordDepth_) {
      beginRecord();
      checker_.endRecord();
      recordDepth_ = none;
      begun_ = false;
    }
    listDepth_ = depth_ == 0 ? 0 : listDepth_;
    return true;
  }

  bool on_array_begin(Code& /*code*/) {
    const bool wrapped = depth_ == 1 && recordDepth_ == 1 && !begun_ &&
                         (equalIgnoringCase(key_, "records") || equalIgnoringCase(key_, "data"));
    if (depth_ == 0 || wrapped) {
      listDepth_ = depth_ + 1;
      recordDepth_ = none;
    } else {
      refuseNested("an array");
    }
    ++depth_;
    return true;
  }

  bool on_array_end(std::size_t /*size*/, Code& /*code*/) {
    if (depth_-- == listDepth_) {
      listDepth_ = depth_ == 0 ? 0 : none;
    }
    return true;
  }

  bool on_key(Text text, std::size_t /*size*/, Code& /*code*/) {
    key_ = join(text);
    parts_.clear();
    return true;
  }

  bool on_key_part(Text text, std::size_t /*size*/, Code& /*code*/) { return keep(text); }
  bool on_string_part(Text text, std::size_t /*size*/, Code& /*code*/) { return keep(text); }
  bool on_number_part(Text text, Code& /*code*/) { return keep(text); }

  bool on_string(Text text, std::size_t /*size*/, Code& /*code*/) { return value(join(text)); }
  bool on_int64(std::int64_t /*n*/, Text text, Code& /*code*/) { return value(join(text)); }
  bool on_uint64(std::uint64_t /*n*/, Text text, Code& /*code*/) { return value(join(text)); }
  bool on_double(double /*rounded*/, Text text, Code& /*code*/) { return value(join(text)); }
  bool on_bool(bool yes, Code& /*code*/) { return value(yes ? "true" : "false"); }
  bool on_null(Code& /*code*/) { return value(std::nullopt); }

  static bool on_document_begin(Code& /*code*/) { return true; }
  static bool on_document_end(Code& /*code*/) { return true; }
  static bool on_comment_part(Text /*text*/, Code& /*code*/) { return true; }
  static bool on_comment(Text /*text*/, Code& /*code*/) { return true; }

 private:
  static constexpr std::size_t none = SIZE_MAX;

  bool keep(Text text) {
    if (parts_.append(text).size() > limit::valueBytes) {
      refuseInput(
          line, fmt::format("A value is over the limit of {} MiB.", limit::valueBytes / mebibyte));
    }
    return true;
  }

  std::string_view join(Text last) {
    return parts_.empty() ? std::string_view(last) : parts_.append(last);
  }

  /// Put off until the first value, since an object may turn out to hold the list of records.
  void beginRecord() {
    if (!std::exchange(begun_, true)) {
      checker_.beginRecord(recordLine_);
      fromQueue_ = key_ == seqName;
    }
  }

  std::optional<Checker::Slot> findSlot() {
    beginRecord();
    const std::optional<Checker::Slot> slot = checker_.find(key_);
    if (!slot && key_ != seqName) {
      checker_.refuseUnknownField(key_, line);
    }
    return slot;
  }

  /// A queue prints null for a key that was sent empty, unless it is text.
  bool wasSentEmpty(Checker::Slot slot) const {
    const Schema& fields = checker_.source().fields;
    return fromQueue_ && slot < fields.size() && fields[slot].key && !isText(fields[slot].type);
  }

  bool value(Cell text) {
    if (depth_ != recordDepth_) {
      refuseStray(text ? quote(*text) : "null");
    } else if (const std::optional<Checker::Slot> slot = findSlot()) {
      text || wasSentEmpty(*slot) ? checker_.value(*slot, text.value_or(""), line)
                                  : checker_.null(*slot, line);
    }
    parts_.clear();
    return true;
  }

  void refuseNested(std::string_view what) {
    if (depth_ != recordDepth_) {
      refuseStray(what);
    } else if (const std::optional<Checker::Slot> slot = findSlot()) {
      checker_.refuseValue(*slot, what == "an array" ? "[...]" : "{...}", line,
                           fmt::format("is {}, and a field holds one value.", what));
    }
  }

  /// What lies deeper is part of something that has been refused already.
  void refuseStray(std::string_view what) {
    if (depth_ == listDepth_) {
      refuseInput(
          line, fmt::format("A record is an object that names its fields, and here is {}.", what));
    }
    if (depth_ == 1 && listDepth_ == none && (key_ != "last_seq" || !what.starts_with('"'))) {
      refuseInput(line,
                  fmt::format("{} stands beside the list of records. Take it out.", quote(key_)));
    }
  }

  Checker& checker_;
  std::size_t depth_ = 0;
  /// Where records are expected, and where the open record's fields are.
  std::size_t listDepth_ = 0;
  std::size_t recordDepth_ = none;
  std::uint64_t recordLine_ = 0;
  bool begun_ = false;
  bool fromQueue_ = false;
  std::string key_;
  std::string parts_;
};

/// Parses one JSON text after another.
class Documents {
 public:
  Documents(Checker& checker, const Limits& limits)
      : parser_(json::parse_options{.max_depth = limits.nestingLevels}, checker) {}

  /// The text ends no later than its line does, since the parser knows nothing of lines.
  void parse(std::string_view text) {
    const bool endsLine = text.ends_with('\n');
    while (open_ ? !text.empty() : !trim(text).empty()) {
      Events::Code code;
      text.remove_prefix(parser_.write_some(true, text.data(), text.size(), code));
      if (code) {
        refuse(code, text);
      }
      open_ = !parser_.done();
      if (!open_) {
        parser_.reset();
      }
    }
    parser_.handler().line += endsLine ? 1 : 0;
  }

  void finish() {
    if (open_) {
      refuseInput(parser_.handler().line, "The JSON ends too early. Is the file cut short?");
    }
  }

 private:
  [[noreturn]] void refuse(const Events::Code& code, std::string_view rest) {
    const std::uint64_t line = parser_.handler().line;
    if (code == json::error::too_deep) {
      throw Error(ErrorName::TooLarge,
                  fmt::format("The JSON is nested too deeply at line {}. Records are flat.", line));
    }
    rest = trim(rest);
    std::string_view hint = "Names and text need double quotes, with commas between members.";
    if (rest.find_first_of("]}") == 0) {
      hint = "JSON has no comma before a closing bracket.";
    } else if (rest.find_first_of("/#") == 0) {
      hint = "JSON has no comments.";
    } else if (rest.starts_with("NaN") || rest.starts_with("Inf")) {
      hint = "Write null for a number that is missing.";
    }
    refuseInput(line, fmt::format("This is not JSON: {} at {}. {}", code.message(),
                                  rest.empty() ? "the end of the line" : quote(rest), hint));
  }

  json::basic_parser<Events> parser_;
  bool open_ = false;
};

}  // namespace

void readJson(ByteSource& bytes, Checker& checker, std::string_view encoding,
              const Limits& limits) {
  TextSource source(bytes, encoding);
  Documents documents(checker, limits);
  for (std::string_view text = source.next(); !text.empty(); text = source.next()) {
    while (!text.empty()) {
      const std::size_t size = std::min(text.find('\n'), text.size() - 1) + 1;
      documents.parse(text.substr(0, size));
      text.remove_prefix(size);
    }
  }
  documents.finish();
}

}  // namespace deltagate
