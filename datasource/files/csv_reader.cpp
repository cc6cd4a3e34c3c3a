#include "datasource/files/csv_reader.hpp"

#include <fmt/core.h>

#include <unordered_map>

#include "datasource/files/csv_file.hpp"
#include "datasource/files/csv_values.hpp"
#include "datasource/text.hpp"

namespace deltagate {
namespace {

using Slot = Checker::Slot;

/// Finds a column's field by its name, else by its description, else by the name that the
/// column's suggests.
class ColumnNames {
 public:
  explicit ColumnNames(Checker& checker) : checker_(checker) {
    const Schema& fields = checker.source().fields;
    for (Slot slot = 0; slot < fields.size(); ++slot) {
      if (!fields[slot].description.empty()) {
        const auto [entry, added] = described_.emplace(upperCase(fields[slot].description), slot);
        entry->second = added ? entry->second : std::nullopt;
      }
    }
  }

  [[nodiscard]] std::optional<Slot> find(std::string_view name, std::size_t column) const {
    if (const std::optional<Slot> slot = checker_.find(name)) {
      return slot;
    }
    const auto described = described_.find(upperCase(name));
    return described == described_.end() ? checker_.find(fieldNameFor(name, column))
                                         : described->second;
  }

 private:
  Checker& checker_;
  /// Nothing for a description that two fields have.
  std::unordered_map<std::string, std::optional<Slot>> described_;
};

struct Column {
  std::size_t cell = 0;
  Slot slot = 0;
  Type type = Type::String;
  bool bareIsNull = false;
};

class CsvReader {
 public:
  CsvReader(ByteSource& bytes, Checker& checker, const FileSettings& given)
      : checker_(checker),
        names_(checker),
        file_(bytes, checker.source().file, given,
              [this](std::string_view name) { return !name.empty() && names_.find(name, 0); }),
        values_(checker, file_.settings(), file_.layout().dialect.separator) {}

  void read(std::launch parsing) {
    if (!readHeader()) {
      return;
    }
    // In the order of the definition, the checker has nothing to sort.
    std::ranges::sort(columns_, {}, &Column::slot);
    file_.readRows(
        width_, [this](const CsvRows::Row& row) { readRow(row); },
        [this](std::uint64_t line, std::string why) {
          checker_.refuse({}, {}, line, std::move(why));
        },
        parsing);
  }

 private:
  /// False if it has a problem, which every record would then repeat.
  bool readHeader() {
    const CsvLayout& layout = file_.layout();
    const Schema& fields = checker_.source().fields;
    std::vector<bool> found(fields.size() + 1);
    bool sound = true;
    for (std::size_t cell = 0; cell < layout.names.size(); ++cell) {
      const std::string& name = layout.names[cell];
      const std::optional<Slot> slot = name == seqName ? std::nullopt : names_.find(name, cell);
      width_ = slot || !name.empty() ? cell + 1 : width_;
      if (slot && found[*slot]) {
        checker_.refuse(name, {}, layout.headerLine, "is in the header twice.");
        sound = false;
      } else if (slot) {
        found[*slot] = true;
        addColumn(cell, *slot);
      } else if (name.empty()) {
        unnamed_.push_back(cell);
      } else if (name != seqName) {
        checker_.refuseUnknownField(name, layout.headerLine);
        sound = false;
      }
    }
    std::erase_if(unnamed_, [this](std::size_t cell) { return cell >= width_; });
    for (Slot slot = 0; slot < fields.size(); ++slot) {
      if (!found[slot] && isNeeded(fields[slot]) && !columns_.empty()) {
        checker_.refuse(fields[slot].name, {}, layout.headerLine,
                        "has no column in the header, and every record needs it.");
        sound = false;
      }
    }
    if (columns_.empty()) {
      refuseInput(
          layout.headerLine,
          fmt::format("No header names a field of {}, such as {}; the first column here is "
                      "{}. Add a header, or name an unusual separator with --separator.",
                      checker_.source().name, fields.front().name, quote(layout.names.front())));
    }
    return sound;
  }

  [[nodiscard]] bool isNeeded(const Field& field) const {
    return field.key || (field.required && !checker_.source().deletions);
  }

  void addColumn(std::size_t cell, Slot slot) {
    if (slot == checker_.modeSlot()) {
      columns_.push_back({cell, slot});
      return;
    }
    const Field& field = checker_.source().fields[slot];
    columns_.push_back({cell, slot, field.type, file_.wasPulled() && !field.key});
  }

  void readRow(const CsvRows::Row& row) {
    checker_.beginRecord(row.line());
    for (const Column& column : columns_) {
      if (column.bareIsNull && row.isBare(column.cell)) {
        checker_.null(column.slot, row.line());
      } else if (isText(column.type)) {
        checker_.value(column.slot, row[column.cell], row.line());
      } else {
        values_.read(column.slot, column.type, row[column.cell], row.line());
      }
    }
    for (const std::size_t cell : unnamed_) {
      if (!trim(row[cell]).empty()) {
        checker_.refuse({}, row[cell], row.line(), describeUnnamed(row, cell));
      }
    }
    checker_.endRecord();
  }

  Checker& checker_;
  ColumnNames names_;
  CsvFile file_;
  CsvValues values_;
  std::vector<Column> columns_;
  std::vector<std::size_t> unnamed_;
  std::size_t width_ = 0;
};

}  // namespace

void readCsv(ByteSource& bytes, Checker& checker, const FileSettings& given, std::launch parsing) {
  CsvReader(bytes, checker, given).read(parsing);
}

}  // namespace deltagate
