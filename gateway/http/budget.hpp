#pragma once

#include <condition_variable>
#include <mutex>

#include "gateway/http/settings.hpp"

namespace deltagate::http {

/// Bounds the bytes of all messages in flight. They are charged as they arrive, so a sender that
/// announces much and stalls holds nothing. Safe across threads.
///
/// Room for one whole message is held back for the first that has to wait, so half-read messages
/// cannot block each other for good. A quarter of the rest is for the start of a message only, so
/// large ones cannot starve small ones.
class Budget {
 public:
  explicit Budget(const Settings& settings);

  /// One message's share, which it gives back when it goes.
  class Share {
   public:
    explicit Share(Budget& budget) : budget_(budget) {}
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share();

    /// Waits for room. Throws BUSY if there is none within the timeout.
    void add(std::size_t bytes);

   private:
    Budget& budget_;
    std::size_t sharedBytes_ = 0;
    bool holdsReserve_ = false;
  };

 private:
  std::size_t sharedLimit_;
  std::chrono::seconds patience_;
  std::mutex mutex_;
  std::condition_variable released_;
  std::size_t sharedBytes_ = 0;
  bool reserveTaken_ = false;
};

}  // namespace deltagate::http
