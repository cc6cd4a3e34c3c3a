#pragma once

#include "gateway/queue/fresh.hpp"
#include "gateway/queue/queue.hpp"

namespace deltagate {

struct Activation {
  enum class Outcome : std::uint8_t { Created, Changed, Unchanged };

  Outcome outcome = Outcome::Unchanged;
  QueuePtr queue;
};

/// What `remove` does about records that a subscriber has not confirmed, or that have none.
enum class IfUnconfirmed : std::uint8_t { Refuse, Drop };

/// The active DataSources. A change holds in every process once its call has returned. Safe
/// across threads.
class Catalog {
 public:
  explicit Catalog(Store& store) : store_(store) {}

  /// By the name of the file DataSource or the XML DataSource, in any case. Cheap enough for every
  /// request. Throws UNKNOWN_DATASOURCE.
  QueuePtr find(std::string_view name);

  /// In the order of their names, without the internal ones.
  std::vector<QueuePtr> list();

  /// Throws CONFLICT for a change that queued records or subscribers would not survive.
  Activation activate(const DataSource& source);

  void remove(std::string_view name, IfUnconfirmed ifUnconfirmed);

 private:
  Store& store_;
  Fresh<QueuePtr> found_;
};

/// The scope of a transaction that activates or removes a definition of any kind.
inline constexpr std::string_view catalogScope = "catalog";

/// `Catalog::activate` within a transaction of the caller's, which holds `catalogScope`.
Activation activateWithin(Transaction& transaction, const DataSource& source);

}  // namespace deltagate
