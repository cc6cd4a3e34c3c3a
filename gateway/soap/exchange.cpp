#include "gateway/soap/exchange.hpp"

#include <fmt/core.h>
#include <soapH.h>

#include <contracts.nsmap>

#include "datasource/text.hpp"
#include "datasource/wsdl.hpp"

namespace deltagate::soap {
namespace {

/// A gSOAP context that reads from a skeleton and writes to a string.
class Runtime {
 public:
  Runtime()
      : context_(soap_new1(SOAP_C_UTFSTRING | SOAP_ENC_PLAIN | SOAP_XML_TREE | SOAP_XML_NOTYPE |
                           SOAP_IO_BUFFER)) {
    if (!context_) {
      throw std::bad_alloc();
    }
    context_->user = this;
    context_->actor = "http://www.w3.org/2003/05/soap-envelope/role/ultimateReceiver";
    context_->fpoll = nullptr;
    context_->frecv = [](::soap* context, char* buffer, std::size_t room) {
      Runtime& self = of(context);
      const std::size_t size = self.skeleton_->xml().copy(buffer, room, self.received_);
      self.received_ += size;
      return size;
    };
    context_->fsend = [](::soap* context, const char* bytes, std::size_t size) {
      of(context).reply.append(bytes, size);
      return SOAP_OK;
    };
  }

  static Runtime& of(::soap* context) { return *static_cast<Runtime*>(context->user); }

  ::soap* begin(const Skeleton& skeleton, Call& served) {
    skeleton_ = &skeleton;
    received_ = 0;
    call = &served;
    reply.clear();
    return context_.get();
  }

  Call* call = nullptr;
  std::string reply;

 private:
  Handle<::soap, soap_free> context_;
  const Skeleton* skeleton_ = nullptr;
  std::size_t received_ = 0;
};

/// gSOAP frees nothing of a request unless it is told to. `soap_end` would also sweep its large
/// tables, which the next request does anyway.
void endRequest(::soap* context) {
  soap_destroy(context);
  soap_dealloc(context, nullptr);
}

std::string valueOf(const std::string* text) { return text == nullptr ? "" : *text; }

class Exchange {
 public:
  Exchange(const Context& context, http::Request& request, Call& call, Runtime& runtime)
      : context_(context),
        request_(request),
        call_(call),
        runtime_(runtime),
        envelope_(skeleton_,
                  [this](const XmlElement& element) -> XmlHandler& {
                    readHeaders();
                    return call_.open(element, skeleton_);
                  }),
        soap_(runtime.begin(skeleton_, call)) {}

  http::Response serve() {
    http::Response response;
    try {
      if (request_.mediaType() == "multipart/related") {
        throw Error(ErrorName::MalformedMessage,
                    "This is MTOM (multipart/related), which the WSDL does not offer. Switch MTOM "
                    "off in the client. Nothing was posted.");
      }
      readXml(*request_.body, envelope_, request_.mediaParameter("charset"),
              context_.nestingLevels);
      check(soap_serve_request(soap_.get()));
    } catch (const std::exception&) {
      response = writeFault(explain(http::currentError()));
    }
    response.contentType =
        isSoap12() ? "application/soap+xml; charset=utf-8" : "text/xml; charset=utf-8";
    response.body = std::move(runtime_.reply);
    // In text, gSOAP has escaped every <.
    for (const char* tag : {"<rfc:", "</rfc:"}) {
      const std::string_view general = "FUNCTION";
      if (const std::size_t at = response.body.find(std::string(tag).append(general));
          at != std::string::npos) {
        response.body.replace(at + std::strlen(tag), general.size(), call_.function());
      }
    }
    return response;
  }

 private:
  [[nodiscard]] bool isSoap12() const {
    return envelope_.version() == Version::Unknown ? request_.mediaType() == "application/soap+xml"
                                                   : envelope_.version() == Version::Soap12;
  }

  void check(int status) {
    if (status == SOAP_OK) {
      return;
    }
    ::soap* const context = soap_.get();
    notUnderstood_ = status == SOAP_MUSTUNDERSTAND;
    const std::string_view tag = context->tag;
    const std::string name = excerpt(tag.substr(tag.find(':') + 1));
    if (notUnderstood_) {
      throw Error(
          ErrorName::MalformedMessage,
          fmt::format("The header <{}> must be understood, and the gateway does not know it. "
                      "Nothing was posted.",
                      name));
    }
    soap_set_fault(context);
    throw Error(ErrorName::MalformedMessage,
                fmt::format("The request does not fit the service at <{}>: {}.", name,
                            excerpt(soap_fault_string(context), kibibyte)));
  }

  /// Leaves in the context the headers of the reply, for a receipt and a fault alike.
  void readHeaders() {
    ::soap* const context = soap_.get();
    const bool failed = soap_begin_recv(context) != 0 || soap_envelope_begin_in(context) != 0 ||
                        soap_recv_header(context) != 0 || soap_body_begin_in(context) != 0;
    const SOAP_ENV__Header* const sent = std::exchange(context->header, nullptr);
    check(failed ? context->error : SOAP_OK);
    if (sent == nullptr) {
      signIn(nullptr);
      return;
    }
    call_.headers = {valueOf(sent->wsa__Action), valueOf(sent->wsa__MessageID),
                     valueOf(sent->sap__messageId)};
    if (sent->wsa__Action != nullptr || sent->wsa__MessageID != nullptr) {
      soap_header(context);
      replyAction_ = std::string(trim(call_.headers.action)) + "Response";
      context->header->wsa__Action = &replyAction_;
      context->header->wsa__RelatesTo = sent->wsa__MessageID;
    }
    signIn(sent->wsse__Security == nullptr ? nullptr : sent->wsse__Security->UsernameToken);
  }

  void signIn(const wsse__UsernameToken* token) {
    triedSignIn_ = true;
    std::optional<http::Credentials> credentials;
    if (token != nullptr && token->Password != nullptr) {
      credentials = {std::string(trim(valueOf(token->Username))), token->Password->__item};
      sentDigest_ = valueOf(token->Password->Type).ends_with("#PasswordDigest");
    }
    context_.gate.signIn(request_, credentials);
  }

  /// Whoever may not come in is told that, whatever else is wrong with the request.
  Error explain(Error error) {
    if (!triedSignIn_ && !notUnderstood_) {
      try {
        signIn(nullptr);
      } catch (const Error& refusal) {
        return refusal;
      }
    }
    if (sentDigest_ && request_.caller.roles.empty() && error.name() == ErrorName::NotAuthorized) {
      return {error.name(),
              "A PasswordDigest cannot be checked against a hashed password. Send "
              "PasswordText, over TLS."};
    }
    return call_.refused(std::move(error));
  }

  [[nodiscard]] const char* codeFor(const Error& error, int status) const {
    if (notUnderstood_) {
      return "SOAP-ENV:MustUnderstand";
    }
    if (envelope_.versionMismatch() && error.name() == ErrorName::MalformedMessage) {
      return "SOAP-ENV:VersionMismatch";
    }
    if (status >= 500) {
      return isSoap12() ? "SOAP-ENV:Receiver" : "SOAP-ENV:Server";
    }
    return isSoap12() ? "SOAP-ENV:Sender" : "SOAP-ENV:Client";
  }

  http::Response writeFault(const Error& error) {
    ::soap* const context = soap_.get();
    http::Response response = http::responseFor(error, request_);
    const char* const code = codeFor(error, response.status);
    // Toolkits look for a fault under these statuses only; a sign-in is the transport's business.
    if (error.name() != ErrorName::NotAuthorized) {
      response.status = std::string_view(code) == "SOAP-ENV:Sender" ? 400 : 500;
    }
    _rfc__FUNCTION_x002eException exception;
    exception.Name = spelling(error.name());
    exception.Text = error.report();
    const std::string reason = exception.Name + ": " + exception.Text;

    runtime_.reply.clear();
    if (context->header == nullptr) {
      soap_begin(context);  // forgets the namespaces of the request before
    }
    soap_set_version(context, isSoap12() ? 2 : 1);
    context->fault = nullptr;
    *soap_faultcode(context) = code;
    *soap_faultstring(context) = reason.c_str();
    SOAP_ENV__Detail detail;
    _queue__Refusal refusal;
    if (call_.function().empty()) {
      refusal.Name = exception.Name;
      refusal.Text = exception.Text;
      detail.queue__Refusal = &refusal;
    } else {
      detail.rfc__FUNCTION_x002eException = &exception;
    }
    (isSoap12() ? context->fault->SOAP_ENV__Detail : context->fault->detail) = &detail;
    replyAction_ = "http://www.w3.org/2005/08/addressing/soap/fault";
    context->error = SOAP_FAULT;
    soap_send_fault(context);
    return response;
  }

  const Context& context_;
  http::Request& request_;
  Call& call_;
  Runtime& runtime_;
  Skeleton skeleton_;
  EnvelopeReader envelope_;
  Handle<::soap, endRequest> soap_;
  std::string replyAction_;
  bool triedSignIn_ = false;
  bool sentDigest_ = false;
  bool notUnderstood_ = false;
};

}  // namespace

Call& callOf(::soap* context) { return *Runtime::of(context).call; }

http::Response exchange(const Context& context, http::Request& request, Call& call) {
  static Pool<Runtime> runtimes(64);
  const auto runtime = runtimes.borrow();
  return Exchange(context, request, call, *runtime).serve();
}

}  // namespace deltagate::soap
