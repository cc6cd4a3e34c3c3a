#include <fmt/format.h>

#include "datasource/text.hpp"
#include "gateway/extract/connection.hpp"
#include "gateway/extract/row_changes.hpp"
#include "gateway/extract/table_ledger.hpp"

namespace deltagate::extract {
namespace {

using tables::Fit;

[[noreturn]] void conflict(const std::string& why) { throw Error(ErrorName::Conflict, why); }

bool isSameDatabase(const std::string& a, const std::string& b) {
  std::error_code notFiles;
  return a == b || std::filesystem::equivalent(a, b, notFiles);
}

class TableDestination final : public Destination {
 public:
  explicit TableDestination(const DestinationSettings& settings)
      : store_(settings.queues.store),
        extraction_(settings.extraction),
        shape_(settings.shape),
        spelt_(extraction_.destination.requiredText("table")),
        adopt_(extraction_.destination.flag("adopt").value_or(false)),
        layout_(readTableLayout(extraction_, shape_)),
        selection_(fmt::format("{}/{}", extraction_.selection, fmt::underlying(layout_.update))) {
    if (layout_.update == Update::Replace && extraction_.maxRecords != 0) {
      extraction_.source.refuse("max_records",
                                "`max_records` would replace the table with an arbitrary part of "
                                "the source. Choose rows with `where`.");
    }
  }

  void inspect() override {
    const Connection connection = databaseOf(store_, extraction_.destination, extraction_.folder);
    const std::filesystem::path file = connection.url;
    if (tables::engineOf(connection.url) == tables::Engine::Sqlite && !exists(file) &&
        is_directory(file.parent_path())) {
      return;
    }
    connect(connection, tables::Access::Write, {});
    reloading_ = true;
    if (look(); table_ && !(entry_ && entry_->created)) {
      requireFit();
    }
  }

  Position open(Run& run, const Bookmark& bookmark, std::uint64_t confirmedSeq) override {
    run_ = &run;
    reloading_ = bookmark.reloading;
    connect(databaseOf(store_, extraction_.destination, extraction_.folder), tables::Access::Create,
            run.stopToken());
    database_->claim(extraction_.name + ' ' + database_->qualify(name_), run.turn());
    look();
    ledger_->create();
    // The lock waits for a commit that an earlier attempt may still have under way.
    beginLocked();
    look();
    database_->commit();
    const bool untouched = entry_ && entry_->created && entry_->position.stamp == 0;
    startsAfresh_ = !shape_.isDelta() || reloading_ || untouched;
    if (!entry_ || startsAfresh_) {
      return {reloading_ ? confirmedSeq : bookmark.startSeq};
    }
    requireSameLoad();
    return entry_->position;
  }

  void begin(const Cut& /*cut*/) override {
    beginLocked();
    records_ = 0;
    if (const auto now = ledger_->read(); entry_ && (!now || now->position != entry_->position)) {
      conflict(fmt::format("Another job has written {} meanwhile. Run again.", quote(spelt_)));
    }
    if (!changes_) {
      prepareTable();
      changes_.emplace(layout_, *database_, *table_);
    }
  }

  void add(const Record& record) override {
    changes_->add(record);
    ++records_;
  }

  /// The record may have moved its row out of the filter.
  void passOver(const Record& record) override {
    if (layout_.update == Update::Overwrite && record.mode != Mode::Before &&
        record.mode != Mode::Additive) {
      changes_->add({record.seq, Mode::Deletion, record.cells});
    }
  }

  void commit(const Position& end) override {
    changes_->flush();
    entry_ = {extraction_.name, created_, selection_, layout_.columns, end};
    ledger_->write(*entry_);
    run_->verifyLease();
    database_->commit();
    run_->count({.records = records_});
  }

 private:
  void connect(const Connection& connection, tables::Access access, const std::stop_token& stop) {
    database_ = tables::openWritable(connection.address(), access, stop);
    name_ = database_->locate(spelt_);
    ledger_.emplace(*database_, name_);
    if (!isSameDatabase(connection.url, shape_.originUrl)) {
      return;
    }
    if (const auto table = database_->find(name_);
        table && database_->qualify(table->name) == shape_.originName) {
      extraction_.destination.refuse("table", "the source and the destination are the same table.");
    }
    if (database_->engine() == tables::Engine::Sqlite) {
      database_->execute("PRAGMA cache_spill = OFF");  // a spill would wait for our own reader
    }
  }

  void beginLocked() {
    database_->begin(tables::Database::Isolation::Write);
    database_->lock(name_.name);
  }

  /// Reads the table and its entry, and refuses a table that is not ours to write.
  void look() {
    table_ = database_->find(name_);
    entry_ = table_ ? ledger_->read() : std::nullopt;
    if (table_ && table_->view) {
      conflict(fmt::format("{} is a view. Write into a table.", quote(spelt_)));
    }
    if (table_ && !entry_ && !adopt_) {
      conflict(
          fmt::format("The table {} exists, and {} did not create it. Choose another name, or "
                      "hand it over with `adopt = true`.",
                      quote(spelt_), extraction_.name));
    }
    if (entry_ && !equalIgnoringCase(entry_->extraction, extraction_.name) &&
        !(adopt_ && reloading_)) {
      conflict(
          fmt::format("The table {} belongs to the extraction {}. Choose another name, or take "
                      "it over with `adopt = true` and `run --reload`.",
                      quote(spelt_), excerpt(entry_->extraction)));
    }
  }

  void requireSameLoad() const {
    std::optional<std::string> change =
        findBreakingChange({.fields = entry_->columns}, {.fields = layout_.columns});
    if (entry_->selection != selection_) {
      change = "it was filled under another definition";
    }
    if (change) {
      conflict(
          fmt::format("The table {} cannot be carried on, since {}. Start over with "
                      "`deltagate run {} --reload`.",
                      quote(spelt_), *change, extraction_.name));
    }
  }

  void prepareTable() {
    created_ = !table_ || (entry_ && entry_->created);
    if (table_ && startsAfresh_ && created_ && entry_->columns != layout_.columns) {
      database_->execute("DROP TABLE " + database_->qualify(name_));
      table_.reset();
    }
    if (!table_) {
      database_->create(name_, layout_.columns);
      run_->log(fmt::format("Creating the table {}.", quote(spelt_)));
    } else if (startsAfresh_) {
      database_->execute("DELETE FROM " + database_->qualify(name_));
    } else if (created_) {
      widenTable();
    }
    table_ = database_->find(name_).value();
    requireFit();
  }

  /// Follows the source as far as it has grown since the last commit.
  void widenTable() {
    const Schema stored = table_->schema();
    for (const Field& field : layout_.columns) {
      const std::optional<std::size_t> column = findField(stored, field.name);
      if (!column && !findField(entry_->columns, field.name)) {
        database_->addColumn(name_, field);
        run_->log(fmt::format("Adding the column {}.", quote(field.name)));
      } else if (column && isNumber(field.type) &&
                 tables::fit(stored[*column], field) == Fit::Sometimes &&
                 isWidening(stored[*column], field) && database_->widen(name_, field)) {
        run_->log(fmt::format("Widening the column {}.", quote(field.name)));
      }
    }
  }

  /// Also gives the layout the table's own spelling of its columns.
  void requireFit() {
    const Schema stored = table_->schema();
    for (Field& field : layout_.columns) {
      const std::optional<std::size_t> column = findField(stored, field.name);
      if (!column || tables::fit(stored[*column], field) == Fit::Never) {
        conflict(fmt::format("The table {} needs a column {} of a type like {}.", quote(spelt_),
                             quote(field.name), database_->typeFor(field)));
      }
      field.name = stored[*column].name;
    }
    const std::vector<std::string> key = fieldNames(tables::keyOf(layout_.columns));
    if ((layout_.update == Update::Overwrite || layout_.update == Update::Sum) &&
        !database_->isUnique(name_, key)) {
      conflict(fmt::format("The table {} needs a primary key or a unique index on ({}).",
                           quote(spelt_), fmt::join(key, ", ")));
    }
  }

  Store& store_;
  const Extraction& extraction_;
  const Shape& shape_;
  std::string spelt_;
  bool adopt_;
  TableLayout layout_;
  std::string selection_;

  Run* run_ = nullptr;
  std::unique_ptr<tables::WritableDatabase> database_;
  tables::TableName name_;
  std::optional<TableLedger> ledger_;
  std::optional<tables::Table> table_;
  std::optional<LedgerEntry> entry_;
  bool reloading_ = false;
  bool startsAfresh_ = false;
  bool created_ = false;
  std::optional<RowChanges> changes_;
  std::uint64_t records_ = 0;
};

}  // namespace

DestinationKind tableDestination() {
  return {"table",
          {"database", "connection", "table", "update", "key", "sum"},
          {"adopt"},
          [](const auto& settings) { return std::make_unique<TableDestination>(settings); }};
}

}  // namespace deltagate::extract
