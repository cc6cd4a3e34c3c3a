#pragma once

#include <cstdio>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include "datasource/handle.hpp"

namespace deltagate {

/// Input that is read once, in pieces: a file, or a request's body.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  /// The next piece, which is valid until the next call. Empty at the end, and only there.
  virtual std::string_view next() = 0;

  /// All that is left. Throws TOO_LARGE if that is more than `maxBytes`.
  std::string readAll(std::size_t maxBytes);
};

/// Does not own its bytes.
class MemorySource final : public ByteSource {
 public:
  explicit MemorySource(std::string_view bytes) : bytes_(bytes) {}
  std::string_view next() override { return std::exchange(bytes_, {}); }

 private:
  std::string_view bytes_;
};

/// Throws FAILED, with the file's name, if it cannot be read.
class FileSource final : public ByteSource {
 public:
  explicit FileSource(std::filesystem::path path);
  std::string_view next() override;

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::string buffer_;
  Handle<std::FILE, std::fclose> file_;
};

/// Shows how another source starts, and then gives all of it.
class PeekedSource : public ByteSource {
 public:
  PeekedSource(ByteSource& source, std::size_t bytes);
  std::string_view next() override;

  /// At least `bytes` bytes, unless the input is shorter. Valid until `next` is called.
  [[nodiscard]] std::string_view start() const { return start_; }

 protected:
  void skip(std::size_t bytes) { start_.remove_prefix(bytes); }

 private:
  ByteSource& source_;
  std::string joined_;
  std::string_view start_;
};

/// Takes the byte order mark, if there is one, off the front of another source.
class UnmarkedSource final : public PeekedSource {
 public:
  explicit UnmarkedSource(ByteSource& source);

  /// The encoding that the mark named, as iconv spells it; empty if there was none.
  [[nodiscard]] std::string_view encoding() const { return encoding_; }

 private:
  std::string_view encoding_;
};

}  // namespace deltagate
