#pragma once

#include <chrono>
#include <cstddef>

namespace deltagate {

inline constexpr std::size_t kibibyte = 1024;
inline constexpr std::size_t mebibyte = 1024 * kibibyte;

/// The bounds that an operator can change.
struct Limits {
  std::size_t messageBytes = 256 * mebibyte;  // after decompression
  std::size_t nestingLevels = 64;
  std::size_t fields = 1000;
};

/// The bounds that are part of the design.
namespace limit {

inline constexpr std::size_t listedProblems = 100;
inline constexpr std::size_t quotedBytes = 80;
inline constexpr std::size_t nameCharacters = 60;
inline constexpr std::size_t messageIdBytes = 255;
inline constexpr std::size_t attributesPerElement = 64;
inline constexpr std::size_t namespacesInScope = 256;
/// All of a SOAP request that is not records.
inline constexpr std::size_t envelopeBytes = 1 * mebibyte;
inline constexpr std::size_t valueBytes = 8 * mebibyte;
/// A refused message is kept with its body up to this size.
inline constexpr std::size_t keptBodyBytes = 4 * mebibyte;
/// A batch is passed on at this size, while it is still in the processor's cache.
inline constexpr std::size_t batchBytes = 256 * kibibyte;
/// Padding and references make records larger than the message that they came in.
inline constexpr std::size_t checkedMessageBytes = 1024 * mebibyte;
inline constexpr std::chrono::days messageIdLifetime{90};

}  // namespace limit
}  // namespace deltagate
