#include "gateway/cli/command.hpp"

namespace deltagate::cli {

Queues& Session::queues(IfMissing ifMissing) {
  if (!queues_) {
    store_ = openStore(location_, ifMissing);
    queues_ = std::make_unique<Queues>(*store_);
  }
  return *queues_;
}

}  // namespace deltagate::cli
