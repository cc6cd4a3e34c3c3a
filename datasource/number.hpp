#pragma once

#include "datasource/value.hpp"

// The part of `readValue` and `compareValues` that knows numbers. Texts are trimmed and not empty.

namespace deltagate {

Reading readInteger(const Field& field, std::string_view text, char* out, std::string& why);
Reading readDecimal(const Field& field, std::string_view text, char* out, std::string& why);
Reading readDouble(std::string_view text, char* out, std::string& why);

std::weak_ordering compareDecimals(std::string_view a, std::string_view b);

}  // namespace deltagate
