#include "gateway/queue/digest.hpp"

#include <xxhash.h>

#include <bit>

namespace deltagate {

void freeDigestState(XXH3_state_s* state) { XXH3_freeState(state); }

Digest::Digest() : state_(XXH3_createState()) {
  if (XXH3_128bits_reset(state_.get()) != XXH_OK) {
    throw std::bad_alloc();
  }
}

void Digest::add(std::string_view bytes) {
  XXH3_128bits_update(state_.get(), bytes.data(), bytes.size());
}

Digest::Value Digest::value() const {
  XXH128_canonical_t canonical{};
  XXH128_canonicalFromHash(&canonical, XXH3_128bits_digest(state_.get()));
  return std::bit_cast<Value>(canonical);
}

}  // namespace deltagate
