#include "gateway/extract/schedule.hpp"

namespace deltagate::extract {
namespace {

void saveNextRun(Transaction& transaction, const Extraction& extraction, Time next) {
  transaction.put(extraction.key("next-run"), std::to_string(toMicroseconds(next)));
}

}  // namespace

std::optional<Time> loadNextRun(Snapshot& snapshot, const Extraction& extraction) {
  const auto text = extraction.every ? snapshot.get(extraction.key("next-run")) : std::nullopt;
  return text ? std::optional(fromMicroseconds(std::stoull(*text))) : std::nullopt;
}

void startSchedule(Transaction& transaction, const Extraction& extraction, Time time) {
  if (extraction.starting) {
    Time anchor = std::chrono::floor<std::chrono::days>(time) + *extraction.starting;
    anchor += std::chrono::days(anchor < time ? 1 : 0);
    time += (anchor - time) % extraction.every.value();
  }
  saveNextRun(transaction, extraction, time);
}

void advanceSchedule(Transaction& transaction, const Extraction& extraction, Time time) {
  const std::chrono::seconds every = extraction.every.value();
  const Time due = loadNextRun(transaction, extraction).value();
  saveNextRun(transaction, extraction, time + every - (time - due) % every);
}

}  // namespace deltagate::extract
