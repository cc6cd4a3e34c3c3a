#pragma once

#include <cstdint>

namespace deltagate {

/// Whose database it is, which decides the names of its errors: the store's own, or FAILED.
enum class DatabaseOwner : std::uint8_t { Store, User };

}  // namespace deltagate
