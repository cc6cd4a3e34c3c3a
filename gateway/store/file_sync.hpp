#pragma once

#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <system_error>

#include "datasource/error.hpp"
#include "datasource/handle.hpp"

namespace deltagate {

/// Throws FAILED, with the cause that `errno` gives, unless a call that writes has succeeded.
inline void requireWritten(bool succeeded, const std::filesystem::path& path) {
  if (!succeeded) {
    const std::string cause = std::generic_category().message(errno);
    throw Error(ErrorName::Failed, "Cannot write " + path.string() + ": " + cause + ".");
  }
}

/// Makes the names in a directory survive a power cut.
inline void syncDirectory(const std::filesystem::path& path) {
  const Handle<std::FILE, std::fclose> directory(std::fopen(path.c_str(), "re"));
  requireWritten(directory && fsync(fileno(directory.get())) == 0, path);
}

}  // namespace deltagate
