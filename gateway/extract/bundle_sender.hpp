#pragma once

#include <condition_variable>
#include <list>

#include "gateway/extract/connection.hpp"
#include "gateway/extract/run.hpp"

namespace deltagate::extract {

struct Bundle {
  std::uint64_t number = 0;
  std::uint64_t records = 0;
  std::string body;
  /// Where the list of records stands in the body.
  std::size_t listOffset = 0;
  std::size_t listBytes = 0;
  /// With the records, this makes the Idempotency-Key.
  std::string origin;
  /// Sorted hashes. Two bundles that share one are never under way together.
  std::vector<std::size_t> keys;

  [[nodiscard]] std::string idempotencyKey() const;
};

struct Receiver {
  Connection connection;
  /// With its path.
  std::string url;
  std::size_t maxThreads = 1;
  std::chrono::duration<double> delay{};
  std::chrono::seconds requestTimeout{};
  std::uint64_t retries = 0;
  /// If set, it takes a bundle that the receiver has refused, and the job goes on.
  std::function<void(const Bundle&, const Error&)> park;

  /// These read the connection's secrets.
  [[nodiscard]] client::Settings settings() const;
  [[nodiscard]] client::Headers headers() const;
  /// The receiver's own words, on one line and without our secrets.
  [[nodiscard]] std::string describe(const client::Response& response) const;
};

/// Posts bundles on up to `maxThreads` threads, and counts those that arrive. After a failure no
/// further request starts; those under way are awaited, so that the count is right.
class BundleSender {
 public:
  BundleSender(Run& run, Receiver receiver);
  BundleSender(const BundleSender&) = delete;
  BundleSender& operator=(const BundleSender&) = delete;
  ~BundleSender();

  /// Waits for the bundle's turn, and swaps it for a spent one. These throw an earlier failure,
  /// as TOO_LARGE if a bundle was too large for the receiver.
  void send(Bundle& bundle);
  void drain();

 private:
  void work();
  void deliver(client::Connection& connection, const Bundle& bundle);
  /// What went wrong, if another try may help, and how long the receiver wants us to wait.
  std::optional<std::pair<std::string, std::chrono::seconds>> attempt(
      client::Connection& connection, const client::Headers& headers, const Bundle& bundle);
  void pause(std::chrono::duration<double> time);
  void await(std::unique_lock<std::mutex>& lock, const std::function<bool()>& ready);

  Run& run_;
  Receiver receiver_;
  client::Settings settings_;
  client::Headers headers_;
  std::stop_source ending_;
  std::stop_callback<std::function<void()>> onStop_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  /// At most one waits. Bundles move from list to list, and keep their memory.
  std::list<Bundle> waiting_;
  std::list<Bundle> underWay_;
  std::list<Bundle> spent_;
  std::exception_ptr failure_;
  std::vector<std::jthread> threads_;
};

}  // namespace deltagate::extract
