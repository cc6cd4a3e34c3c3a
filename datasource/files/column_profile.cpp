#include "datasource/files/column_profile.hpp"

#include <fmt/core.h>

#include <ranges>

#include "datasource/text.hpp"
#include "datasource/value.hpp"

namespace deltagate {
namespace {

constexpr std::size_t int4Digits = 9;
constexpr std::size_t int8Digits = 18;
constexpr std::size_t decimalDigits = 31;
constexpr std::size_t mostDecimals = 14;
constexpr std::size_t spareDigits = 4;

// Words in a column's name, in English and as SAP abbreviates them. `*` is any start.
constexpr std::string_view idWords =
    "*ID *NO *NR *NUM *NUMBER *NUMMER *CODE *KEY *TYPE *STATUS *PHONE *ACCOUNT *YEAR *MONTH *WEEK "
    "*JAHR PERIOD VERSION ZIP PLZ EAN SKU LINE POS POSITION ITEM INVOICE ORDER CUSTOMER VENDOR "
    "MATERIAL MANDT BUKRS WERKS VBELN";
constexpr std::string_view figureWords =
    "*QUANTITY *QTY *AMOUNT *MENGE *BETRAG *TOTAL *PAID *VALUE COUNT SUM UNITS REVENUE SALES";
constexpr std::string_view ratioWords =
    "*PRICE *PREIS *RATE *RATIO *PERCENT PCT *AVERAGE AVG *LATITUDE *LONGITUDE LAT LON";
constexpr std::string_view momentWords = "*DATE *DATUM *DAT *DAY ON *TIME *ZEIT";

/// By the name's last word, which says what it is: ORDER_QTY is a quantity, and SALES_ID an ID.
bool endsWith(std::string_view name, std::string_view words) {
  name = name.substr(0, name.find_last_not_of("_0123456789") + 1);
  const std::string_view last = name.substr(name.find_last_of("_/") + 1);
  return std::ranges::any_of(std::views::split(words, ' '), [last](const auto& part) {
    const std::string_view word(part.begin(), part.end());
    return word.front() == '*' ? last.ends_with(word.substr(1)) : last == word;
  });
}

/// 00123, +4930123 and 12E3 are codes, which a number would not keep as they are.
bool isCode(std::string_view text) {
  const std::size_t exponent = text.find_first_of("eE");
  return (text.size() > 1 && text[0] == '0' && text[1] != '.' && text[1] != ',') ||
         (text[0] == '+' && text.size() > 6 &&
          text.find_first_of(".,") == std::string_view::npos) ||
         (exponent != std::string_view::npos && allDigits(text.substr(0, exponent)) &&
          allDigits(text.substr(exponent + 1)));
}

Field textField(const std::string& name, std::size_t longest) {
  for (const std::uint32_t length : {10U, 20U, 40U, 60U, 80U, 132U, 255U}) {
    if (longest != 0 && longest + longest / 2 <= length) {
      return {.name = name, .type = Type::Char, .length = length, .selectable = true};
    }
  }
  return {.name = name, .type = Type::String};
}

}  // namespace

void Evidence::add(const Meanings& meanings, std::string_view text, std::uint64_t line) {
  only[0] = only[0] || meanings.second.empty();
  only[1] = only[1] || meanings.first.empty();
  if (meanings.ambiguous() && (!ambiguous || text.find(',') != std::string_view::npos)) {
    add({{},
         Problem{.value = std::string(text),
                 .line = line,
                 .text = fmt::format("{} can mean {} or {}", quote(text), excerpt(meanings.first),
                                     excerpt(meanings.second))}});
  }
}

void Evidence::add(const Evidence& other) {
  const auto hasComma = [](const Problem& problem) {
    return problem.value.find(',') != std::string::npos;
  };
  only = {only[0] || other.only[0], only[1] || other.only[1]};
  if (other.ambiguous && (!ambiguous || (hasComma(*other.ambiguous) && !hasComma(*ambiguous)))) {
    ambiguous = other.ambiguous;
  }
}

ColumnProfile::ColumnProfile(const DateFormat& dateFormat) : dateFormat_(dateFormat) {}

void ColumnProfile::add(std::string_view text, std::uint64_t line) {
  const std::size_t characters = countCharacters(text.substr(0, text.find_last_not_of(' ') + 1));
  longest_ = std::max(longest_, characters);
  text = trim(text);
  if (text.empty()) {
    return;
  }
  ++values_;
  shortest_ = std::min(shortest_, characters);
  onlyDigits_ = onlyDigits_ && allDigits(text);
  truthValues_ =
      truthValues_ && (equalIgnoringCase(text, "true") || equalIgnoringCase(text, "false"));
  if (numbers_) {
    addNumber(text, line);
    if (!numbers_) {
      firstText_ = {.line = line,
                    .text = quote(text) + " is no plain number, so the field is text."};
    }
  }
  if (!moments_.empty()) {
    addMoment(text, line);
  }
}

std::optional<std::string_view> ColumnProfile::read(Type type, std::string_view text) {
  const Field field{.type = type};
  canonical_.resize(std::max(canonical_.size(), roomFor(field, text)));
  const Reading reading = readValue(field, text, canonical_.data(), why_);
  if (reading.outcome == Reading::Outcome::Refused) {
    return std::nullopt;
  }
  return std::string_view(canonical_.data(), reading.size);
}

void ColumnProfile::addNumber(std::string_view text, std::uint64_t line) {
  readLocalNumber(text, meanings_);
  numbers_ = !meanings_.none() && !isCode(text);
  if (numbers_) {
    const auto& [first, second] = meanings_;
    numberEvidence_.add(meanings_, text, line);
    addDigits(digits_[0], first.empty() ? second : first);
    addDigits(digits_[1], second.empty() ? first : second);
  }
}

void ColumnProfile::addDigits(Digits& digits, std::string_view number) {
  constexpr std::size_t safeDoubleCharacters = 15;
  const bool safe =
      number.size() <= safeDoubleCharacters && number.find_first_of("eE") > number.size();
  digits.fitsDouble = digits.fitsDouble && (safe || read(Type::Fltp, number));
  const std::optional<std::string_view> exact = read(Type::Dec, number);
  if (!exact) {
    numbers_ = false;
    return;
  }
  const std::size_t point = std::min(exact->find('.'), exact->size());
  const std::string_view fraction = exact->substr(std::min(point + 1, exact->size()));
  digits.whole = std::max(digits.whole, point - (exact->starts_with('-') ? 1 : 0));
  digits.spelt = std::max(digits.spelt, fraction.size());
  digits.needed = std::max(digits.needed, fraction.find_last_not_of('0') + 1);
}

void ColumnProfile::addMoment(std::string_view text, std::uint64_t line) {
  std::string time;
  appendLocalTime(text, time);
  hasTime_ = hasTime_ || text.find(':') != std::string_view::npos;
  readLocalDate(text, dateFormat_, meanings_);
  const std::string& either = meanings_.first.empty() ? meanings_.second : meanings_.first;
  const std::string_view date = meanings_.none() ? text : either;
  std::erase_if(moments_, [&](Type type) { return !read(type, type == Type::Tims ? time : date); });
  if (moments_.empty()) {
    dateEvidence_ = {};
  } else if (!meanings_.none()) {
    dateEvidence_.add(meanings_, text, line);
  }
}

bool ColumnProfile::looksLikeId(const std::string& name) const {
  constexpr std::size_t leastIdDigits = 4;
  const bool evenlyLong = onlyDigits_ && shortest_ == longest_ && longest_ >= leastIdDigits;
  return !endsWith(name, figureWords) && !endsWith(name, ratioWords) &&
         (endsWith(name, idWords) || name.starts_with("ID_") || evenlyLong);
}

/// False if no type of number is right.
bool ColumnProfile::asNumber(Field& field, const Digits& digits) const {
  const bool id = looksLikeId(field.name);
  const bool whole = digits.spelt == 0 || (digits.needed == 0 && id);
  if (onlyDigits_ && (id || digits.whole > int8Digits)) {
    return false;
  }
  const std::size_t decimals =
      std::max(digits.needed, std::clamp<std::size_t>(digits.spelt, 2, mostDecimals));
  field.keyFigure = !id && !endsWith(field.name, ratioWords);
  field.selectable = id;
  if (whole && digits.whole <= int8Digits && !endsWith(field.name, ratioWords)) {
    field.type = digits.whole + spareDigits <= int4Digits && !id ? Type::Int4 : Type::Int8;
  } else if (decimals <= mostDecimals && digits.whole + decimals <= decimalDigits) {
    field.type = Type::Dec;
    field.decimals = static_cast<std::uint32_t>(decimals);
    field.length = static_cast<std::uint32_t>(
        std::clamp<std::size_t>(digits.whole + spareDigits + decimals, 15, decimalDigits));
  } else {
    field.type = Type::Fltp;
    return digits.fitsDouble;
  }
  return true;
}

std::optional<Problem> ColumnProfile::surprise(const std::string& name) const {
  if (numbers_ || (!endsWith(name, figureWords) && !endsWith(name, ratioWords))) {
    return std::nullopt;
  }
  return Problem{.field = name, .line = firstText_.line, .text = firstText_.text};
}

Field ColumnProfile::field(const std::string& name, Convention decimal) const {
  if (values_ == 0) {
    return {.name = name, .type = Type::String};
  }
  if (truthValues_) {
    return {.name = name, .type = Type::Bool, .selectable = true};
  }
  // Digits alone are a date or a time only if the name says so.
  const bool named = endsWith(name, momentWords);
  for (const Type type : moments_) {
    if ((named || (!onlyDigits_ && !numbers_)) && (type != Type::Dats || !hasTime_)) {
      return {.name = name, .type = type, .selectable = true};
    }
  }
  Field number{.name = name};
  return numbers_ && asNumber(number, digits_.at(static_cast<std::size_t>(decimal)))
             ? number
             : textField(name, longest_);
}

}  // namespace deltagate
