#include "gateway/queue/spool.hpp"

#include "datasource/limits.hpp"

namespace deltagate {
namespace {

// A weight is about the size as XML. It leaves out what widening changes: the nulls of new fields,
// and the zeros at the end of a decimal.
constexpr std::size_t partWeight = 16 * mebibyte;
constexpr std::size_t markupWeight = 32;

}  // namespace

Spool::Spool(QueuePtr queue) : queue_(std::move(queue)) {}

Spool::~Spool() {
  if (packing_.valid()) {
    packing_.wait();
  }
}

void Spool::add(const Batch& batch) {
  if (packing_.valid()) {
    packing_.get();
  }
  std::ranges::copy(batch.bytes(), waiting_.overwrite(batch.records(), batch.bytes().size()));
  packing_ = std::async(std::launch::async, [this] { divide(waiting_); });
}

std::size_t Spool::cut() {
  if (packing_.valid()) {
    packing_.get();
  }
  open_ = false;
  weight_ = 0;
  return parts_.size();
}

std::size_t Spool::weigh(const Record& record) const {
  const Field* field = queue_->source().fields.data();
  std::size_t weight = markupWeight;
  for (const Cell& cell : record.cells) {
    weight += cell ? markupWeight + (isDecimal(field->type) ? 0 : cell->size()) : 0;
    ++field;
  }
  return weight;
}

void Spool::divide(const Batch& batch) {
  const std::size_t fields = queue_->source().fields.size();
  std::size_t weight = weight_;
  for (BatchReader in(batch, fields); in.next();) {
    weight += weigh(in.record());
  }
  if (weight < partWeight) {
    weight_ = weight;
    keep(batch);
    return;
  }
  Batch piece;
  for (BatchReader in(batch, fields); in.next();) {
    piece.add(in.record());
    weight_ += weigh(in.record());
    if (weight_ >= partWeight && in.record().mode != Mode::Before) {
      keep(piece);
      piece.clear();
      open_ = false;
      weight_ = 0;
    }
  }
  keep(piece);
}

void Spool::keep(const Batch& batch) {
  if (batch.records() == 0) {
    return;
  }
  if (!std::exchange(open_, true)) {
    parts_.push_back({Message(queue_), {}});
  }
  Part& part = parts_.back();
  part.message.add(batch);
  for (const std::string& block : part.message.exchangeBlocks({})) {
    file_.append(block);
    part.blockBytes.push_back(block.size());
  }
}

Message Spool::take() {
  Part part = std::move(parts_.front());
  parts_.pop_front();
  std::vector<std::string> blocks;
  for (const std::size_t size : part.blockBytes) {
    file_.read(takenBytes_, blocks.emplace_back(size, '\0'));
    takenBytes_ += size;
  }
  part.message.exchangeBlocks(std::move(blocks));
  return std::move(part.message);
}

}  // namespace deltagate
