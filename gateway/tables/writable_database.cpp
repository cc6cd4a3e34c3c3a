#include "gateway/tables/writable_database.hpp"

#include <fmt/format.h>

#include "datasource/datasource.hpp"
#include "datasource/error.hpp"
#include "datasource/text.hpp"
#include "gateway/tables/engines.hpp"

namespace deltagate::tables {
namespace {

bool hasSeconds(Type type) {
  return type == Type::Tims || type == Type::DateTime || type == Type::UtcLong;
}

Fit fitOfNumber(const Field& column, const Field& field) {
  if (column.type == Type::Fltp || field.type == Type::Fltp) {
    return column.type == field.type && column.length == 0 ? Fit::Always : Fit::Never;
  }
  const bool unbounded = isDecimal(column.type) && column.length == 0;
  return unbounded || isWidening(field, column) ? Fit::Always : Fit::Sometimes;
}

}  // namespace

std::unique_ptr<WritableDatabase> openWritable(const Address& address, Access access,
                                               const std::stop_token& stop) {
  switch (engineOf(address.url)) {
    case Engine::Sqlite:
      return openSqlite(address, access, stop);
    case Engine::Postgres:
      return openPostgres(address, access, stop);
    case Engine::Odbc:
      break;
  }
  throw Error(ErrorName::InvalidDefinition,
              "ODBC databases are only read. A table is written in SQLite or PostgreSQL.");
}

void WritableDatabase::create(const TableName& name, const Schema& schema) {
  std::vector<std::string> parts;
  for (const Field& field : schema) {
    parts.push_back(fmt::format("{} {}", quote(field.name), typeFor(field)));
  }
  if (const Schema key = keyOf(schema); !key.empty()) {
    // PostgreSQL's primary key allows no null, which an empty number or an all-zero date is.
    const bool primary = engine() == Engine::Sqlite || std::ranges::all_of(key, &Field::required);
    parts.push_back(
        fmt::format("{} ({})", primary ? "PRIMARY KEY" : "UNIQUE", listNames(*this, key)));
  }
  execute(fmt::format("CREATE TABLE {} ({})", qualify(name), fmt::join(parts, ", ")));
}

void WritableDatabase::addColumn(const TableName& name, const Field& field) {
  execute(fmt::format("ALTER TABLE {} ADD COLUMN {} {}", qualify(name), quote(field.name),
                      typeFor(field)));
}

Fit fit(const Field& column, const Field& field) {
  if (isNumber(field.type) && isNumber(column.type)) {
    return fitOfNumber(column, field);
  }
  if (isText(column.type)) {
    if (field.type == Type::Raw) {
      return Fit::Never;
    }
    return column.type == Type::String && column.length == 0 ? Fit::Always : Fit::Sometimes;
  }
  if (column.type != field.type) {
    return Fit::Never;
  }
  return hasSeconds(field.type) ? Fit::Sometimes : Fit::Always;
}

void checkFit(const Column& column, std::string_view value) {
  const Field& field = column.field;
  bool fits = false;
  if (hasSeconds(field.type)) {
    const std::string_view fraction = value.substr(std::min(value.find('.'), value.size()));
    fits = std::ranges::count_if(fraction, isDigit) <= field.decimals;
  } else if (isText(field.type)) {
    fits = countCharacters(value) <= field.length &&
           (field.type == Type::String || !value.ends_with(' '));
  } else {
    std::string out(roomFor(field, value), '\0');
    std::string why;
    fits = readValue(field, value, out.data(), why).outcome == Reading::Outcome::Value;
  }
  if (!fits) {
    throw Error(ErrorName::InvalidRecords,
                fmt::format("The column {} is of type {}, which would change the value {}. Give it "
                            "a wider type, or the type text, and run again.",
                            quote(field.name), excerpt(column.nativeType), quote(value)));
  }
}

Schema keyOf(const Schema& schema) {
  Schema key;
  std::ranges::copy_if(schema, std::back_inserter(key), &Field::key);
  return key;
}

std::string listNames(const Database& database, const Schema& schema) {
  std::string names;
  for (const Field& field : schema) {
    names.append(names.empty() ? "" : ", ").append(database.quote(field.name));
  }
  return names;
}

std::string onConflict(const Database& database, const Schema& schema) {
  std::vector<std::string> changes;
  for (const Field& field : schema) {
    if (!field.key) {
      changes.push_back(fmt::format("{0} = excluded.{0}", database.quote(field.name)));
    }
  }
  return fmt::format(" ON CONFLICT ({}) DO {}{}", listNames(database, keyOf(schema)),
                     changes.empty() ? "NOTHING" : "UPDATE SET ", fmt::join(changes, ", "));
}

}  // namespace deltagate::tables
