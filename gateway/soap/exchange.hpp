#pragma once

#include "gateway/http/gate.hpp"
#include "gateway/queue/queues.hpp"
#include "gateway/soap/envelope.hpp"

struct soap;

namespace deltagate::soap {

/// What the SOAP services work with.
struct Context {
  Queues& queues;
  const http::Gate& gate;
  std::size_t nestingLevels;
};

/// What a service does with one request.
class Call {
 public:
  virtual ~Call() = default;

  /// At the body's element, with the caller signed in. It opens the call in the skeleton, and
  /// returns the handler for what is within it.
  virtual XmlHandler& open(const XmlElement& element, Skeleton& skeleton) = 0;

  /// What stands for FUNCTION in the names of the reply's elements. A call that is no function
  /// module's has nothing, and gets its faults as the subscribers' service describes them.
  [[nodiscard]] virtual std::string_view function() const { return "RFC"; }

  /// Is told of a refusal before it is sent, and may add to it.
  virtual Error refused(Error error) { return error; }

  /// What the SOAP headers say. They are read before `open`; an absent one is empty.
  struct Headers {
    std::string action;
    std::string addressingId;
    std::string sapMessageId;
  } headers;
};

/// The call that a generated handler was entered for.
Call& callOf(::soap* context);

/// Reads a request in one pass, and then lets the generated code dispatch to the call's handler.
/// Whatever either throws becomes a fault in the request's version of SOAP.
http::Response exchange(const Context& context, http::Request& request, Call& call);

}  // namespace deltagate::soap
