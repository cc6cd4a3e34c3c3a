#include "gateway/queue/temporary_file.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <system_error>

#include "datasource/error.hpp"

namespace deltagate {
namespace {

[[noreturn]] void fail() {
  throw Error(ErrorName::Failed,
              fmt::format("Cannot keep records in a temporary file: {}. Set TMPDIR to "
                          "a folder with room for them.",
                          std::generic_category().message(errno)));
}

}  // namespace

TemporaryFile::TemporaryFile() {
  std::error_code unusable;
  std::string path = std::filesystem::temp_directory_path(unusable) / "deltagate-XXXXXX";
  errno = unusable.value();
  const int descriptor = unusable ? -1 : ::mkstemp(path.data());
  file_.reset(descriptor < 0 ? nullptr : ::fdopen(descriptor, "w+b"));
  if (!file_) {
    fail();
  }
  ::unlink(path.c_str());
}

void TemporaryFile::append(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size()) {
    fail();
  }
  size_ += bytes.size();
}

void TemporaryFile::read(std::uint64_t offset, std::span<char> out) const {
  if (std::fflush(file_.get()) != 0 || ::pread(::fileno(file_.get()), out.data(), out.size(),
                                               static_cast<off_t>(offset)) != std::ssize(out)) {
    fail();
  }
}

}  // namespace deltagate
