#include "datasource/filter_parser.hpp"

#include <fmt/format.h>

#include <array>

#include "datasource/error.hpp"
#include "datasource/text.hpp"

namespace deltagate {
namespace {

/// Splits at each `*`; `\*` is a star and `\\` a backslash.
std::vector<std::string> splitPattern(std::string_view pattern) {
  std::vector<std::string> pieces(1);
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == '*') {
      pieces.emplace_back();
      continue;
    }
    const std::string_view pair = pattern.substr(i, 2);
    i += pair == "\\*" || pair == "\\\\" ? 1U : 0U;
    pieces.back() += pattern[i];
  }
  return pieces;
}

class FilterParser {
 public:
  FilterParser(const Schema& schema, std::string_view text)
      : schema_(schema), text_(text), rest_(text) {}

  std::vector<Condition> conditions() {
    std::vector<Condition> all{condition()};
    while (keyword("and")) {
      all.push_back(condition());
    }
    if (!trim(rest_).empty()) {
      fail(
          fmt::format("{} is left over. Put a value with blanks in single quotes; for one of "
                      "several values, write FIELD in (A, B).",
                      quote(trim(rest_))));
    }
    return all;
  }

 private:
  static constexpr std::string_view delimiters = " \t\r\n=!<>(),";

  Condition condition() {
    Condition result;
    result.field = selectableField();
    const Field& field = schema_[result.field];
    if (readSymbol(result)) {
      result.values = {value(field)};
    } else if (keyword("is")) {
      result.comparison = Comparison::IsNull;
      result.inverted = keyword("not");
      expect(keyword("null"), "null");
    } else {
      result.inverted = keyword("not");
      readWords(field, result);
    }
    return result;
  }

  bool readSymbol(Condition& result) {
    static constexpr std::array<std::pair<std::string_view, Comparison>, 7> symbols{{
        {"!=", Comparison::Equal},
        {"<>", Comparison::Equal},
        {"<=", Comparison::LessOrEqual},
        {">=", Comparison::GreaterOrEqual},
        {"=", Comparison::Equal},
        {"<", Comparison::Less},
        {">", Comparison::Greater},
    }};
    for (const auto& [spelt, comparison] : symbols) {
      if (symbol(spelt)) {
        result.comparison = comparison;
        result.inverted = spelt == "!=" || spelt == "<>";
        return true;
      }
    }
    return false;
  }

  void readWords(const Field& field, Condition& result) {
    if (keyword("between")) {
      result.comparison = Comparison::Between;
      result.values.push_back(value(field));
      expect(keyword("and"), "and");
      result.values.push_back(value(field));
    } else if (keyword("in")) {
      result.comparison = Comparison::In;
      expect(symbol("("), "(");
      result.values.push_back(value(field));
      while (symbol(",")) {
        result.values.push_back(value(field));
      }
      expect(symbol(")"), ")");
    } else {
      expect(keyword("like"), "one of =, !=, <, <=, >, >=, between, in, like and is null");
      if (!isText(field.type) && field.type != Type::Numc) {
        fail(fmt::format("`like` is for text, and {} is {}.", field.name, describeType(field)));
      }
      result.comparison = Comparison::Like;
      result.values = splitPattern(token("a pattern"));
    }
  }

  std::size_t selectableField() {
    const std::string name = token("a field");
    const std::optional<std::size_t> found = findField(schema_, name);
    if (!found) {
      fail(fmt::format("there is no field {}.{}", quote(name), suggest(name, fieldNames(schema_))));
    }
    if (!schema_[*found].selectable) {
      fail(
          fmt::format("{} is not selectable. Give it `selectable = true`, and activate the "
                      "DataSource again.",
                      schema_[*found].name));
    }
    return *found;
  }

  std::string value(const Field& field) {
    std::optional<std::string> canonical;
    if (!keyword("null")) {
      const std::string spelt = token("a value");
      try {
        canonical = canonicalValue(field, spelt);
      } catch (const Error& error) {
        fail(error.what());
      }
    }
    if (!canonical) {
      fail(fmt::format("to look for no value, write {} is null.", field.name));
    }
    return *canonical;
  }

  /// A bare word, or text in quotes, in which a doubled quote stands for one.
  std::string token(std::string_view what) {
    rest_ = trim(rest_);
    if (!rest_.starts_with('\'') && !rest_.starts_with('"')) {
      const std::string_view word = rest_.substr(0, rest_.find_first_of(delimiters));
      expect(!word.empty(), what);
      rest_.remove_prefix(word.size());
      return std::string(word);
    }
    const char mark = rest_.front();
    std::string text;
    while (rest_.starts_with(mark)) {
      const std::size_t end = rest_.find(mark, 1);
      if (end == std::string_view::npos) {
        fail("a quote is not closed.");
      }
      text += rest_.substr(0, end);
      rest_.remove_prefix(end + 1);
    }
    return text.substr(1);
  }

  bool symbol(std::string_view spelt) {
    rest_ = trim(rest_);
    const bool found = rest_.starts_with(spelt);
    rest_.remove_prefix(found ? spelt.size() : 0);
    return found;
  }

  bool keyword(std::string_view word) {
    rest_ = trim(rest_);
    const std::size_t end = std::min(rest_.find_first_of(delimiters), rest_.size());
    const std::string_view next = rest_.substr(0, end);
    const bool found = equalIgnoringCase(next.substr(0, next.find('\'')), word);
    rest_.remove_prefix(found ? word.size() : 0);
    return found;
  }

  void expect(bool found, std::string_view what) const {
    if (!found) {
      fail(fmt::format("expected {} {}.", what,
                       rest_.empty() ? "at its end" : "at " + quote(rest_)));
    }
  }

  [[noreturn]] void fail(std::string_view why) const {
    throw Error(ErrorName::InvalidRequest,
                fmt::format("In the condition {}: {}", quote(text_), why));
  }

  const Schema& schema_;
  std::string_view text_;
  std::string_view rest_;
};

}  // namespace

std::vector<Condition> parseConditions(const Schema& schema, std::string_view text) {
  return FilterParser(schema, text).conditions();
}

}  // namespace deltagate
