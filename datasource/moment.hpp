#pragma once

#include "datasource/value.hpp"

// The part of `readValue` that knows dates and times. Texts are trimmed and not empty.

namespace deltagate {

Reading readDate(std::string_view text, char* out, std::string& why);
Reading readTime(const Field& field, std::string_view text, char* out, std::string& why);
Reading readDateTime(std::string_view text, char* out, std::string& why);
Reading readInstant(std::string_view text, char* out, std::string& why);

}  // namespace deltagate
