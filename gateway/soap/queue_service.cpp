#include "gateway/soap/queue_service.hpp"

#include <fmt/core.h>
#include <soapH.h>

#include <queue_wsdl.hpp>

#include "datasource/text.hpp"
#include "gateway/access/subjects.hpp"
#include "gateway/queue/reader.hpp"
#include "gateway/soap/queue_parameters.hpp"
#include "gateway/soap/queue_records.hpp"

namespace deltagate::soap {
namespace {

using http::Role;

/// What gSOAP makes, or fails to make, lives until the reply is written.
template <class T>
T* orOutOfMemory(T* made) {
  return made != nullptr ? made : throw std::bad_alloc();
}

std::int64_t asLong(std::uint64_t count) { return static_cast<std::int64_t>(count); }

std::uint64_t asCount(std::string_view name, std::int64_t number, std::int64_t least = 0) {
  if (number < least) {
    throw Error(ErrorName::InvalidRequest, fmt::format("<{}> must be {} or more.", name, least));
  }
  return static_cast<std::uint64_t>(number);
}

queue__Subscriber* describe(::soap* context, const Subscriber& subscriber, std::uint64_t lastSeq) {
  queue__Subscriber* const out = orOutOfMemory(soap_new_queue__Subscriber(context));
  out->name = subscriber.name;
  out->confirmedSeq = asLong(subscriber.confirmedSeq);
  out->lag = asLong(lastSeq - subscriber.confirmedSeq);
  for (const std::string& condition : subscriber.where) {
    out->where.push_back(excerpt(condition, limit::envelopeBytes));
  }
  return out;
}

queue__DataSource* describe(::soap* context, const QueueStatus& status) {
  const DataSource& source = status.queue->source();
  queue__DataSource* const out = orOutOfMemory(soap_new_queue__DataSource(context));
  out->name = source.name;
  out->deltaProcess = source.deltaProcess();
  out->version = status.queue->version();
  out->records = asLong(status.records);
  out->messages = asLong(status.messages);
  out->lastSeq = asLong(status.lastSeq);
  for (const Field& field : source.fields) {
    out->field.push_back(orOutOfMemory(soap_new_req_queue__Field(
        context, excerpt(field.name, kibibyte), describeType(field), field.key)));
  }
  for (const Subscriber& subscriber : status.subscribers) {
    out->subscriber.push_back(describe(context, subscriber, status.lastSeq));
  }
  return out;
}

/// A package on its way into a reply, a piece at a time.
class OutgoingPackage {
 public:
  /// Reads the first piece, so that what is wrong from the start can still become a fault.
  OutgoingPackage(Queues& queues, const QueuePtr& queue, std::string_view subscriber,
                  std::uint64_t size, std::chrono::seconds wait)
      : package_(Package::await(queues, queue, subscriber, size, wait)),
        writer_(package_.source().fields) {
    fill();
  }

  /// Puts the records and their `lastSeq` in place of the `lastSeq` that the generated code wrote.
  static void insert(const std::shared_ptr<OutgoingPackage>& self, http::Response& response) {
    const std::string_view placeholder = "<lastSeq>0</lastSeq>";
    const std::size_t at = response.body.find(placeholder);
    self->closing_ = response.body.substr(at + placeholder.size());
    response.body.erase(at) += self->piece_;
    if (self->ended_) {
      response.body += self->closing_;
      return;
    }
    response.stream = [self](const http::Response::Write& write) {
      while (!self->ended_) {
        self->fill();
        write(self->piece_);
      }
      write(self->closing_);
    };
  }

 private:
  void fill() {
    piece_.clear();
    while (piece_.size() < limit::batchBytes) {
      if (!package_.next()) {
        piece_ += fmt::format("<lastSeq>{}</lastSeq>", package_.lastSeq());
        ended_ = true;
        return;
      }
      writer_.append(piece_, package_.record());
    }
  }

  Package package_;
  QueueRecordWriter writer_;
  std::string piece_;
  std::string closing_;
  bool ended_ = false;
};

class QueueCall final : public Call {
 public:
  QueueCall(Queues& queues, const http::Request& request) : queues_(queues), request_(request) {}

  static QueueCall& of(::soap* context) { return dynamic_cast<QueueCall&>(callOf(context)); }

  XmlHandler& open(const XmlElement& element, Skeleton& skeleton) override {
    const QueueOperation& operation = calledOperation(element);
    roles_ = {operation.role};
    http::Gate::require(request_.caller, roles_);
    return parameters_.emplace(operation, skeleton);
  }

  [[nodiscard]] std::string_view function() const override { return {}; }

  Error refused(Error error) override {
    package_.reset();
    return error;
  }

  std::vector<queue__DataSource*> list(::soap* context) {
    std::vector<queue__DataSource*> visible;
    for (const QueuePtr& queue : queues_.catalog.list()) {
      if (request_.caller.may(Role::Reader,
                              {http::Subject::Kind::DataSource, queue->source().name})) {
        visible.push_back(describe(context, readStatus(queues_.store, queue)));
      }
    }
    return visible;
  }

  queue__DataSource* status(::soap* context, const _queue__Status& sent) {
    return describe(context, readStatus(queues_.store, find(sent.datasource)));
  }

  queue__Subscriber* subscribe(::soap* context, const _queue__Subscribe& sent) {
    return change(context, sent.datasource, sent.subscriber, [&](Subscription& subscription) {
      return subscription.subscribe(sent.where,
                                    readStart(sent.start == nullptr ? "" : trim(*sent.start)));
    });
  }

  void fetch(const _queue__Fetch& sent) {
    package_ = std::make_shared<OutgoingPackage>(
        queues_, find(sent.datasource), trim(sent.subscriber),
        sent.size == nullptr ? Package::usualSize : asCount("size", *sent.size, 1),
        std::chrono::seconds(sent.wait == nullptr ? 0 : asCount("wait", *sent.wait)));
  }

  queue__Subscriber* confirm(::soap* context, const _queue__Confirm& sent) {
    return change(context, sent.datasource, sent.subscriber, [&](Subscription& subscription) {
      return subscription.confirm(asCount("lastSeq", sent.lastSeq));
    });
  }

  /// Adds to the reply what the generated code has left out.
  void complete(http::Response& response) const {
    if (package_) {
      OutgoingPackage::insert(package_, response);
    }
  }

 private:
  QueuePtr find(std::string_view name) {
    parameters_->checkComplete();
    return findAllowed(queues_, request_.caller, roles_, trim(name));
  }

  queue__Subscriber* change(::soap* context, std::string_view source, std::string_view name,
                            const std::function<Subscriber(Subscription&)>& how) {
    const QueuePtr queue = find(source);
    Subscriber changed;
    changeSubscription(queues_.store, queue, trim(name),
                       [&](Subscription& subscription) { changed = how(subscription); });
    return describe(context, changed, readStatus(queues_.store, queue).lastSeq);
  }

  Queues& queues_;
  const http::Request& request_;
  std::array<Role, 1> roles_{};
  std::optional<QueueParameters> parameters_;
  std::shared_ptr<OutgoingPackage> package_;
};

http::Response serveWsdl(const http::Request& request) {
  const std::string_view written = "http://127.0.0.1:8000";
  const std::size_t at = queueWsdl.find(written);
  std::string wsdl(queueWsdl.substr(0, at));
  appendXmlText(wsdl, request.baseUrl);
  return {200, "text/xml; charset=utf-8", wsdl.append(queueWsdl.substr(at + written.size()))};
}

}  // namespace

http::Routes queueRoutes(const Context& context) {
  const auto post = [context](http::Request& request) {
    QueueCall call(context.queues, request);
    http::Response response = exchange(context, request, call);
    call.complete(response);
    return response;
  };
  return {{"POST", "/soap/queue", {Role::Reader}, {}, post, true},
          {"GET", "/soap/queue", {Role::Reader}, {}, serveWsdl}};
}

}  // namespace deltagate::soap

using deltagate::soap::QueueCall;

// NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
int __queue__List(soap* context, _queue__List* /*sent*/, _queue__ListResponse& reply) {
  reply.datasource = QueueCall::of(context).list(context);
  return SOAP_OK;
}

int __queue__Status(soap* context, _queue__Status* sent, _queue__StatusResponse& reply) {
  reply.status = QueueCall::of(context).status(context, *sent);
  return SOAP_OK;
}

int __queue__Subscribe(soap* context, _queue__Subscribe* sent, _queue__SubscribeResponse& reply) {
  reply.position = QueueCall::of(context).subscribe(context, *sent);
  return SOAP_OK;
}

int __queue__Fetch(soap* context, _queue__Fetch* sent, _queue__FetchResponse& /*reply*/) {
  QueueCall::of(context).fetch(*sent);
  return SOAP_OK;
}

int __queue__Confirm(soap* context, _queue__Confirm* sent, _queue__ConfirmResponse& reply) {
  reply.position = QueueCall::of(context).confirm(context, *sent);
  return SOAP_OK;
}
// NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
