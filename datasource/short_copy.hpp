#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

// Writing records is mostly copying texts of a few bytes, where a call of memcpy, or a test of each
// byte, costs several times what the copy does. These move and test eight bytes at a time.

namespace deltagate {

/// Copies `text` to `out`, and shows each of its bytes to `see` at least once, in words that hold
/// no other bytes.
template <class See>
[[gnu::always_inline]] inline void copyWords(char* out, std::string_view text, const See& see) {
  const char* const in = text.data();
  const std::size_t size = text.size();
  const auto move = [&](auto word, std::size_t at) -> std::uint64_t {
    std::memcpy(&word, in + at, sizeof word);
    std::memcpy(out + at, &word, sizeof word);
    return word;
  };
  if (size >= 8) {
    for (std::size_t at = 0; at + 8 < size; at += 8) {
      see(move(std::uint64_t{}, at));
    }
    see(move(std::uint64_t{}, size - 8));
  } else if (size >= 4) {
    see(move(std::uint32_t{}, 0) << 32U | move(std::uint32_t{}, size - 4));
  } else if (size != 0) {
    see(move(std::uint8_t{}, 0) * 0x0101'0101'0101'0000U | move(std::uint8_t{}, size / 2) << 8U |
        move(std::uint8_t{}, size - 1));
  }
}

/// Copies `text` to `out`, and returns the end of the copy.
[[gnu::always_inline]] inline char* put(char* out, std::string_view text) {
  copyWords(out, text, [](std::uint64_t /*word*/) {});
  return out + text.size();
}

/// Copies `text` to `out`, and says whether it is free of control characters and of `signs`.
template <char... signs>
[[gnu::always_inline]] inline bool putIfPlain(char* out, std::string_view text) {
  static constexpr std::uint64_t each = 0x0101'0101'0101'0101;
  const auto below = [](std::uint64_t word, std::uint64_t bound) {
    return (word - each * bound) & ~word;  // has a byte's top bit set if any byte is
  };
  std::uint64_t found = 0;
  copyWords(out, text, [&](std::uint64_t word) {
    found |= (below(word, ' ') | ... | below(word ^ (each * static_cast<std::uint8_t>(signs)), 1));
  });
  return (found & each * 0x80) == 0;
}

/// Calls `write` with room for `maxBytes` at the end of `out`, and keeps what it wrote, up to the
/// place that it returns.
template <class Write>
void appendAtMost(std::string& out, std::size_t maxBytes, const Write& write) {
  const std::size_t start = out.size();
  out.resize(start + maxBytes);
  out.erase(static_cast<std::size_t>(write(out.data() + start) - out.data()));
}

}  // namespace deltagate
