#pragma once

#include "gateway/extract/run.hpp"
#include "gateway/extract/source.hpp"

namespace deltagate::extract {

/// A limit in which 0 means none.
inline std::uint64_t orUnlimited(std::uint64_t limit) { return limit == 0 ? maxSeq : limit; }

/// Brings the destination up to date, package by package, and confirms each one.
void deliverDeltas(Run& run, DeltaSource& source, const std::function<void(std::uint64_t)>& onRead);

}  // namespace deltagate::extract
