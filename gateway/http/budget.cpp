#include "gateway/http/budget.hpp"

#include "datasource/error.hpp"

namespace deltagate::http {

Budget::Budget(const Settings& settings)
    : sharedLimit_(settings.inFlightBytes -
                   std::min(settings.messageBytes, settings.inFlightBytes / 2)),
      patience_(settings.timeout) {}

void Budget::Share::add(std::size_t bytes) {
  if (holdsReserve_) {
    return;
  }
  const bool small = sharedBytes_ + bytes <= mebibyte;
  const std::size_t limit = small ? budget_.sharedLimit_ : budget_.sharedLimit_ / 4 * 3;
  const auto fits = [&] { return budget_.sharedBytes_ + bytes <= limit; };
  std::unique_lock lock(budget_.mutex_);
  if (!budget_.released_.wait_for(lock, budget_.patience_,
                                  [&] { return fits() || !budget_.reserveTaken_; })) {
    throw Error(ErrorName::Busy,
                "The gateway is busy with other large messages. Nothing was "
                "posted; send this one again later.");
  }
  if (fits()) {
    budget_.sharedBytes_ += bytes;
    sharedBytes_ += bytes;
  } else {
    holdsReserve_ = budget_.reserveTaken_ = true;
  }
}

Budget::Share::~Share() {
  if (sharedBytes_ != 0 || holdsReserve_) {
    const std::lock_guard lock(budget_.mutex_);
    budget_.sharedBytes_ -= sharedBytes_;
    budget_.reserveTaken_ = budget_.reserveTaken_ && !holdsReserve_;
    budget_.released_.notify_all();
  }
}

}  // namespace deltagate::http
