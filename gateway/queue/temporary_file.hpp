#pragma once

#include <cstdint>
#include <cstdio>
#include <span>
#include <string_view>

#include "datasource/handle.hpp"

namespace deltagate {

/// A file in TMPDIR that has no name, so it goes when the process does. Every call throws FAILED
/// if the file cannot be used.
class TemporaryFile {
 public:
  TemporaryFile();

  void append(std::string_view bytes);
  /// Fills `out` with what was appended at `offset`.
  void read(std::uint64_t offset, std::span<char> out) const;

  [[nodiscard]] std::uint64_t size() const { return size_; }

 private:
  Handle<std::FILE, std::fclose> file_;
  std::uint64_t size_ = 0;
};

}  // namespace deltagate
