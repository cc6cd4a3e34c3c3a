#include "gateway/extract/source.hpp"

#include <fmt/core.h>

#include "datasource/filter.hpp"
#include "datasource/text.hpp"
#include "gateway/extract/bookmark.hpp"
#include "gateway/extract/cdc/kind.hpp"
#include "gateway/extract/connection.hpp"
#include "gateway/queue/status.hpp"

namespace deltagate::extract {
namespace {

class TableSource final : public SnapshotSource {
 public:
  TableSource(Queues& queues, const Extraction& extraction)
      : store_(queues.store),
        extraction_(extraction),
        name_(extraction.source.requiredText("table")) {}

  Shape inspect() override {
    Shape shape = connect({});
    const Filter checked(table_.schema(), extraction_.where);
    return shape;
  }

  Opened open(std::span<const std::string> where, const std::stop_token& stop) override {
    Shape shape = connect(stop);
    const Filter onOwnColumns(shape.fields, where);
    std::vector<std::string> conditions = extraction_.where;
    conditions.insert(conditions.end(), where.begin(), where.end());
    return {std::move(shape), database_->select(table_, columns_, conditions)};
  }

 private:
  Shape connect(const std::stop_token& stop) {
    const Connection connection = databaseOf(store_, extraction_.source, extraction_.folder);
    database_ = tables::openDatabase(connection.address(), tables::Access::Read, stop);
    table_ = database_->describe(name_);
    const Schema schema = table_.schema();
    columns_ = chooseColumns(schema, extraction_.columns);
    return narrowed({.fields = schema,
                     .originUrl = connection.url,
                     .originName = database_->qualify(table_.name)},
                    columns_);
  }

  Store& store_;
  const Extraction& extraction_;
  std::string name_;
  std::unique_ptr<tables::Database> database_;
  tables::Table table_;
  std::vector<std::size_t> columns_;
};

class QueueSource final : public DeltaSource {
 public:
  QueueSource(Queues& queues, const Extraction& extraction)
      : queues_(queues),
        extraction_(extraction),
        name_(extraction.source.requiredText("datasource")) {
    if (const auto choice = extraction.source.choice("start", {"oldest", "now"})) {
      start_ = *choice == 0 ? Start::Oldest : Start::Now;
    }
  }

  Shape inspect() override {
    const Feed now{queues_.catalog.find(name_), extraction_.where, extraction_.columns};
    const Filter checked(now.queue->source().fields, now.where);
    return shapeOf(now);
  }

  Feed feed(Snapshot& snapshot) override {
    const std::string name = upperCase(name_);
    QueuePtr queue = loadQueue(snapshot, name);
    if (!queue && name.starts_with("6A")) {
      queue = loadQueue(snapshot, name.substr(2));
    }
    if (!queue) {
      throw Error(ErrorName::UnknownDataSource,
                  fmt::format("No DataSource {} is active.", quote(name_)));
    }
    return {queue, extraction_.where, extraction_.columns};
  }

  std::uint64_t startSeq(Snapshot& snapshot) override {
    const QueueStatus status = readStatus(snapshot, feed(snapshot).queue);
    return start_ == Start::Now ? status.lastSeq : oldest(status, 0);
  }

  std::uint64_t reload(Transaction& transaction) override {
    // "Now" stays the moment that it was, or a reload would drop what has come since.
    return oldest(readStatus(transaction, feed(transaction).queue),
                  start_ == Start::Now ? loadBookmark(transaction, extraction_).startSeq : 0);
  }

 private:
  [[nodiscard]] std::uint64_t oldest(const QueueStatus& status, std::uint64_t wanted) const {
    if (wanted < status.unreadableSeq && start_ != Start::Oldest) {
      throw Error(ErrorName::Conflict,
                  fmt::format(R"(The records of {} up to _seq {} are gone, so what {} loads would )"
                              R"(be short. If that is all right, put start = "oldest" into its )"
                              "[source].",
                              status.queue->source().name, status.unreadableSeq, extraction_.name));
    }
    return std::max(wanted, status.unreadableSeq);
  }

  Queues& queues_;
  const Extraction& extraction_;
  std::string name_;
  Start start_ = Start::First;
};

template <class Kind>
std::unique_ptr<Source> make(Queues& queues, const Extraction& extraction) {
  return std::make_unique<Kind>(queues, extraction);
}

}  // namespace

const std::vector<SourceKind>& sourceKinds() {
  static const std::vector<SourceKind> kinds = [] {
    std::vector<SourceKind> all{
        {"table", {"database", "connection", "table"}, make<TableSource>},
        {"queue", {"datasource", "start"}, make<QueueSource>},
    };
    cdc::addSourceKinds(all);
    return all;
  }();
  return kinds;
}

std::unique_ptr<Source> makeSource(Queues& queues, const Extraction& extraction) {
  return std::ranges::find(sourceKinds(), extraction.sourceType, &SourceKind::type)
      ->make(queues, extraction);
}

Shape shapeOf(const Feed& feed) {
  const DataSource& source = feed.queue->source();
  Shape shape{.fields = source.fields,
              .content = source.isAdditive() ? Content::AdditiveImages : Content::AfterImages,
              .modeName = source.recordModeField,
              .deletions = source.deletions,
              .changeFields = feed.changeFields,
              .originName = source.name};
  for (Field& field : shape.fields) {
    // A sender must give a key field, and empty text is not null.
    field.required =
        field.required || (field.key && isText(field.type) && !isInternal(*feed.queue));
  }
  return narrowed(shape, chooseColumns(source.fields, feed.columns));
}

}  // namespace deltagate::extract
