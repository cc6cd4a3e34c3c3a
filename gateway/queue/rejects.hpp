#pragma once

#include <boost/json/fwd.hpp>
#include <map>
#include <stop_token>

#include "datasource/error.hpp"
#include "datasource/limits.hpp"
#include "gateway/queue/clock.hpp"
#include "gateway/queue/status.hpp"

// A reject is a refused message, whose sender was told and still has it, or a parked bundle, which
// may be the only copy. So limits push old messages out, but never a bundle.

namespace deltagate {

/// For each DataSource, and each extraction.
namespace limit {
inline constexpr std::size_t openRejects = 1000;
inline constexpr std::size_t rejectedMessageBytes = 64 * mebibyte;
inline constexpr std::size_t parkedBundleBytes = 256 * mebibyte;
inline constexpr std::chrono::days rejectedMessageLifetime{30};
}  // namespace limit

struct RejectOwner {
  enum class Kind : std::uint8_t { DataSource, Extraction };

  Kind kind = Kind::DataSource;
  std::string name;

  static RejectOwner of(const Queue& queue) { return {Kind::DataSource, queue.source().name}; }
  auto operator<=>(const RejectOwner&) const = default;
};

struct Reject {
  /// Given by `keepReject`, like `keptAt` and `bytes`. It is never used again.
  std::uint64_t id = 0;
  RejectOwner owner;
  Time keptAt;
  /// The user's name; for a bundle, which job parked it.
  std::string sender;
  /// As it was first sent; for a bundle, its Idempotency-Key.
  std::string messageId;
  /// A SOAP request was not read as far as its MESSAGE_ID, which would overrule `messageId`.
  bool idMayBeInBody = false;
  /// How to read the body: "soap", "json" or "csv", and what the request said about it.
  std::string format;
  FileSettings settings;
  /// For a bundle, what its extraction needs to send it again. It must hold no secret.
  std::string target;
  Error error{ErrorName::Failed, ""};
  /// The size of the body; nothing if that was not kept.
  std::optional<std::uint64_t> bytes;
};

/// Keeps a reject, whose body holds no credentials, and returns its ID. If an open one has the same
/// owner, message ID and body, that one's ID is returned. For a bundle past a limit it throws
/// CONFLICT and keeps nothing. Take no further lock after this call.
std::uint64_t keepReject(Transaction& transaction, const Reject& reject,
                         std::optional<std::string_view> body);
std::uint64_t keepReject(Store& store, const Reject& reject, std::optional<std::string_view> body);

/// Whether a message that was refused for this reason could be mended and posted again.
bool worthKeeping(const Error& error);

/// Keeps a refused message, and returns its error with the reject's ID in the text; or as it is, if
/// the message cannot be kept. A body that mentions a UsernameToken is left out.
Error keepRefusal(Store& store, const Reject& reject, std::optional<std::string_view> body);

/// Reads an ID as users give it. These throw NOT_FOUND.
std::uint64_t readRejectId(std::string_view text);
Reject loadReject(Snapshot& snapshot, std::uint64_t id);
Reject loadReject(Store& store, std::uint64_t id);
std::string loadRejectBody(Store& store, std::uint64_t id);
void dismissReject(Store& store, std::uint64_t id);

/// How many are open, for each owner that has any.
using RejectCounts = std::map<RejectOwner, std::uint64_t>;
RejectCounts countRejects(Snapshot& snapshot);
std::uint64_t countRejects(Snapshot& snapshot, const RejectOwner& owner);

struct RejectList {
  std::uint64_t open = 0;
  /// The newest first, each with its first problem only.
  std::vector<Reject> newest;
};

/// Lists `count` of those whose owner is `wanted`.
RejectList listRejects(Store& store, std::size_t count,
                       const std::function<bool(const RejectOwner&)>& wanted);

/// Deletes the messages that were kept `limit::rejectedMessageLifetime` before `time`.
void deleteExpiredRejects(Store& store, Time time, const std::stop_token& stop = {});

/// `{"id", "datasource" or "extraction", "kept_at", "sender", "message_id", "error", ...}`
boost::json::object toJson(const Reject& reject);
boost::json::object toJson(const RejectList& list);
/// A queue's status, with the number of its open rejects.
boost::json::object toJson(const QueueStatus& status, std::uint64_t openRejects);

}  // namespace deltagate
