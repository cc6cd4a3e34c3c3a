#pragma once

#include <memory>
#include <mutex>
#include <vector>

namespace deltagate {

/// Lends out things that are costly to make, the most recently used first, since its memory is
/// the warmest. Safe across threads. A loan must not outlive its pool.
template <class T>
class Pool {
  struct Return {
    Pool* pool = nullptr;
    void operator()(T* thing) const { pool->takeBack(std::unique_ptr<T>(thing)); }
  };

 public:
  using Loan = std::unique_ptr<T, Return>;

  /// Keeps at most `idleLimit` things that nobody uses.
  explicit Pool(std::size_t idleLimit) : idleLimit_(idleLimit) { idle_.reserve(idleLimit); }

  /// Calls `make`, which returns a `std::unique_ptr<T>`, if nothing is idle.
  template <class Make>
  Loan borrow(const Make& make) {
    {
      const std::lock_guard lock(mutex_);
      if (!idle_.empty()) {
        Loan loan(idle_.back().release(), Return{this});
        idle_.pop_back();
        return loan;
      }
    }
    return Loan(make().release(), Return{this});
  }

  Loan borrow() {
    return borrow([] { return std::make_unique<T>(); });
  }

  /// Ends a loan of something that must not be used again.
  static void discard(Loan& loan) { std::default_delete<T>()(loan.release()); }

  void clear() {
    const std::lock_guard lock(mutex_);
    idle_.clear();
  }

 private:
  void takeBack(std::unique_ptr<T> thing) {
    const std::lock_guard lock(mutex_);
    if (idle_.size() < idleLimit_) {
      idle_.push_back(std::move(thing));
    }
  }

  std::size_t idleLimit_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<T>> idle_;
};

}  // namespace deltagate
