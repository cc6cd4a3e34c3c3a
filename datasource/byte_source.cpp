#include "datasource/byte_source.hpp"

#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "datasource/error.hpp"
#include "datasource/limits.hpp"

namespace deltagate {

std::string ByteSource::readAll(std::size_t maxBytes) {
  std::string bytes;
  for (std::string_view piece = next(); !piece.empty(); piece = next()) {
    if (bytes.size() + piece.size() > maxBytes) {
      throw Error(ErrorName::TooLarge, fmt::format("The input has over {} bytes.", maxBytes));
    }
    bytes += piece;
  }
  return bytes;
}

FileSource::FileSource(std::filesystem::path path)
    : path_(std::move(path)),
      buffer_(128 * kibibyte, '\0'),
      file_(std::fopen(path_.c_str(), "rbe")) {
  if (!file_) {
    fail();
  }
}

std::string_view FileSource::next() {
  const std::size_t size = std::fread(buffer_.data(), 1, buffer_.size(), file_.get());
  if (std::ferror(file_.get()) != 0) {
    fail();
  }
  return {buffer_.data(), size};
}

void FileSource::fail() const {
  throw Error(ErrorName::Failed, fmt::format("Cannot read {}: {}.", path_.string(),
                                             std::generic_category().message(errno)));
}

PeekedSource::PeekedSource(ByteSource& source, std::size_t bytes)
    : source_(source), start_(source.next()) {
  if (start_.size() < bytes) {
    joined_ = start_;
    for (bool more = !start_.empty(); more && joined_.size() < bytes;) {
      const std::string_view piece = source.next();
      joined_ += piece;
      more = !piece.empty();
    }
    start_ = joined_;
  }
}

std::string_view PeekedSource::next() {
  return start_.empty() ? source_.next() : std::exchange(start_, {});
}

UnmarkedSource::UnmarkedSource(ByteSource& source) : PeekedSource(source, 4) {
  using namespace std::string_view_literals;
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 5> marks{{
      {"\xEF\xBB\xBF"sv, "UTF-8"},
      {"\xFF\xFE\0\0"sv, "UTF-32LE"},
      {"\0\0\xFE\xFF"sv, "UTF-32BE"},
      {"\xFF\xFE"sv, "UTF-16LE"},
      {"\xFE\xFF"sv, "UTF-16BE"},
  }};
  for (const auto& [mark, encoding] : marks) {
    if (start().starts_with(mark)) {
      skip(mark.size());
      encoding_ = encoding;
      return;
    }
  }
}

}  // namespace deltagate
