#include "datasource/files/local_forms.hpp"

#include <array>

#include "datasource/text.hpp"

namespace deltagate {
namespace {

bool isLetter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }

template <class Predicate>
std::string_view takeWhile(std::string_view& text, Predicate matches) {
  const std::string_view front(text.begin(), std::ranges::find_if_not(text, matches));
  text.remove_prefix(front.size());
  return front;
}

bool take(std::string_view& text, std::string_view front) {
  const bool found = text.starts_with(front);
  text.remove_prefix(found ? front.size() : 0);
  return found;
}

/// A blank, a no-break space or a narrow one.
bool takeBlank(std::string_view& text) {
  return take(text, " ") || take(text, "\u00A0") || take(text, "\u202F");
}

/// Adds the digits before the decimal mark. Groups are of three, or of two as in India.
bool takeWhole(std::string_view& text, std::string_view groupMark, std::string& out) {
  const std::string_view lead = takeWhile(text, isDigit);
  out += lead;
  std::size_t size = 0;
  while (take(text, groupMark) || takeBlank(text) || take(text, "'") || take(text, "\u2019")) {
    const std::string_view group = takeWhile(text, isDigit);
    const bool indian = group.size() == 2 && size != 3 && lead.size() < 3 && groupMark == ",";
    size = group.size();
    if ((size != 3 && !indian) || lead.empty() || lead.size() > 3 || lead.front() == '0') {
      return false;
    }
    out += group;
  }
  return size != 2;
}

bool readNumberWith(std::string_view text, std::string_view mark, std::string_view groupMark,
                    std::string& out) {
  if (text.starts_with('(') && text.ends_with(')')) {  // an accountant's minus
    text = text.substr(1, text.size() - 2);
    out += '-';
  } else if (take(text, "-") || take(text, "\u2212")) {
    out += '-';
  } else if (text.ends_with('-')) {
    text = trim(text.substr(0, text.size() - 1));
    out += '-';
  } else {
    take(text, "+");
  }
  if (!takeWhole(text, groupMark, out)) {
    return false;
  }
  if (take(text, mark)) {
    out.append(".").append(takeWhile(text, isDigit));
  }
  if (std::ranges::none_of(out, isDigit)) {
    return false;
  }
  out += text;
  if (!take(text, "e") && !take(text, "E")) {
    return text.empty();
  }
  text.remove_prefix(text.find_first_of("+-") == 0 ? 1 : 0);
  return !text.empty() && allDigits(text);
}

unsigned toNumber(std::string_view digits) {
  unsigned number = 0;
  for (const char digit : digits) {
    number = number * 10 + static_cast<unsigned>(digit - '0');
  }
  return number;
}

void appendTwoDigits(std::string& out, unsigned number) {
  out += static_cast<char>('0' + number / 10);
  out += static_cast<char>('0' + number % 10);
}

/// 0 unless the word is an English month's name, or three letters or more of one.
unsigned monthNamed(std::string_view word) {
  static constexpr auto months = std::to_array<std::string_view>(
      {"january", "february", "march", "april", "may", "june", "july", "august", "september",
       "october", "november", "december"});
  for (unsigned i = 0; i < months.size() && word.size() >= 3; ++i) {
    if (equalIgnoringCase(word, months.at(i).substr(0, word.size()))) {
      return i + 1;
    }
  }
  return 0;
}

/// The three parts of a date, each digits or letters.
struct DateParts {
  std::array<std::string_view, 3> parts;
  bool dotted = false;
  std::string_view time;
};

DateParts splitDate(std::string_view text, const DateFormat& format) {
  DateParts date;
  std::string_view rest = text;
  const std::string_view digits = takeWhile(rest, isDigit);
  if (format.compact && digits.size() == (format.shortYear ? 6 : 8)) {
    const std::size_t lead = format.order ? 2 : digits.size() - 4;
    date.parts = {digits.substr(0, lead), digits.substr(lead, 2), digits.substr(lead + 2)};
    text = rest;
  } else {
    date.dotted = rest.starts_with('.');
    for (std::string_view& part : date.parts) {
      if (&part != date.parts.data()) {
        takeWhile(text,
                  [](char c) { return c == '.' || c == '/' || c == '-' || c == ',' || c == ' '; });
      }
      part = takeWhile(text, !text.empty() && isDigit(text.front()) ? isDigit : isLetter);
    }
  }
  date.time = text;
  return date;
}

void writeDate(std::string_view year, std::string_view month, std::string_view day,
               const DateFormat& format, std::string& out) {
  const auto isShortNumber = [](std::string_view part) {
    return !part.empty() && part.size() <= 2 && allDigits(part);
  };
  const unsigned named = monthNamed(month);
  const unsigned number = isShortNumber(month) ? toNumber(month) : named;
  if (!isShortNumber(day) || !allDigits(year) || (named == 0 && !isShortNumber(month)) ||
      number > 12 || (year.size() != 4 && (year.size() != 2 || !format.shortYear))) {
    return;
  }
  if (year.size() == 2) {
    out += toNumber(year) < 69 ? "20" : "19";
  }
  out.append(year) += '-';
  appendTwoDigits(out, number);
  out += '-';
  appendTwoDigits(out, toNumber(day));
}

void appendTimeOfDate(std::string_view time, std::string& out) {
  if (out.empty() || time.empty()) {
    return;
  }
  if (take(time, ", ") || take(time, "T") || takeBlank(time)) {
    out += 'T';
    appendLocalTime(trim(time), out);
  } else {
    out += time;
  }
}

}  // namespace

std::optional<DateFormat> parseDateFormat(std::string_view format) {
  std::string order;
  DateFormat parsed{.compact = true};
  for (format = trim(format); !format.empty() && order.size() < 3;) {
    const bool percent = take(format, "%");
    format.remove_prefix(percent && format.starts_with('-') ? 1 : 0);
    const char letter = format.empty() ? ' ' : format.front();
    const std::string_view run = takeWhile(format, [letter](char c) { return c == letter; });
    if (!isLetter(letter)) {
      parsed.compact = false;
      parsed.dotted = letter == '.';
      continue;
    }
    order += percent && (letter | 0x20) == 'b' ? "M" : upperCase({&letter, 1});
    if (order.back() == 'Y') {
      parsed.shortYear = percent ? letter == 'y' : run.size() == 2;
    }
  }
  if (order == "DMY" || order == "MDY") {
    parsed.order = order == "DMY" ? Convention::First : Convention::Second;
  }
  return parsed.order || order == "YMD" ? std::optional(parsed) : std::nullopt;
}

void readLocalNumber(std::string_view text, Meanings& meanings) {
  meanings.first.clear();
  meanings.second.clear();
  if (!readNumberWith(text, ".", ",", meanings.first)) {
    meanings.first.clear();
  }
  if (!readNumberWith(text, ",", ".", meanings.second)) {
    meanings.second.clear();
  }
}

void readLocalDate(std::string_view text, const DateFormat& format, Meanings& meanings) {
  meanings.first.clear();
  meanings.second.clear();
  const DateParts date = splitDate(text, format);
  const auto [a, b, c] = date.parts;
  const bool yearFirst = allDigits(a) && (a.size() == 4 || (c.size() <= 2 && !format.order));
  // Those who write dots put the day first, unless `date_format` has dots and says otherwise.
  const bool dayFirst = date.dotted && !(format.dotted && format.order == Convention::Second);
  if (yearFirst) {
    writeDate(a, b, c, format, meanings.first);
  } else {
    writeDate(c, b, a, format, meanings.first);
    if (!dayFirst) {
      writeDate(c, a, b, format, meanings.second);
    }
  }
  appendTimeOfDate(date.time, meanings.first);
  appendTimeOfDate(date.time, meanings.second);
  if (yearFirst || dayFirst || !allDigits(a) || !allDigits(b)) {
    // No convention is at work, so the date means the same under both.
    meanings.first += meanings.second;
    meanings.second = meanings.first;
  }
}

void appendLocalTime(std::string_view text, std::string& out) {
  std::string_view rest = text;
  const std::string_view hours = takeWhile(rest, isDigit);
  const std::string_view clock =
      takeWhile(rest, [](char c) { return isDigit(c) || c == ':' || c == '.' || c == ','; });
  takeBlank(rest);
  const bool afternoon = equalIgnoringCase(rest.substr(0, 2), "PM");
  const bool twelveHours = afternoon || equalIgnoringCase(rest.substr(0, 2), "AM");
  const unsigned hour = hours.size() <= 2 ? toNumber(hours) : 0;
  if (hours.empty() || hours.size() > 2 || !clock.starts_with(':') ||
      (twelveHours && (hour == 0 || hour > 12))) {
    out += text;
    return;
  }
  appendTwoDigits(out, twelveHours ? hour % 12 + (afternoon ? 12 : 0) : hour);
  std::ranges::replace_copy(clock, std::back_inserter(out), ',', '.');
  rest = trim(rest.substr(twelveHours ? 2 : 0));
  out += rest == "UTC" || rest == "GMT" ? "Z" : rest;
}

}  // namespace deltagate
