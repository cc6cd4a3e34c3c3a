#pragma once

#include <array>
#include <string_view>

#include "datasource/handle.hpp"

struct XXH3_state_s;

namespace deltagate {

void freeDigestState(XXH3_state_s* state);

/// XXH3 with 128 bits: tells whether content is the same. It is no defence against a forger.
class Digest {
 public:
  using Value = std::array<char, 16>;

  Digest();
  void add(std::string_view bytes);
  [[nodiscard]] Value value() const;

 private:
  Handle<XXH3_state_s, freeDigestState> state_;
};

}  // namespace deltagate
