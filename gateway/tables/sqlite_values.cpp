#include "gateway/tables/sqlite_values.hpp"

#include <fmt/core.h>

#include <boost/locale/utf.hpp>
#include <charconv>

#include "datasource/error.hpp"
#include "datasource/text.hpp"
#include "gateway/tables/engines.hpp"

namespace deltagate::tables {
namespace {

/// What a NUMERIC column keeps of a decimal.
constexpr int keptDigits = 15;

bool hasAny(const std::string& declared, std::initializer_list<std::string_view> words) {
  const std::string type = upperCase(declared);
  return std::ranges::any_of(
      words, [&](std::string_view word) { return type.find(word) != std::string::npos; });
}

long numberAfter(std::string_view text, char sign) {
  long number = 0;
  if (const std::size_t at = text.find(sign); at != std::string_view::npos) {
    text = trim(text.substr(at + 1));
    std::from_chars(text.begin(), text.end(), number);
  }
  return number;
}

bool isUtf8(std::string_view text) {
  namespace utf = boost::locale::utf;
  for (const char* at = text.begin(); at != text.end();) {
    if (!utf::is_valid_codepoint(utf::utf_traits<char>::decode(at, text.end()))) {
      return false;
    }
  }
  return true;
}

void addReal(Batch& batch, const Field& field, double value, std::string& why) {
  std::array<char, 32> digits{};
  // In a short decimal column a double stands for the 15 digits that SQLite itself shows.
  const bool shown = isDecimal(field.type) && field.length != 0 && field.length <= keptDigits;
  char* const end = shown ? std::to_chars(digits.begin(), digits.end(), value,
                                          std::chars_format::general, keptDigits)
                                .ptr
                          : std::to_chars(digits.begin(), digits.end(), value).ptr;
  addExactly(batch, field, {digits.data(), end}, why);
}

void addValue(const sqlite::Statement& row, int column, const Field& field, Batch& batch,
              std::string& why) {
  const sqlite::Storage storage = row.storage(column);
  if (storage == sqlite::Storage::Null) {
    batch.addNull();
  } else if (field.type == Type::Raw) {
    batch.addCell(encodeBase64(row.bytes(column)));
  } else if (storage == sqlite::Storage::Real) {
    addReal(batch, field, row.real(column), why);
  } else if (storage == sqlite::Storage::Integer) {
    std::array<char, 24> digits{};
    char* const end = std::to_chars(digits.begin(), digits.end(), row.integer(column)).ptr;
    addExactly(batch, field, {digits.data(), end}, why);
  } else if (const std::string_view text = row.bytes(column); isUtf8(text)) {
    addExactly(batch, field, text, why);
  } else {
    refuseCell(field, text, "is not UTF-8.");
  }
}

void bindNumber(sqlite::Statement& statement, int index, std::string_view text, Type type) {
  std::int64_t whole = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), whole);
  if (type != Type::Fltp && error == std::errc() && end == text.end()) {
    statement.bindInteger(index, whole);
    return;
  }
  const std::size_t first = std::min(text.find_first_not_of("-0."), text.size());
  const std::string_view digits = text.substr(first, text.find_last_not_of("0.") + 1 - first);
  if (type != Type::Fltp && std::ranges::count_if(digits, isDigit) > keptDigits) {
    throw Error(ErrorName::InvalidRecords,
                fmt::format("{} has more than the {} digits that SQLite keeps of a number. Give "
                            "its column the type TEXT.",
                            quote(text), keptDigits));
  }
  double real = 0;
  std::from_chars(text.begin(), text.end(), real);
  statement.bindReal(index, real);
}

}  // namespace

bool readSqliteType(const std::string& declared, Field& field) {
  static constexpr std::array<std::pair<std::string_view, Type>, 15> words{{
      {"INT", Type::Int8},
      {"CHAR", Type::String},
      {"CLOB", Type::String},
      {"TEXT", Type::String},
      {"BLOB", Type::Raw},
      {"BINARY", Type::Raw},
      {"REAL", Type::Fltp},
      {"FLOA", Type::Fltp},
      {"DOUB", Type::Fltp},
      {"BOOL", Type::Bool},
      {"TIMESTAMPTZ", Type::UtcLong},
      {"TIMESTAMP", Type::DateTime},
      {"DATETIME", Type::DateTime},
      {"DATE", Type::Dats},
      {"TIME", Type::Tims},
  }};
  if (hasAny(declared, {"DEC", "NUM", "MONEY"})) {
    makeDecimal(field, numberAfter(declared, '('), numberAfter(declared, ','));
    return true;
  }
  for (const auto& [word, type] : words) {
    if (hasAny(declared, {word})) {
      constexpr std::uint32_t nanoseconds = 9;
      field.type = type;
      field.decimals = type >= Type::Tims && type <= Type::UtcLong ? nanoseconds : 0;
      return true;
    }
  }
  return false;
}

std::string sqliteTypeFor(const Field& field) {
  if (isInteger(field.type)) {
    // A key of type INTEGER would turn a null into the next free number.
    return field.key && !field.required ? "BIGINT" : "INTEGER";
  }
  if (isDecimal(field.type)) {
    return field.length == 0
               ? "DECIMAL_TEXT"
               : fmt::format("{}({},{})", field.length <= keptDigits ? "NUMERIC" : "DECIMAL_TEXT",
                             field.length, field.decimals);
  }
  // In the order of `Type`, from FLTP on.
  static constexpr std::array names{"REAL",        "DATE",    "TIME", "DATETIME",
                                    "TIMESTAMPTZ", "BOOLEAN", "BLOB"};
  return field.type < Type::Fltp ? "TEXT"
                                 : names.at(static_cast<std::size_t>(field.type) -
                                            static_cast<std::size_t>(Type::Fltp));
}

bool convertsToNumber(const std::string& declared) {
  return hasAny(declared, {"INT"}) ||
         (!declared.empty() && !hasAny(declared, {"CHAR", "CLOB", "TEXT", "BLOB"}));
}

void addSqliteRow(const sqlite::Statement& row, const Schema& schema, Batch& batch) {
  std::string why;
  batch.beginRecord();
  for (int column = 0; const Field& field : schema) {
    addValue(row, column++, field, batch, why);
  }
}

void bindSqliteValue(sqlite::Statement& statement, int index, const Parameter& parameter,
                     std::string& spare) {
  const auto& [value, type] = parameter;
  if (!value) {
    statement.bindNull(index);
  } else if (isNumber(type)) {
    bindNumber(statement, index, *value, type);
  } else if (type == Type::Bool) {
    statement.bindInteger(index, *value == "true" ? 1 : 0);
  } else if (type == Type::Raw) {
    spare = decodeBase64(*value).value();
    statement.bindBlob(index, spare);
  } else if (type == Type::DateTime) {
    spare = *value;
    std::ranges::replace(spare, 'T', ' ');
    statement.bindText(index, spare);
  } else {
    statement.bindText(index, *value);
  }
}

}  // namespace deltagate::tables
