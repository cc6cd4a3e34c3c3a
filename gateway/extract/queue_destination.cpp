#include <fmt/core.h>

#include "datasource/text.hpp"
#include "gateway/extract/destination.hpp"
#include "gateway/queue/spool.hpp"

namespace deltagate::extract {
namespace {

void checkProcess(const Shape& shape, const DataSource& target) {
  if (shape.originUrl.empty() && shape.originName == target.name) {
    refuseDefinition(fmt::format("{} would feed itself without end.", target.name));
  }
  if (target.isAdditive() && shape.content != Content::AdditiveImages) {
    refuseDefinition(fmt::format(
        R"({} is an ABR queue, which would sum {} and so count them twice. Post into )"
        R"(a DataSource with update_mode = "new_status".)",
        target.name, shape.isDelta() ? "the after images of one key" : "the rows of every run"));
  }
  if (!target.isAdditive() && shape.content == Content::AdditiveImages) {
    refuseDefinition(
        fmt::format(R"(The source is additive, and {} takes no before or reverse images. Give )"
                    R"(it update_mode = "additive".)",
                    target.name));
  }
  if (shape.deletions && !target.deletions) {
    refuseDefinition(
        fmt::format("The source has deletions. Give {} `deletions = true`.", target.name));
  }
}

/// For each field of the shape, its place in the target; nothing for one that is left out.
std::vector<std::optional<std::size_t>> matchFields(const Shape& shape, const DataSource& target) {
  std::vector<std::optional<std::size_t>> slots;
  for (const Field& field : shape.fields) {
    const std::optional<std::size_t> slot = findField(target.fields, field.name);
    if (!slot && slots.size() < shape.fields.size() - shape.changeFields) {
      refuseDefinition(fmt::format("{} has no field {}.{} Use `rename` or `columns`.", target.name,
                                   quote(field.name),
                                   suggest(field.name, fieldNames(target.fields))));
    }
    if (slot && target.isAdditive() && target.fields[*slot].keyFigure != field.keyFigure) {
      refuseDefinition(
          fmt::format("{} is a key figure on one side only, so its sums would be wrong. Change "
                      "its `sum` in {}.",
                      quote(field.name), target.name));
    }
    slots.push_back(slot);
  }
  for (std::size_t slot = 0; slot < target.fields.size(); ++slot) {
    const Field& field = target.fields[slot];
    if ((field.key || field.required) && std::ranges::count(slots, std::optional(slot)) == 0) {
      refuseDefinition(
          fmt::format("{} needs {}, which the source does not give.", target.name, field.name));
    }
  }
  return slots;
}

/// Checks a whole unit, and then posts it in the transaction that confirms it.
class QueueDestination final : public Destination {
 public:
  explicit QueueDestination(const DestinationSettings& settings)
      : queues_(settings.queues),
        shape_(settings.shape),
        name_(settings.extraction.destination.requiredText("datasource")) {}

  void inspect() override {
    queue_ = queues_.catalog.find(name_);
    checkProcess(shape_, queue_->source());
    slots_ = matchFields(shape_, queue_->source());
  }

  Position open(Run& run, const Bookmark& bookmark, std::uint64_t confirmedSeq) override {
    inspect();
    run_ = &run;
    load_ = fmt::format("{}/{}", run.extraction().name, toMicroseconds(bookmark.loadedAt));
    return {confirmedSeq};
  }

  void begin(const Cut& cut) override {
    afterSeq_ = cut.afterSeq;
    spool_.emplace(queue_);
    checker_.emplace(queue_->source(), batch_, [this](const Batch& batch) { spool_->add(batch); });
  }

  void add(const Record& record) override {
    checker_->beginRecord(0);
    for (std::size_t i = 0; i < slots_.size(); ++i) {
      // In a queue, a null in the key is what was sent empty.
      if (slots_[i] && (record.cells[i] || (shape_.isDelta() && shape_.fields[i].key))) {
        checker_->value(*slots_[i], record.cells[i].value_or(""), 0);
      }
    }
    checker_->value(checker_->modeSlot(), spelling(record.mode), 0);
    checker_->endRecord();
  }

  void commit(const Position& /*end*/) override {
    checker_->finish();
    parts_ = spool_->cut();
  }

  void confirm(Transaction& transaction) override {
    transaction.lock(queue_->scope());
    for (std::size_t part = 0; part < parts_; ++part) {
      Message message = spool_->take();
      if (queue_->source().requireMessageId) {
        message.setId(fmt::format("{}/{}/{}", load_, afterSeq_, part));
      }
      appendMessage(transaction, message);
    }
    run_->count({.records = checker_->records()});
  }

 private:
  Queues& queues_;
  const Shape& shape_;
  std::string name_;
  QueuePtr queue_;
  std::vector<std::optional<std::size_t>> slots_;

  Run* run_ = nullptr;
  std::string load_;
  std::uint64_t afterSeq_ = 0;
  Batch batch_;
  std::optional<Checker> checker_;
  std::size_t parts_ = 0;
  std::optional<Spool> spool_;
};

}  // namespace

DestinationKind queueDestination() {
  return {"queue", {"datasource"}, {}, [](const auto& settings) {
            return std::make_unique<QueueDestination>(settings);
          }};
}

bool postsIntoAdditiveQueue(Queues& queues, const Extraction& extraction) {
  const std::optional<std::string> name = extraction.destination.text("datasource");
  return name && queues.catalog.find(*name)->source().isAdditive();
}

}  // namespace deltagate::extract
