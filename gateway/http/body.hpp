#pragma once

#include "datasource/pool.hpp"
#include "gateway/http/budget.hpp"
#include "gateway/http/request.hpp"

namespace deltagate::http {

/// What the bodies of all requests share.
struct BodyMemory {
  explicit BodyMemory(const Settings& settings)
      : budget(settings), messageBytes(settings.messageBytes) {}

  Budget budget;
  std::size_t messageBytes;
  Pool<std::string> copies{16};
};

/// Makes a `Body` of the bytes on the wire: inflates them, and holds them to the limits.
class ArrivingBody final : public Body {
 public:
  /// `announcedBytes` is 0 if the length is not known beforehand.
  ArrivingBody(ByteSource& wire, std::string_view contentEncoding, std::uint64_t announcedBytes,
               BodyMemory& memory);

  std::string_view next() override;
  std::optional<std::string_view> whole() override;

 private:
  std::string_view decodeNext();
  void checkSize(std::uint64_t bytes) const;

  ByteSource& wire_;
  std::string encoding_;
  std::unique_ptr<ByteSource> inflated_;
  std::uint64_t announcedBytes_;
  BodyMemory& memory_;
  Budget::Share share_;
  std::size_t size_ = 0;
  Pool<std::string>::Loan copy_;
};

}  // namespace deltagate::http
