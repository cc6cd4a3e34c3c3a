#pragma once

#include <string>

#include "datasource/value.hpp"

namespace deltagate::extract {

/// Writes the exact sum of two canonical numbers to `out`, which may hold one of them. Throws
/// INVALID_RECORDS if the field cannot hold it.
void addUp(const Field& field, std::string_view a, std::string_view b, std::string& out);

inline bool isZero(std::string_view number) {
  return number.find_first_not_of("0.") == std::string_view::npos;
}

}  // namespace deltagate::extract
