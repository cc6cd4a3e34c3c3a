#include "datasource/files/csv_values.hpp"

#include <fmt/core.h>

#include "datasource/files/text_source.hpp"
#include "datasource/text.hpp"

namespace deltagate {
namespace {

bool isIsoDate(std::string_view text, const DateFormat& format) {
  if (text.size() == 8) {
    return !format.compact && allDigits(text);
  }
  const bool withTime = text.size() == 19 && text[13] == ':' && text[16] == ':';
  return (text.size() == 10 || withTime) && text[4] == '-' && text[7] == '-';
}

std::string_view toBool(std::string_view text) {
  for (const std::string_view yes : {"yes", "y", "t", "wahr"}) {
    if (equalIgnoringCase(text, yes)) {
      return "true";
    }
  }
  for (const std::string_view no : {"no", "n", "f", "falsch"}) {
    if (equalIgnoringCase(text, no)) {
      return "false";
    }
  }
  return text;
}

}  // namespace

CsvValues::CsvValues(Checker& checker, const FileSettings& settings, char separator)
    : checker_(checker),
      decimalIsSet_(!settings.decimal.empty()),
      dateFormat_(parseDateFormat(settings.dateFormat).value_or(DateFormat())),
      decimal_{.advice = decimalAdvice},
      dateOrder_{dateFormat_.order, dateAdvice} {
  checkFileSettings(settings);
  if (decimalIsSet_ || separator != ';') {
    decimal_.assumed = settings.decimal == "," ? Convention::Second : Convention::First;
  }
}

void CsvValues::read(Checker::Slot slot, Type type, std::string_view text, std::uint64_t line) {
  text = trim(text);
  if (!text.empty() && isNumber(type)) {
    readNumber(slot, text, line);
  } else if (!text.empty() && !isIsoDate(text, dateFormat_) &&
             (type == Type::Dats || type == Type::DateTime || type == Type::UtcLong)) {
    readDate(slot, text, line);
  } else if (type == Type::Tims && (text.size() != 8 || text[5] != ':')) {
    meanings_.first.clear();
    appendLocalTime(text, meanings_.first);
    checker_.value(slot, meanings_.first, line);
  } else if (type == Type::Numc && text.size() > 2 && text.ends_with(".0")) {
    checker_.value(slot, text.substr(0, text.size() - 2), line);  // as data frames write IDs
  } else {
    checker_.value(slot, type == Type::Bool ? toBool(text) : text, line);
  }
}

void CsvValues::readNumber(Checker::Slot slot, std::string_view text, std::uint64_t line) {
  std::size_t points = 0;
  std::size_t digits = text.front() == '-' ? 1 : 0;
  for (const char c : text) {
    points += c == '.' ? 1 : 0;
    digits += isDigit(c) ? 1U : 0U;
  }
  // Most numbers are plain, and tell nothing new about the file.
  const bool mayBeGroup = text.size() > 4 && text[text.size() - 4] == '.' && !decimal_.reliant;
  const bool plainPoint = points == 1 && !mayBeGroup && decimal_.assumed != Convention::Second;
  if (digits + (plainPoint ? 1 : 0) == text.size()) {
    checker_.value(slot, text, line);
    return;
  }
  readLocalNumber(text, meanings_);
  choose(decimal_, decimalIsSet_ || text.find(',') == std::string_view::npos, slot, text, line);
}

void CsvValues::readDate(Checker::Slot slot, std::string_view text, std::uint64_t line) {
  readLocalDate(text, dateFormat_, meanings_);
  if (meanings_.none() && !dateFormat_.shortYear) {
    readLocalDate(text, {.order = Convention::First, .shortYear = true}, meanings_);
    if (!meanings_.none()) {
      checker_.refuseValue(slot, text, line,
                           "has a year with no century. Write four digits, or set `date_format` "
                           "under [datasource.file] to a form such as \"DD.MM.YY\".");
      return;
    }
  }
  choose(dateOrder_, true, slot, text, line);
}

void CsvValues::choose(Choice& choice, bool mayAssume, Checker::Slot slot, std::string_view text,
                       std::uint64_t line) {
  const auto& [first, second] = meanings_;
  if (meanings_.none()) {
    checker_.value(slot, text, line);
  } else if (!meanings_.ambiguous()) {
    checker_.value(slot, first.empty() ? second : first, line);
    if (choice.assumed && (choice.assumed == Convention::First ? first : second).empty()) {
      note(choice, choice.contrary, slot, text, line);
    }
  } else if (choice.assumed && mayAssume) {
    checker_.value(slot, choice.assumed == Convention::First ? first : second, line);
    note(choice, choice.reliant, slot, text, line);
  } else {
    checker_.refuseValue(
        slot, text, line,
        fmt::format("can mean {} or {}. {}", excerpt(first), excerpt(second), choice.advice));
  }
}

void CsvValues::note(Choice& choice, std::optional<Sighting>& first, Checker::Slot slot,
                     std::string_view text, std::uint64_t line) {
  if (first) {
    return;
  }
  first = {slot, std::string(text), line};
  if (choice.reliant && choice.contrary) {
    const Schema& fields = checker_.source().fields;
    const Sighting& reliant = *choice.reliant;
    const Sighting& contrary = *choice.contrary;
    checker_.refuse(
        fields[slot].name, text, line,
        fmt::format("{} ({}, line {}) has two meanings, and {} ({}, line {}) speaks against the "
                    "one that was assumed. {}",
                    quote(reliant.text), fields[reliant.slot].name, reliant.line,
                    quote(contrary.text), fields[contrary.slot].name, contrary.line,
                    choice.advice));
  }
}

std::optional<WrongSetting> findWrongSetting(const FileSettings& settings) {
  if (settings.separator.size() > 1 ||
      settings.separator.find_first_of("\"\r\n") != std::string::npos) {
    return {{"separator", R"(`separator` must be one character, such as ";" or "\t".)"}};
  }
  if (!settings.decimal.empty() && settings.decimal != "." && settings.decimal != ",") {
    return {{"decimal", R"(`decimal` must be "." or ",".)"}};
  }
  if (!settings.dateFormat.empty() && !parseDateFormat(settings.dateFormat)) {
    return {{"date_format", R"(`date_format` must be a form such as "DD/MM/YYYY" or "%m/%d/%y".)"}};
  }
  if (!settings.encoding.empty() && !isKnownEncoding(settings.encoding)) {
    return {{"encoding", fmt::format("{} is not a known encoding, such as UTF-8, UTF-16LE or "
                                     "windows-1252.",
                                     quote(settings.encoding))}};
  }
  return std::nullopt;
}

void checkFileSettings(const FileSettings& settings) {
  if (const std::optional<WrongSetting> wrong = findWrongSetting(settings)) {
    throw Error(ErrorName::InvalidRequest, wrong->why);
  }
}

}  // namespace deltagate
