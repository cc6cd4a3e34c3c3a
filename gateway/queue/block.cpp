#include "gateway/queue/block.hpp"

#include <fmt/core.h>
#include <lz4.h>
#include <xxhash.h>

#include <boost/endian/arithmetic.hpp>
#include <cstring>

#include "datasource/error.hpp"

namespace deltagate {
namespace {

namespace endian = boost::endian;

/// What a block starts with. The sender's name follows, and then the records.
struct Prefix {
  endian::little_uint64_t checksum;
  endian::little_uint64_t postedAt;
  endian::little_uint32_t records;
  endian::little_uint32_t version;
  endian::little_uint32_t plainBytes;
  std::uint8_t compressed;
  std::uint8_t endsMessage;
  std::uint8_t senderBytes;
};

/// Below this size, compressing costs more than it saves.
constexpr std::size_t compressFromBytes = 512;

Prefix prefixOf(std::string_view bytes) {
  Prefix prefix{};
  std::memcpy(&prefix, bytes.data(), sizeof prefix);
  return prefix;
}

std::uint64_t checksumOf(const StoredBlock& block) {
  const std::string_view covered = block.bytes.substr(sizeof(Prefix::checksum));
  return XXH3_64bits_withSeed(covered.data(), covered.size(),
                              block.lastSeq ^ std::rotl(block.message, 32));
}

[[noreturn]] void damaged(const StoredBlock& block) {
  throw Error(ErrorName::StoreDamaged,
              fmt::format("The stored records up to _seq {} are damaged. Restore the store from a "
                          "backup.",
                          block.lastSeq));
}

}  // namespace

std::string packBlock(const Batch& batch, std::uint32_t version, std::string_view sender) {
  sender = sender.substr(0, UINT8_MAX);
  Prefix prefix{};
  prefix.records = static_cast<std::uint32_t>(batch.records());
  prefix.version = version;
  prefix.plainBytes = static_cast<std::uint32_t>(batch.bytes().size());
  prefix.compressed = batch.bytes().size() >= compressFromBytes ? 1 : 0;
  prefix.senderBytes = static_cast<std::uint8_t>(sender.size());

  std::string packed(reinterpret_cast<const char*>(&prefix), sizeof prefix);
  packed += sender;
  if (prefix.compressed == 0) {
    packed += batch.bytes();
    return packed;
  }
  const int plainBytes = static_cast<int>(batch.bytes().size());
  const int room = LZ4_compressBound(plainBytes);
  const auto buffer =
      std::make_unique_for_overwrite<char[]>(static_cast<std::size_t>(room));  // NOLINT(*-c-arrays)
  const int size = LZ4_compress_default(batch.bytes().data(), buffer.get(), plainBytes, room);
  if (size <= 0) {
    throw Error(ErrorName::TooLarge, "A record is too large to be stored.");
  }
  packed.append(buffer.get(), static_cast<std::size_t>(size));
  return packed;
}

std::uint32_t countRecords(std::string_view packed) { return prefixOf(packed).records; }

StoredBlock sealBlock(std::string& packed, std::uint64_t lastSeq, std::uint64_t message,
                      bool endsMessage, Time postedAt) {
  const StoredBlock block{lastSeq, message, packed};
  Prefix prefix = prefixOf(packed);
  prefix.postedAt = toMicroseconds(postedAt);
  prefix.endsMessage = endsMessage ? 1 : 0;
  std::memcpy(packed.data(), &prefix, sizeof prefix);
  prefix.checksum = checksumOf(block);
  std::memcpy(packed.data(), &prefix, sizeof prefix);
  return block;
}

BlockHeader readBlockHeader(const StoredBlock& block) {
  if (block.bytes.size() < sizeof(Prefix) || prefixOf(block.bytes).checksum != checksumOf(block)) {
    damaged(block);
  }
  const Prefix prefix = prefixOf(block.bytes);
  return {.checksum = prefix.checksum,
          .records = prefix.records,
          .version = prefix.version,
          .postedAt = fromMicroseconds(prefix.postedAt),
          .endsMessage = prefix.endsMessage != 0,
          .sender = block.bytes.substr(sizeof prefix, prefix.senderBytes)};
}

void unpackBlock(const StoredBlock& block, Batch& batch) {
  const Prefix prefix = prefixOf(block.bytes);
  const std::string_view records = block.bytes.substr(sizeof prefix + prefix.senderBytes);
  char* const plain = batch.overwrite(prefix.records, prefix.plainBytes);
  const std::size_t size = prefix.compressed == 0
                               ? records.copy(plain, prefix.plainBytes)
                               : static_cast<std::size_t>(LZ4_decompress_safe(
                                     records.data(), plain, static_cast<int>(records.size()),
                                     static_cast<int>(prefix.plainBytes)));
  if (size != prefix.plainBytes) {
    damaged(block);
  }
}

}  // namespace deltagate
