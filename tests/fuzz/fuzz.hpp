#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>

#include "datasource/definition.hpp"

namespace deltagate::fuzz {

/// What each target defines. Anything that it throws is a finding.
void tryInput(std::string_view input);

inline DataSource sample(const std::string& name) {
  return readDataSource(*Section::load(SAMPLES + name + ".toml").section("datasource"));
}

inline void require(bool holds) {
  if (!holds) {
    std::abort();
  }
}

}  // namespace deltagate::fuzz

// NOLINTNEXTLINE(misc-definitions-in-headers): each program includes this once
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  deltagate::fuzz::tryInput({reinterpret_cast<const char*>(data), size});
  return 0;
}
