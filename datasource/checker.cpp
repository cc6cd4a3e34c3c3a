#include "datasource/checker.hpp"

#include <fmt/core.h>

#include "datasource/limits.hpp"
#include "datasource/text.hpp"

namespace deltagate {

Checker::Checker(const DataSource& source, Batch& batch, Receiver receiver)
    : source_(source),
      batch_(batch),
      receiver_(std::move(receiver)),
      modeSlot_(source.fields.size()),
      entries_(modeSlot_ + 1) {
  batch_.clear();
  for (Slot slot = 0; slot < modeSlot_; ++slot) {
    const Field& field = source.fields[slot];
    if (field.key || field.required) {
      mandatory_.push_back(slot);
    }
    if (isInteger(field.type)) {
      integers_.push_back(slot);
    }
  }
}

std::optional<Checker::Slot> Checker::find(std::string_view name) {
  // Most senders follow the definition, which spares a small message the table.
  for (const Slot likely : {nextSlot_, modeSlot_}) {
    if (name == nameOf(likely)) {
      return likely;
    }
  }
  for (Slot slot = slots_.empty() ? 0 : entries_.size(); slot < entries_.size(); ++slot) {
    slots_.emplace(upperCase(nameOf(slot)), slot);
  }
  const auto found = slots_.find(upperCase(name));
  return found == slots_.end() ? std::nullopt : std::optional(found->second);
}

void Checker::beginRecord(std::uint64_t line) {
  ++records_;
  recordLine_ = line;
  recordOffset_ = batch_.size_;
  nextSlot_ = 0;
  mode_ = Mode::After;
  inRecord_ = true;
  inOrder_ = true;
  batch_.beginRecord();
}

/// Makes the end of the batch the place of this slot's cell. False if the record has had it.
inline bool Checker::enter(Slot slot, std::uint64_t line) {
  Entry& entry = entries_[slot];
  if (entry.record == records_) [[unlikely]] {
    refuse(nameOf(slot), {}, line, "is given twice in this record.");
    return false;
  }
  if (slot != modeSlot_) {
    inOrder_ = inOrder_ && slot >= nextSlot_;
    for (; inOrder_ && nextSlot_ < slot; ++nextSlot_) {
      batch_.addNull();
    }
    nextSlot_ = slot + 1;
  }
  entry = {records_, line, batch_.size_, State::Null};
  return true;
}

void Checker::value(Slot slot, std::string_view text, std::uint64_t line) {
  if (text.size() > limit::valueBytes) [[unlikely]] {
    refuseValue(
        slot, text, line,
        fmt::format("is over the limit of {} MiB for a value.", limit::valueBytes / mebibyte));
    return;
  }
  if (!enter(slot, line)) {
    return;
  }
  if (slot == modeSlot_) {
    readMode(text, line);
    return;
  }
  const Reading::Outcome outcome = batch_.addValue(source_.fields[slot], text, why_).outcome;
  entries_[slot].state = outcome == Reading::Outcome::Value ? State::Value : State::Empty;
  if (outcome == Reading::Outcome::Refused) [[unlikely]] {
    entries_[slot].state = State::Refused;
    refuse(nameOf(slot), text, line, quote(text) + ' ' + why_);
  }
}

void Checker::null(Slot slot, std::uint64_t line) {
  if (enter(slot, line) && slot != modeSlot_) {
    batch_.addNull();
  }
}

void Checker::readMode(std::string_view text, std::uint64_t line) {
  const std::string_view letter = trim(text);
  if (letter.empty()) {
    return;
  }
  std::string why = "is not a record mode. The modes are blank, N, A, X, R and D.";
  for (const Mode mode : {Mode::New, Mode::Additive, Mode::Before, Mode::Reverse, Mode::Deletion}) {
    if (!equalIgnoringCase(letter, spelling(mode))) {
      continue;
    }
    mode_ = mode;
    if (source_.accepts(mode)) {
      return;
    }
    std::string_view advice = "That takes `update_mode = \"additive\"`.";
    if (mode == Mode::Deletion) {
      advice = source_.isAdditive() ? "Send a reverse image, R." : "That takes `deletions = true`.";
    }
    why = fmt::format("is not a mode of the delta process {}. {}", source_.deltaProcess(), advice);
  }
  refuse(source_.recordModeField, text, line, quote(text) + ' ' + why);
}

void Checker::endRecord() {
  checkPresence();
  checkRanges();
  inRecord_ = false;
  if (problemCount_ != 0) {
    batch_.clear();
    return;
  }
  if (inOrder_) {
    for (; nextSlot_ < modeSlot_; ++nextSlot_) {
      batch_.addNull();
    }
  } else {
    putInOrder();
  }
  batch_.buffer_[recordOffset_] = static_cast<char>(mode_);
  if (batch_.size_ >= limit::batchBytes) {
    receiver_(batch_);
    batch_.clear();
  }
}

void Checker::checkPresence() {
  for (const Slot slot : mandatory_) {
    const Field& field = source_.fields[slot];
    const Entry& entry = entries_[slot];
    const bool present = entry.record == records_;
    const State state = present ? entry.state : State::Null;
    const std::uint64_t line = present ? entry.line : recordLine_;
    if (field.key && state == State::Null) {
      refuse(field.name, {}, line, "is missing. A key field must be sent, if only empty.");
    } else if (field.required && state <= State::Empty && mode_ != Mode::Deletion) {
      refuse(field.name, {}, line, "is required, and has no value.");
    }
  }
}

void Checker::checkRanges() {
  for (const Slot slot : integers_) {
    const Field& field = source_.fields[slot];
    const Cell cell = cellOf(slot, batch_.bytes().substr(recordOffset_));
    if (cell && !checkRange(field, *cell, field.keyFigure && isNegated(mode_), why_)) {
      refuse(field.name, *cell, entries_[slot].line, quote(*cell) + ' ' + why_);
    }
  }
}

void Checker::putInOrder() {
  unordered_ = batch_.bytes().substr(recordOffset_);
  batch_.size_ = recordOffset_ + 1;
  for (Slot slot = 0; slot < modeSlot_; ++slot) {
    batch_.addCell(cellOf(slot, unordered_));
  }
}

/// `bytes` are those of the open record.
Cell Checker::cellOf(Slot slot, std::string_view bytes) const {
  const Entry& entry = entries_[slot];
  if (entry.record != records_ || entry.state != State::Value) {
    return std::nullopt;
  }
  bytes.remove_prefix(entry.offset - recordOffset_);
  return BatchReader::takeCell(bytes);
}

const std::string& Checker::nameOf(Slot slot) const {
  return slot == modeSlot_ ? source_.recordModeField : source_.fields[slot].name;
}

void Checker::refuse(std::string_view field, std::string_view value, std::uint64_t line,
                     std::string text) {
  if (++problemCount_ <= limit::listedProblems) {
    problems_.push_back(
        {inRecord_ ? records_ : 0, excerpt(field), excerpt(value), line, std::move(text)});
  }
}

void Checker::refuseValue(Slot slot, std::string_view text, std::uint64_t line,
                          std::string_view why) {
  if (enter(slot, line)) {
    entries_[slot].state = State::Refused;
    refuse(nameOf(slot), text, line, fmt::format("{} {}", quote(text), why));
  }
}

void Checker::refuseUnknownField(std::string_view name, std::uint64_t line) {
  const bool listed = problemCount_ < limit::listedProblems;
  refuse(name, {}, line,
         fmt::format("is not a field of {}.{}", source_.name,
                     listed ? suggest(name, fieldNames(source_.fields)) : ""));
}

void Checker::finish() {
  if (problemCount_ != 0) {
    const std::uint64_t unlisted = problemCount_ - problems_.size();
    throw Error(ErrorName::InvalidRecords,
                fmt::format("{} found {} problem{}{}. Nothing was posted.", source_.name,
                            problemCount_, problemCount_ == 1 ? "" : "s",
                            unlisted == 0 ? "" : fmt::format(", {} of them not listed", unlisted)),
                problems_);
  }
  if (batch_.records() != 0) {
    receiver_(batch_);
    batch_.clear();
  }
}

}  // namespace deltagate
