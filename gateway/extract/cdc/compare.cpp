#include "gateway/extract/cdc/compare.hpp"

#include <fmt/core.h>

#include "datasource/text.hpp"
#include "gateway/extract/cdc/round.hpp"
#include "gateway/extract/cdc/sorter.hpp"
#include "gateway/queue/block.hpp"

namespace deltagate::extract::cdc {
namespace {

constexpr std::size_t pageBytes = 128 * kibibyte;
constexpr std::size_t pagesAtOnce = 16;
/// A page is named after the highest key that it may hold, in hex. This name follows all of those.
constexpr std::string_view lastPage = "z";

/// Walks through the baseline and the table's sorted rows side by side, and rewrites the pages that
/// differ.
class Comparison {
 public:
  /// With no `time`, only the baseline is made.
  Comparison(const Context& context, const Watch& watch, Sorter& rows, Round& round,
             std::optional<std::string> time)
      : context_(context),
        fields_(watch.delivered),
        keyOf_(watch),
        rows_(rows.read()),
        round_(round),
        time_(std::move(time)) {}

  void run() {
    const std::string prefix = context_.extraction.key(Round::baselineEntries);
    std::string past;
    for (std::vector<Entry> pages;; past = pages.back().key) {
      context_.store.read(
          [&](Snapshot& snapshot) { pages = snapshot.list(prefix, pagesAtOnce, past); });
      if (pages.empty()) {
        break;
      }
      for (const Entry& page : pages) {
        comparePage(page.key.substr(prefix.size()), page.value);
      }
    }
    if (rows_.item() != nullptr) {
      comparePage(lastPage, {});
    }
  }

 private:
  void comparePage(std::string_view name, std::string_view packed) {
    context_.progress();
    old_.clear();
    if (!packed.empty()) {
      unpackBlock({.bytes = packed}, old_);
    }
    for (const Image before : imagesOf(old_, fields_)) {
      const std::string_view key = keyOf_(before);
      while (rows_.item() != nullptr && rows_.item()->key < key) {
        takeRow({});
      }
      if (rows_.item() != nullptr && rows_.item()->key == key) {
        takeRow(before);
      } else {
        note(before, {});
      }
    }
    while (rows_.item() != nullptr && (name == lastPage || encodeHex(rows_.item()->key) <= name)) {
      takeRow({});
    }
    if (std::exchange(changed_, false)) {
      writePage(name);
    }
    page_.clear();
  }

  void takeRow(Image before) {
    const Sorter::Item& row = *rows_.item();
    if (row.key == lastKey_) {
      keyOf_.refuseDuplicate(context_, row.value);
    }
    // Rows that only grow a little must not split a sliver off their page.
    if (page_.bytes().size() >= (before.empty() ? pageBytes : 2 * pageBytes)) {
      writePage(encodeHex(lastKey_));
      changed_ = true;
    }
    if (before != row.value) {
      note(before, row.value);
    }
    page_.beginRecord();
    page_.addCells(row.value);
    lastKey_ = row.key;
    rows_.advance();
  }

  void note(Image before, Image after) {
    changed_ = true;
    if (time_) {
      round_.add(*time_, before, after);
    }
  }

  void writePage(std::string_view name) {
    round_.putPage(name, page_.records() == 0 ? "" : packBlock(page_, 0, {}));
    page_.clear();
  }

  const Context& context_;
  std::size_t fields_;
  KeyReader keyOf_;
  Sorter::Reader rows_;
  Round& round_;
  std::optional<std::string> time_;
  Batch old_;
  Batch page_;
  std::string lastKey_;
  bool changed_ = false;
};

}  // namespace

void captureByComparing(const Context& context, tables::Database& database, State state) {
  const Watch& watch = state.watch;
  const bool isPostgres = database.engine() == tables::Engine::Postgres;
  if (isPostgres) {
    // To a snapshot from before its rewrite a table looks empty, so its lock is taken first.
    database.begin(tables::Database::Isolation::Write);
    database.execute(fmt::format("SELECT FROM {} LIMIT 0", database.qualify(watch.table.name)));
  }
  context.requireSameColumns(database, watch);

  const std::string time = formatTime(now());
  const bool first = !std::exchange(state.started, true);
  Round round(context, watch);
  Sorter rows(context.progress);
  KeyReader keyOf(watch);
  scanTable(context, database, watch, [&](Image image) {
    rows.add({keyOf(image), 0, image});
    if (first && context.settings.initialLoad) {
      round.add(time, {}, image);
    }
  });
  if (isPostgres) {
    database.commit();
  }

  Comparison(context, watch, rows, round, first ? std::nullopt : std::optional(time)).run();
  if (first || round.changes() != 0) {
    round.seal(state);
  }
  context.log(first ? fmt::format("The initial load has {} rows.", round.changes())
                    : fmt::format("Comparing found {} changes.", round.changes()));
}

}  // namespace deltagate::extract::cdc
