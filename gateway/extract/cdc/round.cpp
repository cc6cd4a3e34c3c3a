#include "gateway/extract/cdc/round.hpp"

#include <fmt/core.h>

#include "datasource/error.hpp"
#include "datasource/text.hpp"
#include "gateway/queue/block.hpp"
#include "gateway/queue/message.hpp"

namespace deltagate::extract::cdc {
namespace {

/// Holds the token of the round that is being staged, or says that it is sealed.
constexpr std::string_view roundEntry = "cdc/round";
constexpr std::string_view sealed = "sealed";
constexpr std::string_view messageEntries = "cdc/staged/message/";
constexpr std::string_view pageEntries = "cdc/staged/page/";

constexpr std::size_t bytesPerCommit = 4 * mebibyte;
constexpr std::size_t entriesPerCommit = 64;

void eraseStaged(Transaction& transaction, const Extraction& extraction) {
  transaction.eraseAll(extraction.key(messageEntries));
  transaction.eraseAll(extraction.key(pageEntries));
}

void appendToQueue(Transaction& transaction, const QueuePtr& queue, std::vector<Entry>& staged) {
  std::vector<Message> messages;
  std::vector<Delivery> deliveries(staged.size());
  std::vector<Delivery*> group;
  messages.reserve(staged.size());
  for (std::size_t i = 0; i < staged.size(); ++i) {
    messages.emplace_back(queue).addPacked(std::move(staged[i].value));
    deliveries[i].message = &messages.back();
    group.push_back(&deliveries[i]);
    transaction.erase(staged[i].key);
  }
  transaction.lock(queue->scope());
  appendMessages(transaction, group);
  for (const Delivery& delivery : deliveries) {
    if (delivery.refusal) {
      std::rethrow_exception(delivery.refusal);
    }
  }
}

/// Moves some of what is sealed to its place. False once nothing is left.
bool publishSome(Transaction& transaction, const Context& context) {
  const Extraction& extraction = context.extraction;
  std::vector<Entry> messages = transaction.list(extraction.key(messageEntries), entriesPerCommit);
  if (!messages.empty()) {
    appendToQueue(transaction, context.queue, messages);
  }
  const std::string prefix = extraction.key(pageEntries);
  const std::vector<Entry> pages = transaction.list(prefix, entriesPerCommit);
  for (const Entry& page : pages) {
    const std::string key = extraction.key(Round::baselineEntries) + page.key.substr(prefix.size());
    if (page.value.empty()) {
      transaction.erase(key);
    } else {
      transaction.put(key, page.value);
    }
    transaction.erase(page.key);
  }
  const bool more = messages.size() == entriesPerCommit || pages.size() == entriesPerCommit;
  if (!more) {
    transaction.erase(extraction.key(roundEntry));
  }
  return more;
}

/// Counts records, and starts again at `size`, unless that is 0. True if it did.
bool fillsUp(std::uint64_t& count, std::uint64_t more, std::uint64_t size) {
  count += more;
  const bool full = size != 0 && count >= size;
  count = full ? 0 : count;
  return full;
}

}  // namespace

std::string queueNameOf(const Extraction& extraction) {
  return "cdc:" + lowerCase(extraction.name);
}

DataSource queueFor(const Extraction& extraction, const Settings& settings, const Watch& watch) {
  constexpr std::uint32_t microseconds = 6;
  DataSource queue{.name = queueNameOf(extraction),
                   .updateMode = settings.additive ? UpdateMode::Additive : UpdateMode::NewStatus,
                   .deletions = !settings.additive,
                   .retention = {},
                   .fields = watch.fields()};
  for (const Field& own :
       {Field{.name = "_operation", .type = Type::Char, .length = 1},
        Field{.name = "_changed_at", .type = Type::UtcLong, .decimals = microseconds}}) {
    if (findField(queue.fields, own.name)) {
      extraction.source.refuse(
          "table", fmt::format("every change has a field {}, and so has the table. Leave that "
                               "column out with `columns`, or read a view that renames it.",
                               own.name));
    }
    queue.fields.emplace_back(own).selectable = true;
  }
  return queue;
}

Round::Round(const Context& context, const Watch& watch)
    : context_(context), fields_(watch.fields()) {}

void Round::add(std::string_view time, Image before, Image after) {
  const bool additive = context_.settings.additive;
  const std::size_t earlier = batch_.records();
  if (before.empty()) {
    addRecord(additive ? Mode::New : Mode::After, after, "I", time);
  } else if (after.empty()) {
    addRecord(additive ? Mode::Reverse : Mode::Deletion, before, "D", time);
  } else {
    if (additive) {
      addRecord(Mode::Before, before, "U", time);
    }
    addRecord(Mode::After, after, "U", time);
  }
  ++changes_;
  // Packages and jobs end where messages do, so messages end where those should.
  const std::size_t added = batch_.records() - earlier;
  const bool packageEnds = fillsUp(inPackage_, added, context_.extraction.packageSize);
  const bool jobEnds = fillsUp(inJob_, added, context_.maxRecords);
  inPackage_ = jobEnds ? 0 : inPackage_;
  if (packageEnds || jobEnds || batch_.bytes().size() >= limit::batchBytes) {
    endMessage();
  }
}

void Round::addRecord(Mode mode, Image image, std::string_view operation, std::string_view time) {
  batch_.beginRecord(mode);
  if (isNegated(mode)) {
    for (const Field& field : fields_) {
      const Cell cell = BatchReader::takeCell(image);
      batch_.addCell(cell && field.keyFigure ? Cell(negate(*cell)) : cell);
    }
  } else {
    batch_.addCells(image);
  }
  batch_.addCell(operation);
  batch_.addCell(time);
}

void Round::endMessage() {
  if (batch_.records() != 0) {
    stage(fmt::format("{}{:016}", context_.extraction.key(messageEntries), ++messages_),
          packBlock(batch_, context_.queue->version(), {}));
    batch_.clear();
  }
}

void Round::putPage(std::string_view name, std::string bytes) {
  stage(context_.extraction.key(pageEntries).append(name), std::move(bytes));
}

void Round::stage(std::string key, std::string bytes) {
  unwrittenBytes_ += key.size() + bytes.size();
  unwritten_.push_back({std::move(key), std::move(bytes)});
  if (unwrittenBytes_ >= bytesPerCommit) {
    context_.commit([&](Transaction& transaction) { write(transaction); });
  }
}

void Round::write(Transaction& transaction) {
  const std::string key = context_.extraction.key(roundEntry);
  if (!std::exchange(claimed_, true)) {
    eraseStaged(transaction, context_.extraction);
    transaction.put(key, token_);
  } else if (transaction.get(key) != token_) {  // activations have no lease to fence them
    throw Error(ErrorName::Conflict,
                fmt::format("Another process works on {}. Try again.", context_.extraction.name));
  }
  for (const Entry& entry : unwritten_) {
    transaction.put(entry.key, entry.value);
  }
  unwritten_.clear();
  unwrittenBytes_ = 0;
}

void Round::seal(const State& state) {
  endMessage();
  context_.commit([&](Transaction& transaction) {
    write(transaction);
    saveState(transaction, context_.extraction, state);
    transaction.put(context_.extraction.key(roundEntry), sealed);
    publishSome(transaction, context_);
  });
  publish(context_);
}

void Round::publish(const Context& context) {
  for (bool more = context.store.get(context.extraction.key(roundEntry)) == sealed; more;) {
    context.progress();
    context.commit([&](Transaction& transaction) { more = publishSome(transaction, context); });
  }
}

void Round::discard(Transaction& transaction, const Extraction& extraction) {
  eraseStaged(transaction, extraction);
  transaction.erase(extraction.key(roundEntry));
  transaction.eraseAll(extraction.key(baselineEntries));
}

bool Round::isUnpublished(Snapshot& snapshot, const Extraction& extraction) {
  return snapshot.get(extraction.key(roundEntry)) == sealed &&
         !snapshot.list(extraction.key(messageEntries), 1).empty();
}

}  // namespace deltagate::extract::cdc
