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

UnmarkedSource::UnmarkedSource(ByteSource& source) : source_(source), first_(source.next()) {
  using namespace std::string_view_literals;
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 5> marks{{
      {"\xEF\xBB\xBF"sv, "UTF-8"},
      {"\xFF\xFE\0\0"sv, "UTF-32LE"},
      {"\0\0\xFE\xFF"sv, "UTF-32BE"},
      {"\xFF\xFE"sv, "UTF-16LE"},
      {"\xFE\xFF"sv, "UTF-16BE"},
  }};
  for (std::string_view piece = first_; !piece.empty() && first_.size() < 4;) {
    joined_ = std::string(first_);
    piece = source.next();
    first_ = joined_ += piece;
  }
  for (const auto& [mark, encoding] : marks) {
    if (first_.starts_with(mark)) {
      first_.remove_prefix(mark.size());
      encoding_ = encoding;
      return;
    }
  }
}

std::string_view UnmarkedSource::next() {
  return first_.empty() ? source_.next() : std::exchange(first_, {});
}

}  // namespace deltagate
