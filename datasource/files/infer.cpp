#include "datasource/files/infer.hpp"

#include <fmt/core.h>

#include "datasource/files/column_profile.hpp"
#include "datasource/files/csv_file.hpp"
#include "datasource/files/csv_values.hpp"
#include "datasource/limits.hpp"
#include "datasource/text.hpp"

namespace deltagate {

class Inference::Column {
 public:
  std::string name;
  /// As the header has it.
  std::string heading;
  ColumnProfile profile;
  bool filled = false;
  /// The record modes that it has, if it is their column.
  std::string modes;
};

namespace {

constexpr std::string_view modeName = "RECORDMODE";

void refuseMissingHeader(const CsvLayout& layout) {
  Meanings meanings;
  std::size_t values = 0;
  std::size_t names = 0;
  for (const std::string& name : layout.names) {
    if (!name.empty()) {
      readLocalNumber(name, meanings);
      const bool number = !meanings.none();
      readLocalDate(name, {}, meanings);
      ++(number || !meanings.none() ? values : names);
    }
  }
  // A table may have a column for each year or day, but it starts with one that has a name.
  if (values != 0 && (names == 0 || (!layout.names[0].empty() && isDigit(layout.names[0][0])))) {
    refuseInput(layout.headerLine,
                "The first row holds values. Add a header that names the columns.");
  }
}

/// The convention that the values show, if any. Throws unless it settles those with two meanings.
std::optional<Convention> settle(const Evidence& evidence, bool firstIsUsual,
                                 std::string_view advice) {
  const auto [first, second] = evidence.only;
  if (first != second) {
    return first ? Convention::First : Convention::Second;
  }
  if (evidence.ambiguous && (first || !firstIsUsual)) {
    Problem problem = *evidence.ambiguous;
    problem.text += fmt::format(
        ", and {}. {}",
        first ? "other values are written in both ways" : "no other value shows which", advice);
    throw Error(ErrorName::InvalidRecords, "The values have two meanings.", {problem});
  }
  return std::nullopt;
}

void addEvidence(Evidence& all, Evidence one, const std::string& field) {
  if (one.ambiguous) {
    one.ambiguous->field = field;
  }
  all.add(one);
}

}  // namespace

Inference::Inference(FileSettings given) : given_(std::move(given)) { checkFileSettings(given_); }
Inference::~Inference() = default;

std::size_t Inference::columnFor(const std::string& name, std::size_t cell,
                                 const std::vector<std::size_t>& taken) {
  const std::string suggested = fieldNameFor(name, cell);
  std::string unique = suggested;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const bool sameHeading = !name.empty() && equalIgnoringCase(columns_[i].heading, name);
    const bool free = std::ranges::find(taken, i) == taken.end();
    // A name that lost letters says too little to stand for another heading.
    const bool sameName = columns_[i].name == suggested && countCharacters(name) == name.size();
    if (free && (sameHeading || sameName)) {
      return i;
    }
    if (sameHeading) {
      refuseInput(0, fmt::format("{} is in the header twice. Rename one of them.", quote(name)));
    }
  }
  for (int n = 2; std::ranges::find(columns_, unique, &Column::name) != columns_.end(); ++n) {
    unique = fmt::format("{}_{}", suggested.substr(0, limit::nameCharacters - 6), n);
  }
  const DateFormat dateFormat = parseDateFormat(given_.dateFormat).value_or(DateFormat());
  columns_.push_back({unique, name, ColumnProfile(dateFormat)});
  return columns_.size() - 1;
}

void Inference::read(ByteSource& csv) {
  CsvFile file(csv, {}, given_, [](std::string_view) { return false; });
  const CsvLayout& layout = file.layout();
  refuseMissingHeader(layout);
  semicolons_ = semicolons_ || layout.dialect.separator == ';';
  std::size_t width = layout.names.size();
  while (layout.names[width - 1].empty()) {
    --width;
  }
  if (width > Limits().fields) {
    refuseInput(layout.headerLine, fmt::format("The header has {} columns, and a DataSource has up "
                                               "to {} fields.",
                                               width, Limits().fields));
  }
  std::vector<std::size_t> columnOfCell;
  columnOfCell.reserve(width);
  for (std::size_t cell = 0; cell < width; ++cell) {
    columnOfCell.push_back(columnFor(layout.names[cell], cell, columnOfCell));
  }
  const auto visit = [&](const CsvRows::Row& row) {
    for (std::size_t cell = 0; cell < width; ++cell) {
      Column& column = columns_[columnOfCell[cell]];
      const std::string_view value = trim(row[cell]);
      column.profile.add(row[cell], row.line());
      column.filled = column.filled || !value.empty();
      if (value.size() == 1 && column.name == modeName &&
          column.modes.find(value) == std::string::npos) {
        column.modes += value;
      }
    }
  };
  file.readRows(width, visit, refuseInput, std::launch::async);
}

std::vector<Problem> Inference::surprises() const {
  std::vector<Problem> all;
  for (const Column& column : columns_) {
    if (std::optional<Problem> surprise = column.profile.surprise(column.name)) {
      all.push_back(std::move(*surprise));
    }
  }
  return all;
}

FileSettings Inference::settings() const {
  FileSettings file = given_;
  Evidence numbers;
  Evidence dates;
  for (const Column& column : columns_) {
    if (isNumber(column.profile.field(column.name, Convention::First).type)) {
      addEvidence(numbers, column.profile.numberEvidence(), column.name);
    }
    addEvidence(dates, column.profile.dateEvidence(), column.name);
  }
  if (given_.decimal.empty()) {
    const bool pointIsUsual =
        !semicolons_ &&
        (!numbers.ambiguous || numbers.ambiguous->value.find(',') == std::string::npos);
    const auto decimal =
        settle(numbers, pointIsUsual, "Give --decimal . or --decimal , for `decimal`.");
    if (decimal == Convention::Second || (decimal && !pointIsUsual)) {
      file.decimal = decimal == Convention::First ? "." : ",";
    }
  }
  if (!parseDateFormat(given_.dateFormat).value_or(DateFormat()).order) {
    if (const auto order = settle(
            dates, false, "Give --date-format DD/MM/YYYY or MM/DD/YYYY for `date_format`.")) {
      file.dateFormat = order == Convention::First ? "DD/MM/YYYY" : "MM/DD/YYYY";
    }
  }
  return file;
}

DataSource Inference::result() const {
  DataSource source{.file = settings()};
  const Convention decimal = source.file.decimal == "," ? Convention::Second : Convention::First;
  for (const Column& column : columns_) {
    if (column.name == modeName) {
      const std::string modes = upperCase(column.modes);
      source.deletions = modes.find('D') != std::string::npos;
      if (modes.find_first_of("NAXR") != std::string::npos) {
        source.updateMode = UpdateMode::Additive;
      }
    } else if (column.heading != seqName && (column.filled || !column.heading.empty())) {
      Field& field = source.fields.emplace_back(column.profile.field(column.name, decimal));
      // By this, `push` knows the column.
      field.description = equalIgnoringCase(column.heading, field.name) ? "" : column.heading;
    }
  }
  return source;
}

}  // namespace deltagate
