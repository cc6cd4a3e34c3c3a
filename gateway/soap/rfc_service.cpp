#include "gateway/soap/rfc_service.hpp"

#include <soapH.h>

#include "datasource/definition.hpp"
#include "datasource/text.hpp"
#include "datasource/wsdl.hpp"
#include "gateway/access/subjects.hpp"
#include "gateway/queue/rejects.hpp"
#include "gateway/soap/refused_request.hpp"
#include "gateway/soap/rfc_parameters.hpp"

namespace deltagate::soap {
namespace {

using http::Role;

constexpr std::array senders{Role::Sender};

/// The call of a DataSource's function module.
class RfcCall final : public Call {
 public:
  RfcCall(Queues& queues, http::Request& request) : queues_(queues), request_(request) {}

  XmlHandler& open(const XmlElement& element, Skeleton& skeleton) override {
    http::Gate::require(request_.caller, senders);
    const std::string name = calledDataSource(element);
    function_ = element.name;
    draft_.emplace(queues_, findAllowed(queues_, request_.caller, senders, name),
                   request_.caller.name);
    return parameters_.emplace(element, draft_->checker(), skeleton);
  }

  [[nodiscard]] std::string_view function() const override { return function_; }

  void post(const _rfc__FUNCTION& sent, _rfc__FUNCTION_x002eResponse& reply) {
    idParameter_ = sent.MESSAGE_USCOREID == nullptr ? "" : *sent.MESSAGE_USCOREID;
    const Receipt receipt = draft_->post(messageId());
    receipt_ = {std::to_string(receipt.records), std::to_string(receipt.firstSeq),
                std::to_string(receipt.lastSeq), receipt.duplicate ? "true" : "false", ""};
    auto& [records, firstSeq, lastSeq, duplicate, empty] = receipt_;
    const bool asElements = calledWithOurAction();
    (asElements ? reply.records : reply.records_) = &records;
    (asElements ? reply.firstSeq : reply.firstSeq_) = &firstSeq;
    (asElements ? reply.lastSeq : reply.lastSeq_) = &lastSeq;
    (asElements ? reply.duplicate : reply.duplicate_) = &duplicate;
    reply.DATA = asElements ? nullptr : &empty;
  }

  /// There is a draft only once the caller has been admitted to its DataSource.
  Error refused(Error error) override {
    if (!draft_ || !worthKeeping(error)) {
      return error;
    }
    const std::optional<std::string_view> sent = request_.body->whole();
    const std::optional<std::string> kept =
        sent ? withoutCredentials(*sent, request_.mediaParameter("charset")) : std::nullopt;
    if (kept && !idParameter_) {
      idParameter_ = findMessageId(*kept);
    }
    return keepRefusal(queues_.store,
                       {.owner = RejectOwner::of(*draft_->message().queue()),
                        .sender = request_.caller.name,
                        .messageId = std::string(trim(messageId())),
                        .idMayBeInBody = !idParameter_,
                        .format = "soap",
                        .error = std::move(error)},
                       kept);
  }

 private:
  [[nodiscard]] std::string_view messageId() const {
    for (const std::string_view id :
         {idParameter_ ? *idParameter_ : std::string_view(),
          request_.parameter("MessageId").value_or(""), std::string_view(headers.sapMessageId),
          request_.idempotencyKey(), std::string_view(headers.addressingId)}) {
      if (!trim(id).empty()) {
        return id;
      }
    }
    return {};
  }

  [[nodiscard]] bool calledWithOurAction() const {
    return http::unquote(request_.header("SOAPAction").value_or("")) == postAction ||
           trim(headers.action) == postAction || request_.mediaParameter("action") == postAction;
  }

  Queues& queues_;
  http::Request& request_;
  std::string function_{Call::function()};
  std::optional<Draft> draft_;
  std::optional<RfcParameters> parameters_;
  /// MESSAGE_ID, once it is known.
  std::optional<std::string> idParameter_;
  std::array<std::string, 5> receipt_;
};

std::string requestedService(const http::Request& request) {
  const std::string name = fromXmlName(request.parameter("services").value_or(""));
  if (name.empty()) {
    throw Error(ErrorName::InvalidRequest,
                "Name a DataSource or its function module: ?services=SALES.");
  }
  return xmlDataSourceOf(name).value_or(name);
}

}  // namespace

http::Routes rfcRoutes(const Context& context) {
  const auto post = [context](http::Request& request) {
    RfcCall call(context.queues, request);
    return exchange(context, request, call);
  };
  const auto subject = [context](const http::Request& request) {
    return dataSourceSubject(context.queues, requestedService(request));
  };
  const auto wsdl = [context](const http::Request& request) {
    const QueuePtr queue = context.queues.catalog.find(requestedService(request));
    // For `push --url`, which checks a whole file before it sends any of it.
    if (request.parameter("format") == "toml") {
      return http::Response{200, "application/toml", writeDefinition(queue->source())};
    }
    return http::Response{200, "text/xml; charset=utf-8",
                          writeWsdl(queue->source(), request.baseUrl)};
  };
  return {{"POST", std::string(rfcPath), {Role::Sender}, {}, post, true},
          {"GET", "/sap/bc/soap/wsdl", {Role::Sender, Role::Reader}, subject, wsdl},
          {"GET", "/sap/bc/soap/wsdl11", {Role::Sender, Role::Reader}, subject, wsdl}};
}

}  // namespace deltagate::soap

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
int __rfc__Post(soap* context, _rfc__FUNCTION* sent, _rfc__FUNCTION_x002eResponse& reply) {
  dynamic_cast<deltagate::soap::RfcCall&>(deltagate::soap::callOf(context)).post(*sent, reply);
  return SOAP_OK;
}
