#include "gateway/tables/odbc.hpp"

#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>
#include <boost/locale/encoding_utf.hpp>

#include "datasource/error.hpp"
#include "datasource/limits.hpp"
#include "datasource/text.hpp"
#include "gateway/tables/engines.hpp"

namespace deltagate::odbc {
namespace {

using boost::locale::conv::utf_to_utf;

/// Room for a name or a message, which the driver ends with a NUL.
class Answer {
 public:
  static constexpr SQLSMALLINT units = 1024;

  SQLWCHAR* data() { return reinterpret_cast<SQLWCHAR*>(units_.data()); }
  [[nodiscard]] std::string text() const { return narrow(units_.data()); }

 private:
  std::array<char16_t, units + 1> units_{};
};

Type integerType(SQLSMALLINT type, bool isUnsigned) {
  if (type == SQL_TINYINT || (type == SQL_SMALLINT && !isUnsigned)) {
    return Type::Int2;
  }
  return type == SQL_SMALLINT || (type == SQL_INTEGER && !isUnsigned) ? Type::Int4 : Type::Int8;
}

/// Whatever has no type of ours is read as its text.
Type plainType(SQLSMALLINT type) {
  switch (type) {
    case SQL_CHAR:
    case SQL_WCHAR:
      return Type::Char;
    case SQL_REAL:
    case SQL_FLOAT:
    case SQL_DOUBLE:
      return Type::Fltp;
    case SQL_BIT:
      return Type::Bool;
    case SQL_BINARY:
    case SQL_VARBINARY:
    case SQL_LONGVARBINARY:
      return Type::Raw;
    case SQL_TYPE_DATE:
      return Type::Dats;
    case SQL_TYPE_TIME:
      return Type::Tims;
    case SQL_TYPE_TIMESTAMP:
      return Type::DateTime;
    default:
      return Type::String;
  }
}

}  // namespace

Wide::Wide(std::string_view text) : units_(utf_to_utf<char16_t>(text.begin(), text.end())) {}

std::string narrow(std::u16string_view units) {
  return utf_to_utf<char>(units.begin(), units.end(), boost::locale::conv::stop);
}

Handle::Handle(SQLSMALLINT kind, const Handle* parent, const std::string& secret)
    : kind_(kind), secret_(parent == nullptr ? secret : parent->secret_) {
  if (!SQL_SUCCEEDED(SQLAllocHandle(kind, parent == nullptr ? nullptr : parent->get(), &handle_))) {
    throw Error(ErrorName::Failed, "ODBC: the driver manager gives no handle.");
  }
}

Handle::~Handle() {
  if (kind_ == SQL_HANDLE_DBC) {
    SQLEndTran(kind_, handle_, SQL_ROLLBACK);
    SQLDisconnect(handle_);
  }
  SQLFreeHandle(kind_, handle_);
}

bool Handle::check(SQLRETURN status) const {
  if (SQL_SUCCEEDED(status) || status == SQL_NO_DATA) {
    return status != SQL_NO_DATA;
  }
  auto [state, words] = diagnose();
  boost::replace_all(words, secret_, "***");
  throw Error(ErrorName::Failed, fmt::format("ODBC: {} (SQLSTATE {}).", trim(words), state));
}

std::pair<std::string, std::string> Handle::diagnose() const {
  Answer state;
  Answer words;
  SQLINTEGER code = 0;
  SQLSMALLINT size = 0;
  SQLGetDiagRecW(kind_, handle_, 1, state.data(), &code, words.data(), Answer::units, &size);
  return {state.text(), words.text()};
}

Statement::Statement(const Handle& connection, const std::stop_token& stop, TextForm form)
    : handle_(SQL_HANDLE_STMT, &connection),
      onStop_(stop, [this] { SQLCancel(handle_.get()); }),
      form_(form),
      buffer_(4 * kibibyte, 0) {}

void Statement::run(const std::string& sql, const tables::Parameters& parameters) {
  // Prepared, so that no driver splices the values into the statement.
  handle_.check(SQLPrepareW(handle_.get(), Wide(sql).data(), SQL_NTS));
  bound_.reserve(parameters.size());  // the driver keeps their addresses
  for (const auto& [value, type] : parameters) {
    Bound& bound = bound_.emplace_back(Bound{Wide(value.value_or(""))});
    const auto size = static_cast<SQLLEN>(bound.text.size() * sizeof(SQLWCHAR));
    bound.size = value ? size : SQL_NULL_DATA;
    handle_.check(SQLBindParameter(
        handle_.get(), static_cast<SQLUSMALLINT>(bound_.size()), SQL_PARAM_INPUT, SQL_C_WCHAR,
        isInteger(type) ? SQL_BIGINT : SQL_WVARCHAR, std::max<SQLULEN>(bound.text.size(), 1), 0,
        bound.text.data(), size, &bound.size));
  }
  handle_.check(SQLExecute(handle_.get()));
}

std::size_t Statement::columns() const {
  SQLSMALLINT count = 0;
  handle_.check(SQLNumResultCols(handle_.get(), &count));
  return static_cast<std::size_t>(count);
}

tables::Column Statement::describe(std::size_t column) const {
  const auto number = static_cast<SQLUSMALLINT>(column + 1);
  Answer name;
  Answer typeName;
  SQLSMALLINT size = 0;
  SQLSMALLINT type = 0;
  SQLULEN digits = 0;
  SQLSMALLINT scale = 0;
  SQLSMALLINT nullable = 0;
  SQLLEN isUnsigned = 0;
  handle_.check(SQLDescribeColW(handle_.get(), number, name.data(), Answer::units, &size, &type,
                                &digits, &scale, &nullable));
  handle_.check(SQLColAttributeW(handle_.get(), number, SQL_DESC_TYPE_NAME, typeName.data(),
                                 Answer::units, &size, nullptr));
  handle_.check(
      SQLColAttributeW(handle_.get(), number, SQL_DESC_UNSIGNED, nullptr, 0, nullptr, &isUnsigned));
  tables::Column result{{.name = name.text(), .type = plainType(type), .selectable = true},
                        typeName.text()};
  Field& field = result.field;
  if (type == SQL_DECIMAL || type == SQL_NUMERIC) {
    tables::makeDecimal(field, static_cast<long>(digits), scale);
  } else if (type == SQL_BIGINT && isUnsigned != 0) {
    tables::makeDecimal(field, std::numeric_limits<std::uint64_t>::digits10 + 1, 0);
  } else if (type == SQL_TINYINT || type == SQL_SMALLINT || type == SQL_INTEGER ||
             type == SQL_BIGINT) {
    field.type = integerType(type, isUnsigned != 0);
    result.pushdown = tables::Pushdown::Order;
  } else if (type == SQL_VARCHAR || type == SQL_WVARCHAR) {
    result.pushdown = tables::Pushdown::Equality;
  } else if (type == SQL_REAL) {
    field.length = std::numeric_limits<float>::max_digits10;
  } else if (field.type == Type::Tims) {
    field.decimals = 9;
  }
  // An all-zero date is a null, also in a column that allows none.
  field.required =
      nullable == SQL_NO_NULLS && field.type != Type::Dats && field.type != Type::DateTime;
  return result;
}

Cell Statement::bytes(std::size_t column, SQLSMALLINT form) {
  std::size_t terminator = form == SQL_C_CHAR ? 1 : 0;
  terminator = form == SQL_C_WCHAR ? sizeof(SQLWCHAR) : terminator;
  for (std::size_t filled = 0;;) {
    char* const start = reinterpret_cast<char*>(buffer_.data());
    const std::size_t room = buffer_.size() * sizeof(char16_t) - filled;
    SQLLEN left = 0;
    if (!handle_.check(SQLGetData(handle_.get(), static_cast<SQLUSMALLINT>(column + 1), form,
                                  start + filled, static_cast<SQLLEN>(room), &left))) {
      return std::string_view(start, filled);
    }
    if (left == SQL_NULL_DATA) {
      return std::nullopt;
    }
    if (left != SQL_NO_TOTAL && static_cast<std::size_t>(left) + terminator <= room) {
      return std::string_view(start, filled + static_cast<std::size_t>(left));
    }
    filled += room - terminator;
    buffer_.resize(buffer_.size() * 2 + static_cast<std::size_t>(std::max<SQLLEN>(left, 0)) / 2);
  }
}

Cell Statement::text(std::size_t column) {
  if (form_ == TextForm::Bytes) {
    return bytes(column, SQL_C_BINARY);
  }
  const Cell wide = bytes(column, SQL_C_WCHAR);
  if (!wide) {
    return std::nullopt;
  }
  text_ = narrow({buffer_.data(), wide->size() / sizeof(char16_t)});
  return text_;
}

}  // namespace deltagate::odbc
