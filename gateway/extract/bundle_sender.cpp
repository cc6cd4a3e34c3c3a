#include "gateway/extract/bundle_sender.hpp"

#include <fmt/core.h>

#include <boost/locale/encoding_utf.hpp>
#include <cmath>
#include <random>

#include "datasource/text.hpp"

namespace deltagate::extract {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr Seconds firstBackoff{0.25};
constexpr Seconds longestBackoff{30};
constexpr std::chrono::hours longestRetryAfter{1};
constexpr std::size_t quotedAnswerBytes = 500;

bool isPassing(int status) {
  return status == 408 || status == 425 || status == 429 || (status >= 500 && status != 501);
}

/// Whether the status is about this bundle. Any other would meet the next one too.
bool isAboutContent(int status) {
  return status == 400 || status == 409 || status == 413 || status == 422;
}

bool shareKey(const Bundle& a, const Bundle& b) {
  auto left = a.keys.begin();
  auto right = b.keys.begin();
  while (left != a.keys.end() && right != b.keys.end() && *left != *right) {
    ++(*left < *right ? left : right);
  }
  return left != a.keys.end() && right != b.keys.end();
}

/// Spread, so that threads which failed together do not come back together.
Seconds backoff(std::uint64_t retry) {
  std::random_device chance;
  return std::min(longestBackoff, firstBackoff * std::exp2(static_cast<double>(retry))) *
         std::uniform_real_distribution(0.75, 1.0)(chance);
}

}  // namespace

std::string Bundle::idempotencyKey() const {
  Digest digest;
  digest.add(origin);
  digest.add(std::string_view(body).substr(listOffset, listBytes));
  const Digest::Value value = digest.value();
  return encodeHex({value.data(), value.size()});
}

client::Settings Receiver::settings() const {
  client::Settings settings = connection.clientSettings();
  settings.timeout = requestTimeout;
  settings.responseBytes = 64 * kibibyte;
  return settings;
}

client::Headers Receiver::headers() const {
  client::Headers headers = connection.allHeaders();
  if (std::ranges::none_of(headers, [](const auto& header) {
        return equalIgnoringCase(header.first, "Content-Type");
      })) {
    headers.emplace_back("Content-Type", "application/json");
  }
  return headers;
}

std::string Receiver::describe(const client::Response& response) const {
  std::string words = boost::locale::conv::utf_to_utf<char>(
      connection.redact(response.body).substr(0, quotedAnswerBytes));
  std::ranges::replace_if(words, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
  return fmt::format("{} answered {}: \"{}\".", client::showUrl(url), response.status, trim(words));
}

BundleSender::BundleSender(Run& run, Receiver receiver)
    : run_(run),
      receiver_(std::move(receiver)),
      settings_(receiver_.settings()),
      headers_(receiver_.headers()),
      onStop_(run.stopToken(), [this] { ending_.request_stop(); }) {}

BundleSender::~BundleSender() { ending_.request_stop(); }

void BundleSender::send(Bundle& bundle) {
  std::unique_lock lock(mutex_);
  await(lock, [&] {
    return waiting_.empty() && std::ranges::none_of(underWay_, [&](const Bundle& other) {
             return shareKey(bundle, other);
           });
  });
  if (spent_.empty()) {
    spent_.emplace_back();
  }
  waiting_.splice(waiting_.end(), spent_, spent_.begin());
  std::swap(waiting_.front(), bundle);
  if (threads_.size() < receiver_.maxThreads) {
    threads_.emplace_back([this] { work(); });
  }
  changed_.notify_all();
}

void BundleSender::drain() {
  std::unique_lock lock(mutex_);
  await(lock, [&] { return waiting_.empty() && underWay_.empty(); });
}

void BundleSender::await(std::unique_lock<std::mutex>& lock, const std::function<bool()>& ready) {
  changed_.wait(lock, ending_.get_token(), ready);
  if (failure_) {
    std::rethrow_exception(failure_);
  }
  if (ending_.stop_requested()) {
    run_.progress();  // which says that the job was stopped
  }
}

void BundleSender::work() {
  try {
    client::Connection connection(settings_);
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, ending_.get_token(), [&] { return !waiting_.empty(); }) &&
           !ending_.stop_requested()) {
      const auto bundle = waiting_.begin();
      underWay_.splice(underWay_.end(), waiting_, bundle);
      lock.unlock();
      changed_.notify_all();
      deliver(connection, *bundle);
      lock.lock();
      spent_.splice(spent_.begin(), underWay_, bundle);
      lock.unlock();
      changed_.notify_all();
      pause(receiver_.delay);
      lock.lock();
    }
  } catch (...) {
    {
      const std::lock_guard lock(mutex_);
      failure_ = failure_ ? failure_ : std::current_exception();
    }
    ending_.request_stop();
  }
}

/// The delay is meant, so it does not count towards the timeout.
void BundleSender::pause(Seconds time) {
  constexpr Seconds step(0.5);
  for (; time.count() > 0 && sleepFor(std::min(time, step), ending_.get_token()); time -= step) {
    run_.progress();
  }
}

void BundleSender::deliver(client::Connection& connection, const Bundle& bundle) {
  client::Headers headers = headers_;
  headers.emplace_back("Idempotency-Key", bundle.idempotencyKey());
  for (std::uint64_t retry = 0;; ++retry) {
    run_.verifyLeaseIfStale();
    const auto failed = attempt(connection, headers, bundle);
    if (!failed) {
      return;
    }
    const Seconds wait = std::max<Seconds>(backoff(retry), failed->second);
    const bool again = retry < receiver_.retries && wait <= longestRetryAfter;
    if (again) {
      run_.log(fmt::format("Bundle {}: {} Trying again in {:.1f} s.", bundle.number, failed->first,
                           wait.count()));
    }
    if (!again || !sleepFor(wait, ending_.get_token())) {
      throw Error(ErrorName::Failed, fmt::format("Bundle {} was given up at try {}. {}",
                                                 bundle.number, retry + 1, failed->first));
    }
  }
}

std::optional<std::pair<std::string, std::chrono::seconds>> BundleSender::attempt(
    client::Connection& connection, const client::Headers& headers, const Bundle& bundle) {
  client::Response response;
  try {
    response = connection.post(receiver_.url, headers, bundle.body, run_.stopToken());
  } catch (const Error& error) {
    if (!worthRetrying(error.name())) {
      throw;
    }
    return {{error.what(), {}}};
  }
  if (response.succeeded()) {
    run_.count({.records = bundle.records, .bundles = 1});
    return std::nullopt;
  }
  const std::string answer = receiver_.describe(response);
  if (isPassing(response.status)) {
    return {{answer, response.retryAfter().value_or(std::chrono::seconds(0))}};
  }
  const std::string refusal = fmt::format("Bundle {} was refused. {}", bundle.number, answer);
  if (!receiver_.park || !isAboutContent(response.status)) {
    throw Error(response.status == 413 ? ErrorName::TooLarge : ErrorName::Failed, refusal);
  }
  receiver_.park(bundle, Error(ErrorName::InvalidRecords, refusal));
  run_.count({.parked = bundle.records});
  return std::nullopt;
}

}  // namespace deltagate::extract
