#include <fmt/core.h>

#include <boost/algorithm/string/split.hpp>
#include <boost/container_hash/hash.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

#include "datasource/json_records.hpp"
#include "datasource/text.hpp"
#include "gateway/extract/bundle_sender.hpp"
#include "gateway/extract/destination.hpp"
#include "gateway/extract/parked.hpp"

namespace deltagate::extract {
namespace {

constexpr std::int64_t largestBundle = 1'000'000;
/// A bundle ends early at this size.
constexpr std::size_t bundleBytes = 64 * mebibyte;
constexpr std::int64_t mostThreads = 64;
constexpr std::int64_t longestWaitSeconds = 3600;

std::uint64_t readCount(const Section& table, std::string_view key,
                        std::optional<std::uint64_t> override, std::int64_t otherwise,
                        std::int64_t most) {
  if (override && (*override == 0 || std::cmp_greater(*override, most))) {
    throw Error(ErrorName::InvalidRequest, fmt::format("`{}` must be from 1 to {}.", key, most));
  }
  return override.value_or(table.integer(key, 1, most).value_or(otherwise));
}

std::chrono::duration<double> readDelay(const Section& table, std::optional<double> override) {
  const double delay = override.value_or(table.number("delay").value_or(0));
  if (delay >= 0 && delay <= longestWaitSeconds) {
    return std::chrono::duration<double>(delay);
  }
  const std::string why = fmt::format("`delay` must be from 0 to {} seconds.", longestWaitSeconds);
  if (!override) {
    table.refuse("delay", why);
  }
  throw Error(ErrorName::InvalidRequest, why);
}

/// Slashes part a path's segments, and all else in it is text. A topic is one segment.
std::string joinUrl(const std::string& url, std::string path, const std::string& topic) {
  std::vector<std::string> segments;
  if (!path.empty()) {
    boost::split(segments, path.erase(0, path.find_first_not_of('/')),
                 [](char c) { return c == '/'; });
  } else if (!topic.empty()) {
    segments = {topic.substr(topic.starts_with('/') ? 1 : 0)};
  }
  const std::size_t query = std::min(url.find_first_of("?#"), url.size());
  std::string joined = url.substr(0, query);
  for (const std::string& segment : segments) {
    if (segment == "." || segment == "..") {
      throw Error(ErrorName::InvalidRequest,
                  "A path or topic must not step out of the receiver's URL with . or ..");
    }
    joined.append(joined.ends_with('/') ? "" : "/")
        .append(boost::urls::encode(segment, boost::urls::unreserved_chars + "=:@,"));
  }
  return joined + url.substr(query);
}

std::string topicOf(const Section& table, const Overrides& overrides) {
  return overrides.topic.value_or(table.text("topic").value_or(""));
}

Receiver readReceiver(Store& store, const Section& table, const Overrides& overrides) {
  const Connection connection = receiverOf(store, table);
  const std::string path = overrides.path.value_or(table.text("path").value_or(""));
  return {
      connection,
      joinUrl(connection.url, path.empty() ? connection.path : path, topicOf(table, overrides)),
      readCount(table, "max_threads", overrides.maxThreads, 1, mostThreads),
      readDelay(table, overrides.delay),
      std::chrono::seconds(table.integer("request_timeout", 1, longestWaitSeconds).value_or(60)),
      static_cast<std::uint64_t>(table.integer("retries", 0, 1000).value_or(8))};
}

class HttpDestination final : public Destination {
 public:
  explicit HttpDestination(const DestinationSettings& settings)
      : shape_(settings.shape), writer_(shape_.fields, shape_.modeName) {
    const Section& table = settings.extraction.destination;
    receiver_ = readReceiver(settings.queues.store, table, settings.overrides);
    topic_ = topicOf(table, settings.overrides);
    bundleSize_ =
        readCount(table, "bundle_size", settings.overrides.bundleSize, 1000, largestBundle);
    bare_ = table.choice("body", {"object", "array"}) == 1U;
    parks_ = table.choice("on_reject", {"stop", "park"}) == 1U;
    for (std::size_t i = 0; i < shape_.fields.size(); ++i) {
      if (shape_.fields[i].key) {
        key_.push_back(i);
      }
    }
    ordered_ = shape_.isDelta() && receiver_.maxThreads > 1 && (!key_.empty() || shape_.partOfKey);
  }

  Position open(Run& run, const Bookmark& bookmark, std::uint64_t confirmedSeq) override {
    const std::string& name = run.extraction().name;
    head_ = R"({"extraction":)";
    appendJsonString(head_, name);
    appendJsonString(head_ += R"(,"topic":)", topic_);
    head_ += fmt::format(R"(,"job":{},"bundle":)", run.job().id);
    load_ = fmt::format("{} {}", lowerCase(name), toMicroseconds(bookmark.loadedAt));
    bundles_ = run.counts().bundles;
    if (parks_) {
      receiver_.park = [&run](const Bundle& bundle, const Error& error) {
        park(run, bundle, error);
      };
    }
    sender_.emplace(run, receiver_);
    run.log(fmt::format("Posting to {}.", client::showUrl(receiver_.url)));
    return {confirmedSeq};
  }

  [[nodiscard]] std::optional<std::uint64_t> bundleSize() const override { return bundleSize_; }

  void begin(const Cut& cut) override { cutAt_ = cut.bundleSize; }

  void add(const Record& record) override {
    if (bundle_.records++ == 0) {
      bundle_.number = ++bundles_;
      bundle_.body.assign(bare_ ? "" : fmt::format(R"({}{},"records":)", head_, bundle_.number));
      bundle_.listOffset = bundle_.body.size();
    }
    bundle_.body += bundle_.records == 1 ? '[' : ',';
    writer_.append(bundle_.body, record);
    if (ordered_) {
      std::size_t hash = 0;
      for (const std::size_t i : key_) {
        boost::hash_combine(hash, record.cells[i].value_or(""));
      }
      bundle_.keys.push_back(hash);
    }
    if (bundle_.records == cutAt_ || bundle_.body.size() - bundle_.listOffset >= bundleBytes) {
      send();
    }
  }

  void commit(const Position& /*end*/) override {
    if (bundle_.records != 0) {
      send();
    }
    sender_->drain();
  }

 private:
  static void park(Run& run, const Bundle& bundle, const Error& error) {
    Reject reject{.owner = {RejectOwner::Kind::Extraction, run.extraction().name},
                  .sender = fmt::format("job {}", run.job().id),
                  .messageId = bundle.idempotencyKey(),
                  .format = "json",
                  .target = boost::json::serialize(toJson(run.job().overrides)),
                  .error = error};
    run.commit([&](Transaction& transaction) {
      reject.id = keepReject(transaction, reject, bundle.body);
    });
    run.log(fmt::format("{} It is parked as the reject {}.", error.what(), reject.id));
  }

  void send() {
    bundle_.body += ']';
    bundle_.listBytes = bundle_.body.size() - bundle_.listOffset;
    bundle_.body += bare_ ? "" : "}";
    // A delta's `_seq` tells it from any other, but a table can hold the same rows twice.
    bundle_.origin = shape_.isDelta() ? load_ : fmt::format("{} {}", load_, bundle_.number);
    std::ranges::sort(bundle_.keys);
    sender_->send(bundle_);
    bundle_.records = 0;
    bundle_.keys.clear();
  }

  const Shape& shape_;
  JsonRecordWriter writer_;
  Receiver receiver_;
  std::string topic_;
  std::uint64_t bundleSize_ = 0;
  bool bare_ = false;
  bool parks_ = false;
  bool ordered_ = false;
  std::vector<std::size_t> key_;

  std::string head_;
  std::string load_;
  std::uint64_t cutAt_ = 0;
  std::uint64_t bundles_ = 0;
  Bundle bundle_;
  std::optional<BundleSender> sender_;
};

}  // namespace

void resendParked(Store& store, const Reject& reject, const std::optional<std::string>& mended) {
  const Receiver receiver =
      readReceiver(store, loadExtraction(store, reject.owner.name).destination,
                   overridesFromJson(boost::json::parse(reject.target)));
  Bundle bundle{.body = loadRejectBody(store, reject.id), .origin = reject.messageId};
  const bool same = !mended || mended == bundle.body;
  bundle.body = mended.value_or(bundle.body);
  bundle.listBytes = bundle.body.size();
  client::Headers headers = receiver.headers();
  headers.emplace_back("Idempotency-Key", same ? reject.messageId : bundle.idempotencyKey());
  const client::Response response =
      client::Connection(receiver.settings()).post(receiver.url, headers, bundle.body);
  if (!response.succeeded()) {
    throw Error(ErrorName::Failed, receiver.describe(response) + " The bundle stays parked.");
  }
  dismissReject(store, reject.id);
}

DestinationKind httpDestination() {
  return {
      "http",
      {"connection", "url", "path", "topic"},
      {"bundle_size", "max_threads", "delay", "body", "on_reject", "retries", "request_timeout"},
      [](const auto& settings) { return std::make_unique<HttpDestination>(settings); }};
}

}  // namespace deltagate::extract
