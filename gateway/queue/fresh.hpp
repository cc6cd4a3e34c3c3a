#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>

namespace deltagate {

/// How long a process trusts what it has read from the store.
inline constexpr std::chrono::milliseconds freshFor{20};

/// Whoever has committed a change calls this before reporting it. By then every `Fresh` in every
/// process has let go of the old state, so the change holds everywhere with no notification.
inline void waitUntilSeenEverywhere() { std::this_thread::sleep_for(freshFor); }

/// Values from the store, each kept for `freshFor`. Safe across threads.
template <class Value>
class Fresh {
 public:
  /// `load` is given the expired value, or an empty one, and may return it again. If it throws,
  /// nothing is kept, so unknown keys take no memory.
  template <class Load>
  Value get(std::string_view key, const Load& load) {
    const auto asked = std::chrono::steady_clock::now();
    Value value{};
    {
      const std::lock_guard lock(mutex_);
      if (const auto found = kept_.find(key); found != kept_.end()) {
        Kept& kept = found->second;
        if (asked < kept.renewFrom) {
          return kept.value;
        }
        // This caller renews it early, so that the others need not all do so when it expires.
        kept.renewFrom = kept.until;
        value = kept.value;
      }
    }
    value = load(value);
    const std::lock_guard lock(mutex_);
    kept_.insert_or_assign(std::string(key),
                           Kept{value, asked + freshFor * 3 / 4, asked + freshFor});
    return value;
  }

 private:
  struct Kept {
    Value value;
    std::chrono::steady_clock::time_point renewFrom;
    std::chrono::steady_clock::time_point until;
  };

  std::mutex mutex_;
  std::map<std::string, Kept, std::less<>> kept_;
};

}  // namespace deltagate
