#include "gateway/extract/row_changes.hpp"

#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>

#include "datasource/error.hpp"
#include "datasource/limits.hpp"
#include "gateway/extract/sum.hpp"

namespace deltagate::extract {
namespace {

constexpr std::size_t gatheredBytes = 8 * mebibyte;
constexpr std::size_t gatheredCells = 1'000'000;

/// 1.50 and 1.5 are the same key.
Cell comparable(const Field& field, Cell cell) {
  if (cell && isDecimal(field.type) && field.length == 0 &&
      cell->find('.') != std::string_view::npos) {
    cell = cell->substr(0, cell->find_last_not_of('0') + 1);
    cell->remove_suffix(cell->ends_with('.') ? 1 : 0);
  }
  return cell;
}

}  // namespace

/// What one gathering of records makes of the rows with their keys.
class RowChanges::Merge {
 public:
  explicit Merge(const RowChanges& changes)
      : changes_(changes),
        columns_(changes.layout_.columns),
        summing_(changes.layout_.update == Update::Sum) {
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (columns_[i].key) {
        key_.push_back(i);
      } else if (columns_[i].keyFigure) {
        figures_.push_back(i);
      }
    }
  }

  void write(const Batch& records, tables::Writer& writer) {
    if (const Batch wanted = assignRows(records); wanted.records() != 0) {
      writer.find(wanted, found_);
      takeFoundRows();
    }
    auto row = rowOfRecord_.begin();
    for (BatchReader in(records, columns_.size()); in.next(); ++row) {
      apply(in.record(), *row);
    }
    store(writer);
  }

 private:
  struct Row {
    bool present = false;
    bool mayBeStored = true;
    /// Where its sums stand in `sums_`, once it has any.
    std::optional<std::size_t> sums;
  };

  [[nodiscard]] bool addsUp(Mode mode) const { return summing_ || mode == Mode::Additive; }

  std::span<Cell> cellsOf(std::size_t row) {
    return std::span(cells_).subspan(row * columns_.size(), columns_.size());
  }

  void addKey(std::span<const Cell> cells, Batch& keys) const {
    keys.beginRecord();
    for (const std::size_t i : key_) {
      keys.addCell(comparable(columns_[i], cells[i]));
    }
  }

  /// Returns the keys of the rows whose stored values matter.
  Batch assignRows(const Batch& records) {
    std::vector<std::size_t> ends;
    for (BatchReader in(records, columns_.size()); in.next();) {
      addKey(in.record().cells, keys_);
      ends.push_back(keys_.bytes().size());
    }
    rowOfKey_.reserve(ends.size());
    cells_.reserve(ends.size() * columns_.size());
    Batch wanted;
    std::size_t start = 0;
    for (BatchReader in(records, columns_.size()); in.next();) {
      const std::size_t end = ends[rowOfRecord_.size()];
      const auto [entry, isNew] =
          rowOfKey_.try_emplace(keys_.bytes().substr(start, end - start), rows_.size());
      start = end;
      rowOfRecord_.push_back(entry->second);
      if (isNew) {
        rows_.push_back({.mayBeStored = !addsUp(in.record().mode)});
        cells_.insert(cells_.end(), in.record().cells.begin(), in.record().cells.end());
      }
      if (isNew && addsUp(in.record().mode)) {
        addKey(in.record().cells, wanted);
      }
    }
    return wanted;
  }

  void takeFoundRows() {
    Batch key;
    for (BatchReader in(found_, columns_.size()); in.next(); key.clear()) {
      addKey(in.record().cells, key);
      const auto entry = rowOfKey_.find(key.bytes());
      if (entry == rowOfKey_.end()) {
        throw Error(ErrorName::Conflict,
                    "The table takes different keys for the same one. Give its key columns the "
                    "source's types, and a collation that tells upper from lower case.");
      }
      rows_[entry->second] = {.present = true};
      std::ranges::copy(in.record().cells, cellsOf(entry->second).begin());
    }
  }

  void apply(const Record& record, std::size_t index) {
    Row& row = rows_[index];
    const std::span<Cell> cells = cellsOf(index);
    if (!addsUp(record.mode) || !row.present) {
      row.present = summing_ || (record.mode != Mode::Reverse && record.mode != Mode::Deletion);
      std::ranges::copy(record.cells, cells.begin());
      return;
    }
    addFigures(record, row, cells);
    if (summing_ && !isNegated(record.mode)) {
      for (std::size_t i = 0; i < cells.size(); ++i) {
        cells[i] = columns_[i].keyFigure ? cells[i] : record.cells[i];
      }
    }
    row.present = !summing_ || !std::ranges::all_of(figures_, [&](std::size_t i) {
      return isZero(cells[i].value_or("0"));
    });
  }

  void addFigures(const Record& record, Row& row, std::span<Cell> cells) {
    if (!row.sums) {
      row.sums = sums_.size();
      sums_.resize(sums_.size() + figures_.size());
    }
    for (std::size_t at = *row.sums; const std::size_t i : figures_) {
      std::string& sum = sums_[at++];
      if (record.cells[i] && cells[i]) {
        addUp(columns_[i], *cells[i], *record.cells[i], sum);
        cells[i] = sum;
      } else if (record.cells[i]) {
        cells[i] = record.cells[i];
      }
    }
  }

  void store(tables::Writer& writer) {
    Batch erased;
    Batch inserted;
    Batch upserted;
    for (std::size_t index = 0; index < rows_.size(); ++index) {
      const Row& row = rows_[index];
      const std::span<const Cell> cells = cellsOf(index);
      // No index takes one null for another, so such a row is erased and inserted.
      const bool plainKey =
          std::ranges::all_of(key_, [&](std::size_t i) { return bool(cells[i]); });
      if (row.mayBeStored && !(row.present && plainKey)) {
        addKey(cells, erased);
      }
      if (row.present) {
        changes_.checkFit(cells);
        (row.mayBeStored && plainKey ? upserted : inserted).add({.cells = cells});
      }
    }
    if (erased.records() != 0) {
      writer.erase(erased);
    }
    if (upserted.records() != 0) {
      writer.upsert(upserted);
    }
    if (inserted.records() != 0) {
      writer.insert(inserted);
    }
  }

  const RowChanges& changes_;
  const Schema& columns_;
  bool summing_;
  std::vector<std::size_t> key_;
  std::vector<std::size_t> figures_;

  Batch keys_;
  Batch found_;
  boost::unordered_flat_map<std::string_view, std::size_t> rowOfKey_;
  std::vector<std::size_t> rowOfRecord_;
  std::vector<Row> rows_;
  /// Row after row. They point into the records, `found_` and `sums_`.
  std::vector<Cell> cells_;
  std::deque<std::string> sums_;
};

RowChanges::RowChanges(const TableLayout& layout, tables::WritableDatabase& database,
                       const tables::Table& table)
    : layout_(layout), writer_(database.writer(table, layout.columns)) {
  const Schema stored = table.schema();
  for (std::size_t i = 0; i < layout.columns.size(); ++i) {
    const tables::Column& column = table.columns[findField(stored, layout.columns[i].name).value()];
    if (tables::fit(column.field, layout.columns[i]) != tables::Fit::Always) {
      narrow_.emplace_back(i, column);
    }
  }
}

void RowChanges::add(const Record& record) {
  const Update update = layout_.update;
  if (update == Update::Overwrite && record.mode == Mode::Before) {
    return;
  }
  gathered_.beginRecord(record.mode);
  if (update == Update::Append) {
    gathered_.addCell(std::to_string(record.seq));
    gathered_.addCell(spelling(record.mode));
  }
  for (std::size_t i = 0; i < layout_.origins.size(); ++i) {
    const Cell& cell = record.cells[layout_.origins[i]];
    if (!cell && update == Update::Sum && layout_.columns[i].keyFigure) {
      gathered_.addValue(layout_.columns[i], "0", why_);
    } else {
      gathered_.addCell(cell);
    }
  }
  if (update == Update::Sum) {
    gathered_.addCell(isNegated(record.mode) ? "-1" : "1");
  }
  if (gathered_.bytes().size() >= gatheredBytes ||
      gathered_.records() * layout_.columns.size() >= gatheredCells) {
    flush();
  }
}

void RowChanges::flush() {
  if (gathered_.records() == 0) {
    return;
  }
  if (layout_.update == Update::Overwrite || layout_.update == Update::Sum) {
    Merge(*this).write(gathered_, *writer_);
  } else {
    for (BatchReader in(gathered_, layout_.columns.size()); !narrow_.empty() && in.next();) {
      checkFit(in.record().cells);
    }
    writer_->insert(gathered_);
  }
  gathered_.clear();
}

void RowChanges::checkFit(std::span<const Cell> row) const {
  for (const auto& [i, column] : narrow_) {
    if (row[i]) {
      tables::checkFit(column, *row[i]);
    }
  }
}

}  // namespace deltagate::extract
