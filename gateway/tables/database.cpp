#include "gateway/tables/database.hpp"

#include <fmt/format.h>

#include "datasource/error.hpp"
#include "datasource/filter.hpp"
#include "datasource/text.hpp"
#include "gateway/store/postgres.hpp"
#include "gateway/tables/engines.hpp"

namespace deltagate::tables {
namespace {

/// Engines bound the parameters of a statement, SQL Server at 2,100.
constexpr std::size_t mostParameters = 1000;

/// Has the last word on which rows pass, and drops the columns that only the filter needs.
class FilteredRows final : public Rows {
 public:
  FilteredRows(std::unique_ptr<Rows> rows, const Schema& schema, std::size_t kept,
               std::span<const std::string> where)
      : rows_(std::move(rows)), filter_(schema, where), fields_(schema.size()), kept_(kept) {}

  bool read(Batch& batch) override {
    batch.clear();
    if (!rows_->read(unfiltered_)) {
      return false;
    }
    for (BatchReader in(unfiltered_, fields_); in.next();) {
      if (filter_.matches(in.record())) {
        batch.add({.cells = in.record().cells.first(kept_)});
      }
    }
    return true;
  }

 private:
  std::unique_ptr<Rows> rows_;
  Filter filter_;
  std::size_t fields_;
  std::size_t kept_;
  Batch unfiltered_;
};

bool canPushDown(const Column& column, const Condition& condition) {
  if (condition.comparison == Comparison::Like || column.pushdown == Pushdown::None ||
      std::ranges::any_of(condition.values, [](const std::string& value) {
        return value.find('\0') != std::string::npos;
      })) {
    return false;
  }
  if (condition.comparison == Comparison::IsNull) {
    return condition.inverted;  // an empty text can be a null to us
  }
  const bool equality =
      condition.comparison == Comparison::Equal || condition.comparison == Comparison::In;
  return column.pushdown == Pushdown::Order || (equality && !condition.inverted);
}

std::string toSql(const Database& database, const Column& column, const Condition& condition,
                  Parameters& parameters) {
  std::vector<std::string> places;
  for (const std::string& value : condition.values) {
    places.push_back(database.placeholder(parameters.size(), column.field.type));
    parameters.push_back({value, column.field.type});
  }
  // In the order of `Comparison`.
  static constexpr std::array<std::string_view, 5> signs{"=", "<", "<=", ">", ">="};
  std::string test = "IS NULL";
  if (condition.comparison == Comparison::Between) {
    test = fmt::format("BETWEEN {}", fmt::join(places, " AND "));
  } else if (condition.comparison == Comparison::In) {
    test = fmt::format("IN ({})", fmt::join(places, ", "));
  } else if (condition.comparison != Comparison::IsNull) {
    test = fmt::format("{} {}", signs.at(static_cast<std::size_t>(condition.comparison)),
                       places.front());
  }
  return fmt::format("{}({} {})", condition.inverted ? "NOT " : "",
                     database.quote(column.field.name), test);
}

}  // namespace

Engine engineOf(std::string_view url) {
  if (postgres::isUrl(url)) {
    return Engine::Postgres;
  }
  return url.starts_with("odbc:") ? Engine::Odbc : Engine::Sqlite;
}

Schema Table::schema() const {
  Schema fields;
  for (const Column& column : columns) {
    fields.push_back(column.field);
  }
  return fields;
}

std::string Database::qualify(const TableName& name) const {
  return name.schema.empty() ? quote(name.name) : quote(name.schema) + '.' + quote(name.name);
}

Table Database::describe(const std::string& name) {
  const std::string folded = engine() == Engine::Postgres ? lowerCase(name) : upperCase(name);
  for (const std::string& spelt : {name, folded}) {
    std::optional<Table> table = find({.name = spelt});
    if (const std::size_t dot = spelt.find('.'); !table && dot != std::string::npos && dot != 0) {
      table = find({spelt.substr(0, dot), spelt.substr(dot + 1)});
    }
    if (table) {
      return *table;
    }
  }
  throw Error(ErrorName::NotFound,
              fmt::format("The database has no table or view {}.", deltagate::quote(name)));
}

std::unique_ptr<Rows> Database::select(const Table& table, std::span<const std::size_t> columns,
                                       std::span<const std::string> where) {
  const Filter filter(table.schema(), where);
  std::vector<std::size_t> fetched(columns.begin(), columns.end());
  std::vector<std::string> tests{"1 = 1"};
  Parameters parameters;
  for (const Condition& condition : filter.conditions()) {
    const Column& column = table.columns[condition.field];
    if (std::ranges::find(fetched, condition.field) == fetched.end()) {
      fetched.push_back(condition.field);
    }
    if (canPushDown(column, condition) &&
        parameters.size() + condition.values.size() <= mostParameters) {
      tests.push_back(toSql(*this, column, condition, parameters));
    }
  }
  Schema schema;
  std::vector<std::string> expressions;
  for (const std::size_t i : fetched) {
    schema.push_back(table.columns[i].field);
    expressions.push_back(expression(table.columns[i]));
  }
  std::unique_ptr<Rows> rows =
      scan(table,
           fmt::format("SELECT {} FROM {} WHERE {}", fmt::join(expressions, ", "),
                       qualify(table.name), fmt::join(tests, " AND ")),
           schema, parameters);
  if (filter.conditions().empty()) {
    return rows;
  }
  return std::make_unique<FilteredRows>(std::move(rows), schema, columns.size(), where);
}

std::unique_ptr<Database> openDatabase(const Address& address, Access access,
                                       const std::stop_token& stop) {
  if (engineOf(address.url) == Engine::Odbc) {
    return openOdbc(address, stop);
  }
  return openWritable(address, access, stop);
}

void refuseCell(const Field& field, std::string_view text, std::string_view why) {
  // What follows the first sentence is advice for a DataSource's sender.
  throw Error(ErrorName::InvalidRecords,
              fmt::format("In the column {}, {} {}. Mend the value, leave the column out, or read "
                          "a view that casts it to text.",
                          quote(field.name), quote(text),
                          why.substr(0, std::min(why.find(". "), why.size() - 1))));
}

void makeDecimal(Field& field, long digits, long scale) {
  constexpr long mostDigits = 1000;
  field.type = Type::Dec;
  if (digits > 0 && digits <= mostDigits && scale >= 0 && scale <= digits) {
    field.length = static_cast<std::uint32_t>(digits);
    field.decimals = static_cast<std::uint32_t>(scale);
  }
}

}  // namespace deltagate::tables
