#include "gateway/soap/queue_parameters.hpp"

#include <fmt/format.h>

#include "datasource/error.hpp"
#include "datasource/text.hpp"

namespace deltagate::soap {
namespace {

constexpr std::string_view queueNamespace = "urn:deltagate:queue";

}  // namespace

const QueueOperation& calledOperation(const XmlElement& call) {
  using http::Role;
  static const std::vector<QueueOperation> operations{
      {"List", Role::Reader, {}, 0},
      {"Status", Role::Reader, {"datasource"}, 1},
      {"Subscribe", Role::Subscriber, {"datasource", "subscriber", "where", "start"}, 2},
      {"Fetch", Role::Reader, {"datasource", "subscriber", "size", "wait"}, 2},
      {"Confirm", Role::Subscriber, {"datasource", "subscriber", "lastSeq"}, 3}};
  const auto found = std::ranges::find(operations, call.name, &QueueOperation::name);
  if (found == operations.end() || call.space() != queueNamespace) {
    refuseXml(call.line, fmt::format("<{}> in the namespace {} is not a call of this service, "
                                     "which has List, Status, Subscribe, Fetch and Confirm in {}.",
                                     excerpt(call.name), quote(call.space()), queueNamespace));
  }
  return *found;
}

QueueParameters::QueueParameters(const QueueOperation& operation, Skeleton& skeleton)
    : operation_(operation), skeleton_(skeleton) {
  skeleton.open(queueNamespace, operation.name);
}

XmlHandler& QueueParameters::start(const XmlElement& element) {
  const std::vector<std::string>& known = operation_.parameters;
  const auto found = std::ranges::find(known, element.name);
  if (!within_.empty()) {
    refuseXml(element.line,
              fmt::format("<{}> holds text, not <{}>.", within_, excerpt(element.name)));
  }
  if (found == known.end()) {
    refuseXml(element.line, fmt::format("{} has no parameter <{}>.{}", operation_.name,
                                        excerpt(element.name), suggest(element.name, known)));
  }
  if (given_.contains(*found) && *found != "where") {
    refuseXml(element.line, fmt::format("<{}> is given twice.", *found));
  }
  within_ = *found;
  return *this;
}

void QueueParameters::text(std::string_view piece, std::uint64_t line) {
  if (within_.empty()) {
    refuseStrayText(piece, line);
    return;
  }
  if (!std::exchange(hasText_, true)) {
    given_.insert(within_);
    skeleton_.open("", within_);
  }
  skeleton_.text(piece, line);
}

void QueueParameters::end() {
  if (std::exchange(hasText_, false)) {
    skeleton_.end();
  }
  within_ = {};
}

void QueueParameters::checkComplete() const {
  for (std::size_t i = 0; i < operation_.required; ++i) {
    if (!given_.contains(operation_.parameters[i])) {
      throw Error(ErrorName::InvalidRequest,
                  fmt::format("{} needs <{}>.", operation_.name, operation_.parameters[i]));
    }
  }
}

}  // namespace deltagate::soap
