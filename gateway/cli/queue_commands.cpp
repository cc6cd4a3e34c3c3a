#include <fmt/format.h>

#include <atomic>
#include <boost/json/value.hpp>

#include "datasource/limits.hpp"
#include "datasource/record_format.hpp"
#include "gateway/cli/named.hpp"
#include "gateway/cli/output.hpp"
#include "gateway/cli/signals.hpp"
#include "gateway/extract/report.hpp"
#include "gateway/queue/reader.hpp"
#include "gateway/queue/retention.hpp"

namespace deltagate::cli {
namespace {

/// Prints packages in one format. A header is printed again when the definition changes it.
class PackagePrinter {
 public:
  explicit PackagePrinter(const std::string& format)
      : format_(static_cast<RecordFormat>(std::ranges::find(recordFormatNames(), format) -
                                          recordFormatNames().begin())) {}

  void printAll(Package& package) {
    printAll(package, {format_, package.source().fields, true, package.source().recordModeField});
  }

  void printAll(extract::Preview& preview) {
    const extract::Shape& shape = preview.shape();
    printAll(preview, {format_, shape.fields, shape.isDelta(), shape.modeName});
  }

 private:
  template <class Records>
  void printAll(Records& records, const LineWriter& writer) {
    if (const std::string header = writer.header(); header != header_) {
      lines_ = header_ = header;
    }
    while (records.next()) {
      writer.append(lines_, records.record());
      if (lines_.size() >= limit::batchBytes) {
        flush();
      }
    }
    flush();
  }

  void flush() {
    print(lines_);
    lines_.clear();
  }

  RecordFormat format_;
  std::string header_;
  std::string lines_;
};

Option formatOption(std::string& format) {
  return {"--format", "csv keeps spreadsheets from running text as a formula; csv-raw does not",
          &format, false, recordFormatNames()};
}

/// The arguments of a command that works on one subscriber.
struct SubscriberArguments {
  std::string name;
  std::string subscriber;

  std::vector<Option> with(std::vector<Option> options) {
    options.insert(options.begin(),
                   {nameArgument(name), {"SUB", "The subscriber", &subscriber, true}});
    return options;
  }

  void change(Session& session, const std::function<void(Subscription&)>& how) const {
    changeSubscription(session.store(), session.queues().catalog.find(name), subscriber, how);
  }
};

void tellPosition(const Subscriber& subscriber) {
  tell(fmt::format("{} reads on from _seq {}", subscriber.name, subscriber.confirmedSeq + 1));
}

Command peek() {
  struct Arguments {
    std::string name;
    std::string kind;
    std::optional<std::uint64_t> after;
    std::optional<std::uint64_t> limit;
    std::vector<std::string> where;
    std::string format = "jsonl";
  };
  const auto in = std::make_shared<Arguments>();
  const auto run = [in](Session& session) {
    const Named named = findNamed(session.queues(), in->name, in->kind);
    const std::uint64_t limit = in->limit.value_or(maxSeq);
    if (const auto* extraction = std::get_if<extract::Extraction>(&named)) {
      extract::Preview preview(session.queues(), *extraction, in->where, limit, in->after);
      PackagePrinter(in->format).printAll(preview);
    } else {
      Package package = Package::peek(session.store(), session.queues().catalog.find(in->name),
                                      in->after.value_or(0), limit, in->where);
      PackagePrinter(in->format).printAll(package);
    }
    return 0;
  };
  return {"peek",
          "Print records, and change nothing",
          "deltagate peek SALES --limit 10 --where \"BILLED_ON >= 2024-01-01\"",
          {{"NAME", "A DataSource or an extraction", &in->name, true},
           kindOption(in->kind),
           {"--after", "Start after this _seq", &in->after},
           {"--limit", "Print at most this many records", &in->limit},
           whereOption(in->where),
           formatOption(in->format)},
          run};
}

Command subscribe() {
  struct Arguments : SubscriberArguments {
    std::vector<std::string> where;
    std::string start;
  };
  const auto in = std::make_shared<Arguments>();
  const auto run = [in](Session& session) {
    Subscriber subscriber;
    in->change(session, [&](Subscription& subscription) {
      subscriber = subscription.subscribe(in->where, readStart(in->start));
    });
    tellPosition(subscriber);
    return 0;
  };
  return {"subscribe", "Add a subscriber to a queue",
          "deltagate subscribe SALES warehouse --where \"MATERIAL in (4711, 4712)\"",
          in->with({whereOption(in->where),
                    {"--start",
                     "Where to start, if not at record 1",
                     &in->start,
                     false,
                     {"oldest", "now"}}}),
          run};
}

Command unsubscribe() {
  const auto in = std::make_shared<SubscriberArguments>();
  const auto run = [in](Session& session) {
    in->change(session, [](Subscription& subscription) { subscription.unsubscribe(); });
    tell(fmt::format("{} unsubscribed", in->subscriber));
    return 0;
  };
  return {"unsubscribe", "Remove a subscriber", "deltagate unsubscribe SALES warehouse",
          in->with({}), run};
}

Command rewind() {
  struct Arguments : SubscriberArguments {
    std::uint64_t to = 0;
  };
  const auto in = std::make_shared<Arguments>();
  const auto run = [in](Session& session) {
    Subscriber subscriber;
    in->change(session,
               [&](Subscription& subscription) { subscriber = subscription.rewind(in->to); });
    tellPosition(subscriber);
    return 0;
  };
  return {"rewind", "Let a subscriber read records again",
          "deltagate rewind SALES warehouse --to 1",
          in->with({{"--to", "The _seq of the next record to read", &in->to, true}}), run};
}

struct PullArguments : SubscriberArguments {
  bool follow = false;
  std::string format = "jsonl";
  std::uint64_t packageSize = 50000;
};

void pullAll(Session& session, const PullArguments& in) {
  Queues& queues = session.queues();
  const QueuePtr queue = queues.catalog.find(in.name);
  std::atomic<bool> stopped = false;
  const StopSignal signal([&] {
    stopped = true;
    queues.poster.stopWaiting();
  });
  // Without --follow it ends, even under senders that are faster than it is.
  const std::uint64_t endSeq = in.follow ? maxSeq : readStatus(queues.store, queue).lastSeq;
  PackagePrinter printer(in.format);
  for (bool more = true; more && !stopped;) {
    Package package = Package::fetch(queues.store, queue, in.subscriber, in.packageSize);
    printer.printAll(package);
    more = package.lastSeq() < endSeq;
    if (package.lastSeq() != package.afterSeq()) {
      syncOutput();
      in.change(session, [&](Subscription& subscription) {
        subscription.confirm(package.lastSeq(), package.afterSeq());
      });
    } else if (more) {
      queues.poster.waitForRecords(*queue, package.lastSeq(), std::chrono::seconds(1));
    }
  }
  deleteExpiredRecords(queues.store, queue, now());
}

Command pull() {
  const auto in = std::make_shared<PullArguments>();
  const auto run = [in](Session& session) {
    pullAll(session, *in);
    return 0;
  };
  return {"pull", "Print a subscriber's new records, and confirm them",
          "deltagate pull SALES warehouse >> sales.jsonl",
          in->with({{"--follow", "Go on waiting for records", &in->follow},
                    formatOption(in->format),
                    {"--package-size", "Records between confirmations", &in->packageSize}}),
          run};
}

}  // namespace

Commands queueCommands() { return {peek(), subscribe(), unsubscribe(), pull(), rewind()}; }

}  // namespace deltagate::cli
