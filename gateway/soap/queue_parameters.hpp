#pragma once

#include <set>

#include "gateway/http/caller.hpp"
#include "gateway/soap/envelope.hpp"

namespace deltagate::soap {

/// An operation of wsdl/queue.wsdl.
struct QueueOperation {
  std::string name;
  http::Role role;
  /// The first `required` of them must be given.
  std::vector<std::string> parameters;
  std::size_t required;
};

/// The operation that a call names. Throws MALFORMED_MESSAGE.
const QueueOperation& calledOperation(const XmlElement& call);

/// Copies a call to the skeleton, in which it opens it. An empty parameter counts as absent. The
/// generated code would pass over a misspelt or repeated one, and so, say, drop a filter; this
/// throws MALFORMED_MESSAGE.
class QueueParameters final : public XmlHandler {
 public:
  QueueParameters(const QueueOperation& operation, Skeleton& skeleton);

  XmlHandler& start(const XmlElement& element) override;
  void text(std::string_view piece, std::uint64_t line) override;
  void end() override;

  /// Throws INVALID_REQUEST if a required parameter has not come.
  void checkComplete() const;

 private:
  const QueueOperation& operation_;
  Skeleton& skeleton_;
  std::set<std::string_view> given_;
  std::string_view within_;
  bool hasText_ = false;
};

}  // namespace deltagate::soap
