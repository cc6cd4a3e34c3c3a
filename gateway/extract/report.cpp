#include "gateway/extract/report.hpp"

#include <boost/json/value.hpp>

#include "datasource/json_forms.hpp"
#include "gateway/extract/bookmark.hpp"
#include "gateway/extract/deltas.hpp"
#include "gateway/extract/schedule.hpp"

namespace deltagate::extract {
namespace {

namespace json = boost::json;

/// "table Track" or "http crm". It leaves out a URL's query, and a database's address.
std::string describeEnd(const std::string& type, const Section& table) {
  for (const char* key : {"table", "datasource", "directory", "connection"}) {
    if (const std::optional<std::string> name = table.text(key)) {
      return type + ' ' + *name;
    }
  }
  return type + ' ' + client::showUrl(table.text("url").value_or(""));
}

json::object objectOf(const client::Headers& headers) {
  json::object object;
  for (const auto& [name, value] : headers) {
    object[name] = value;
  }
  return object;
}

}  // namespace

json::object toJson(const Connection& connection) {
  return {{"name", connection.name},
          {"url", connection.url},
          {"path", connection.path},
          {"user", connection.user},
          {"password_env", connection.passwordVariable},
          {"token_env", connection.tokenVariable},
          {"headers", objectOf(connection.headers)},
          {"headers_env", objectOf(connection.headerVariables)},
          {"ca_file", connection.caFile}};
}

json::object toJson(const Extraction& extraction) {
  return {{"name", extraction.name},
          {"description", extraction.description},
          {"source", describeEnd(extraction.sourceType, extraction.source)},
          {"destination", describeEnd(extraction.destinationType, extraction.destination)},
          {"where", deltagate::toJson(extraction.where)},
          {"max_records", extraction.maxRecords},
          {"package_size", extraction.packageSize},
          {"every", extraction.every ? json::value(formatDuration(*extraction.every)) : nullptr},
          {"background", extraction.background},
          {"timeout", extraction.timeout.count()},
          {"server_group", extraction.serverGroup}};
}

bool needsReload(Snapshot& snapshot, const Extraction& extraction) {
  const std::string delivered = loadBookmark(snapshot, extraction).selection;
  return !delivered.empty() && delivered != extraction.selection;
}

json::object statusOf(Queues& queues, const Extraction& extraction) {
  json::object status = toJson(extraction);
  const std::unique_ptr<Source> source = makeSource(queues, extraction);
  queues.store.read([&](Snapshot& snapshot) {
    status["lag"] = nullptr;
    if (auto* const deltas = dynamic_cast<DeltaSource*>(source.get())) {
      const Feed feed = deltas->feed(snapshot);
      status["lag"] = feed.queue->head(snapshot).lastSeq - confirmedSeq(snapshot, extraction, feed);
    }
    status["needs_reload"] = needsReload(snapshot, extraction);
    const std::optional<Time> next = loadNextRun(snapshot, extraction);
    status["next_run"] = next ? json::value(formatTime(*next)) : nullptr;
    const std::optional<Job> job = latestJob(snapshot, extraction.name);
    status["last_job"] = job ? json::value(toJson(*job)) : nullptr;
  });
  source->addStatus(status);
  return status;
}

Preview::Preview(Queues& queues, Extraction extraction, std::span<const std::string> where,
                 std::uint64_t limit, std::optional<std::uint64_t> afterSeq)
    : extraction_(std::move(extraction)),
      source_(makeSource(queues, extraction_)),
      left_(std::min(limit, orUnlimited(extraction_.maxRecords))) {
  if (auto* const table = dynamic_cast<SnapshotSource*>(source_.get())) {
    if (afterSeq.value_or(0) != 0) {
      throw Error(ErrorName::InvalidRequest, "The rows of a table have no _seq to start after.");
    }
    SnapshotSource::Opened opened = table->open(where, {});
    shape_ = renamed(opened.shape, extraction_);
    rows_ = std::move(opened.rows);
    return;
  }
  Feed feed;
  QueueStatus status;
  queues.store.read([&](Snapshot& snapshot) {
    feed = dynamic_cast<DeltaSource&>(*source_).feed(snapshot);
    status = readStatus(snapshot, feed.queue);
    afterSeq = afterSeq.value_or(confirmedSeq(snapshot, extraction_, feed));
  });
  deltas_.emplace(queues.store, status, std::max(*afterSeq, status.unreadableSeq));
  ownFilter_ = Filter(feed.queue->source().fields, feed.where);
  project_ = Projection(chooseColumns(feed.queue->source().fields, feed.columns));
  givenFilter_ = Filter(shapeOf(feed).fields, where);
  shape_ = renamed(shapeOf(feed), extraction_);
}

bool Preview::next() {
  if (left_ == 0) {
    return false;
  }
  --left_;
  return rows_ ? nextRow() : nextDelta();
}

bool Preview::nextRow() {
  while (!inBatch_.next()) {
    if (!rows_->read(batch_)) {
      return false;
    }
    inBatch_ = BatchReader(batch_, shape_.fields.size());
  }
  record_ = inBatch_.record();
  return true;
}

bool Preview::nextDelta() {
  while (deltas_->next()) {
    record_ = project_(deltas_->record());
    if (ownFilter_.matches(deltas_->record()) && givenFilter_.matches(record_)) {
      return true;
    }
  }
  return false;
}

}  // namespace deltagate::extract
