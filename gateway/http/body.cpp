#include "gateway/http/body.hpp"

#include <fmt/core.h>
#define ZLIB_CONST
#include <zlib.h>

#include "datasource/text.hpp"

namespace deltagate::http {
namespace {

/// Undoes gzip and deflate.
class Inflater final : public ByteSource {
 public:
  explicit Inflater(ByteSource& packed) : packed_(packed), buffer_(64 * kibibyte, '\0') {
    refill();
    // .NET sends "deflate" bare, with neither gzip's header nor zlib's.
    const unsigned first = stream_.avail_in == 0 ? 0 : *stream_.next_in;
    const bool bare = first != 0x1F && (first & 0x8FU) != Z_DEFLATED;
    if (inflateInit2(&stream_, bare ? -MAX_WBITS : MAX_WBITS + 32) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() override { inflateEnd(&stream_); }

  std::string_view next() override {
    stream_.next_out = reinterpret_cast<Bytef*>(buffer_.data());
    stream_.avail_out = static_cast<uInt>(buffer_.size());
    while (stream_.avail_out == buffer_.size()) {
      const bool more = stream_.avail_in != 0 || refill();
      if (status_ == Z_STREAM_END && !more) {
        break;
      }
      if (status_ == Z_STREAM_END) {
        inflateReset(&stream_);  // gzip allows several members
      }
      status_ = inflate(&stream_, Z_NO_FLUSH);
      if (status_ != Z_OK && status_ != Z_STREAM_END) {
        throw Error(ErrorName::MalformedMessage,
                    fmt::format("The compressed body cannot be read: {}. Nothing was posted.",
                                stream_.msg == nullptr ? "it ends early" : stream_.msg));
      }
    }
    return {buffer_.data(), buffer_.size() - stream_.avail_out};
  }

 private:
  bool refill() {
    const std::string_view piece = packed_.next();
    stream_.next_in = reinterpret_cast<const Bytef*>(piece.data());
    stream_.avail_in = static_cast<uInt>(piece.size());
    return !piece.empty();
  }

  ByteSource& packed_;
  std::string buffer_;
  z_stream stream_{};
  int status_ = Z_OK;
};

}  // namespace

ArrivingBody::ArrivingBody(ByteSource& wire, std::string_view contentEncoding,
                           std::uint64_t announcedBytes, BodyMemory& memory)
    : wire_(wire),
      encoding_(lowerCase(contentEncoding)),
      announcedBytes_(announcedBytes),
      memory_(memory),
      share_(memory.budget) {
  if (announcedBytes <= limit::keptBodyBytes) {
    copy_ = memory.copies.borrow();
    copy_->clear();
  }
}

void ArrivingBody::checkSize(std::uint64_t bytes) const {
  if (bytes > memory_.messageBytes) {
    throw Error(ErrorName::TooLarge,
                fmt::format("The message is over the limit of {} MiB. Send its records in several "
                            "messages, or raise --max-message-mib. Nothing was posted.",
                            memory_.messageBytes / mebibyte));
  }
}

std::string_view ArrivingBody::decodeNext() {
  if (encoding_.empty() || encoding_ == "identity") {
    return wire_.next();
  }
  if (encoding_ != "gzip" && encoding_ != "x-gzip" && encoding_ != "deflate") {
    throw Error(
        ErrorName::MalformedMessage,
        fmt::format("The Content-Encoding {} is neither gzip nor deflate.", quote(encoding_)));
  }
  if (!inflated_) {
    inflated_ = std::make_unique<Inflater>(wire_);
  }
  return inflated_->next();
}

std::string_view ArrivingBody::next() {
  Pool<std::string>::Loan copy = std::move(copy_);  // which is incomplete if this throws
  checkSize(announcedBytes_);
  const std::string_view piece = decodeNext();
  checkSize(size_ += piece.size());
  if (!piece.empty()) {
    share_.add(piece.size());
  }
  if (copy && size_ <= limit::keptBodyBytes) {
    copy->append(piece);
    copy_ = std::move(copy);
  }
  return piece;
}

std::optional<std::string_view> ArrivingBody::whole() {
  try {
    while (copy_ && !next().empty()) {
    }
  } catch (const Error&) {
    return std::nullopt;
  }
  return copy_ ? std::optional<std::string_view>(*copy_) : std::nullopt;
}

}  // namespace deltagate::http
