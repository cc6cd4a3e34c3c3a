#pragma once

#include "gateway/extract/definition.hpp"
#include "gateway/queue/clock.hpp"

namespace deltagate::extract {

/// Nothing if the extraction has no schedule.
std::optional<Time> loadNextRun(Snapshot& snapshot, const Extraction& extraction);

/// The first run is at `time`, or at the next step of a schedule that is anchored.
void startSchedule(Transaction& transaction, const Extraction& extraction, Time time);

/// Moves on to the first step after `time`: runs that were missed are not made up.
void advanceSchedule(Transaction& transaction, const Extraction& extraction, Time time);

}  // namespace deltagate::extract
