#include "gateway/cli/push_command.hpp"

#include <fmt/core.h>

#include <boost/json/value.hpp>

#include "datasource/json_forms.hpp"
#include "datasource/text.hpp"
#include "gateway/cli/input_file.hpp"
#include "gateway/cli/output.hpp"
#include "gateway/cli/remote.hpp"
#include "gateway/queue/message_id.hpp"
#include "gateway/queue/spool.hpp"

namespace deltagate::cli {
namespace {

namespace json = boost::json;

/// Leaves room for the numbers of a file and a part.
constexpr std::size_t idBytes = limit::messageIdBytes - 24;

struct PushArguments {
  std::string name;
  std::vector<std::string> files;
  std::optional<std::string> id;
  ReadOptions reading;
  RemoteOptions remote;
  bool json = false;

  std::vector<Option> options() {
    std::vector<Option> all{
        nameArgument(name),
        {"FILE", "Records as CSV, JSON, JSON Lines or XML; - is standard input", &files, true},
        jsonOption(json)};
    std::ranges::move(reading.options(), std::back_inserter(all));
    std::ranges::move(remote.options(), std::back_inserter(all));
    return all;
  }
};

/// Where the records go: into the store, or to the gateway at `--url`.
class Target {
 public:
  Target(Session& session, const PushArguments& in) : session_(session) {
    if (in.remote.passwordFromInput && std::ranges::count(in.files, "-") != 0) {
      throw Error(ErrorName::InvalidRequest,
                  "Standard input cannot hold both the password and the records.");
    }
    if (in.remote.url.empty()) {
      queue_ = session.queues().catalog.find(in.name);
      return;
    }
    remote_.emplace(in.remote, Remote::Resending::Safe);
    queue_ = std::make_shared<Queue>(Queue{.versions = {remote_->definitionOf(in.name)}});
  }

  [[nodiscard]] const QueuePtr& queue() const { return queue_; }
  [[nodiscard]] bool isRemote() const { return remote_.has_value(); }

  Receipt post(Message& message) {
    return remote_ ? remote_->post(message) : session_.queues().poster.post(message);
  }

 private:
  Session& session_;
  std::optional<Remote> remote_;
  QueuePtr queue_;
};

/// A file, and what has become of it.
struct Outcome {
  std::string path;
  std::optional<Error> error;
  std::string id;
  std::uint64_t records = 0;
  std::size_t parts = 0;
  /// The records that are in the queue, and those of them that this run put there.
  std::uint64_t queued = 0;
  std::uint64_t posted = 0;
  std::uint64_t firstSeq = 0;
  std::uint64_t lastSeq = 0;
};

Outcome checkFile(const std::string& path, const PushArguments& in, const Target& target,
                  Spool* spool) {
  const DataSource& source = target.queue()->source();
  Outcome file{path};
  Batch memory;
  Checker checker(source, memory, [&](const Batch& batch) {
    if (target.isRemote()) {
      checkFitsXml(batch, source.fields, file.records);
    }
    if (spool != nullptr) {
      spool->add(batch);
    }
    file.records += batch.records();
  });
  try {
    InputFile input(path);
    input.check(checker, in.reading);
    file.id = input.messageId();
  } catch (const Error& error) {
    tellAbout(path, error);
    file.error = error;
    file.records = checker.records();
  }
  return file;
}

std::string countRecords(std::uint64_t records) {
  return fmt::format("{} record{}", records, records == 1 ? "" : "s");
}

json::object describeFile(const Outcome& file) {
  json::object described{{"file", excerpt(file.path, SIZE_MAX)}, {"records", file.records}};
  if (file.error) {
    described["error"] = toJson(*file.error);
  }
  return described;
}

int validate(Session& session, const PushArguments& in) {
  const Target target(session, in);
  json::array files;
  bool valid = true;
  for (const std::string& path : in.files) {
    const Outcome file = checkFile(path, in, target, nullptr);
    files.emplace_back(describeFile(file)).as_object()["valid"] = !file.error;
    valid = valid && !file.error;
    if (!file.error && !in.json) {
      printLine(fmt::format("{}: {}, valid", path, countRecords(file.records)));
    }
  }
  if (in.json) {
    printJson({{"valid", valid}, {"files", files}});
  }
  return valid ? 0 : 1;
}

class Push {
 public:
  Push(Session& session, const PushArguments& in)
      : in_(in), target_(session, in), spool_(target_.queue()) {}

  int run() {
    const bool done =
        checkAll() && std::ranges::all_of(files_, [this](Outcome& file) { return post(file); });
    std::uint64_t records = 0;
    std::uint64_t posted = 0;
    json::array files;
    for (const Outcome& file : files_) {
      records += file.records;
      posted += file.posted;
      files.emplace_back(describeFile(file))
          .as_object()
          .insert({{"id", file.id},
                   {"parts", file.parts},
                   {"posted", file.posted},
                   {"first_seq", file.firstSeq},
                   {"last_seq", file.lastSeq},
                   {"duplicate", file.queued != 0 && file.posted == 0}});
    }
    if (in_.json) {
      printJson({{"records", posted}, {"files", files}});
    }
    if (done && records != 0 && posted == 0 && !in_.id) {
      tell("Nothing was new. To post the same records again, give a new --id.");
      return 1;
    }
    return done ? 0 : 1;
  }

 private:
  /// A later file may build on an earlier one, so none is posted unless all are good.
  bool checkAll() {
    const std::string id = normaliseMessageId(in_.id.value_or(""));
    if (in_.id && (id.empty() || id.size() > idBytes || excerpt(id, SIZE_MAX) != id)) {
      throw Error(ErrorName::InvalidRequest,
                  fmt::format("--id needs from 1 to {} bytes of printable text.", idBytes));
    }
    std::size_t parts = 0;
    bool good = true;
    for (const std::string& path : in_.files) {
      Outcome& file = files_.emplace_back(checkFile(path, in_, target_, good ? &spool_ : nullptr));
      good = good && !file.error;
      file.parts = good ? spool_.cut() - parts : 0;
      parts += file.parts;
      if (in_.id) {
        file.id = files_.size() == 1 ? id : fmt::format("{}#file{}", id, files_.size());
      }
    }
    if (!good && files_.size() > 1) {
      tell("None of the files was posted.");
    }
    return good;
  }

  bool post(Outcome& file) {
    try {
      postParts(file);
    } catch (const Error& error) {
      file.error = error;
      tellAbout(file.path, error);
      tell(fmt::format("{} of its {} are known to be in the queue{}. {}", file.queued,
                       countRecords(file.records),
                       &file == &files_.back() ? "" : ", and the files after it were not posted",
                       error.name() == ErrorName::MessageIdReused
                           ? "An earlier push read other records under this ID. A new --id posts "
                             "the whole file."
                           : "The same command goes on from there."));
      return false;
    }
    if (!in_.json) {
      printLine(fmt::format("{}: {}", file.path, summarise(file)));
    }
    return true;
  }

  void postParts(Outcome& file) {
    Progress progress("Posting " + file.path, Progress::Unit::Records, file.records);
    const std::string id = normaliseMessageId(file.id);
    for (std::size_t part = 1; part <= file.parts; ++part) {
      Message message = spool_.take();
      message.setId(part == 1 ? id : fmt::format("{}#part{}", id, part));
      const Receipt receipt = target_.post(message);
      file.firstSeq = part == 1 ? receipt.firstSeq : file.firstSeq;
      file.lastSeq = receipt.lastSeq;
      file.posted += receipt.duplicate ? 0 : receipt.records;
      progress.show(file.queued += receipt.records);
    }
  }

  static std::string summarise(const Outcome& file) {
    if (file.records == 0) {
      return "no records";
    }
    const std::string place = fmt::format("_seq {} to {}", file.firstSeq, file.lastSeq);
    if (file.posted == 0) {
      return fmt::format("skipped, since it was pushed before ({}, {})", countRecords(file.records),
                         place);
    }
    const std::uint64_t earlier = file.records - file.posted;
    return fmt::format("{} posted{} ({})", countRecords(file.posted),
                       earlier == 0 ? "" : fmt::format(", after {} that were there", earlier),
                       place);
  }

  const PushArguments& in_;
  Target target_;
  Spool spool_;
  std::vector<Outcome> files_;
};

}  // namespace

Command pushCommand() {
  const auto in = std::make_shared<PushArguments>();
  std::vector<Option> options = in->options();
  options.push_back({"--id", "Names this push; by default, a file's content does", &in->id});
  return {"push", "Check files, and post their records once",
          "deltagate push SALES samples/sales.csv", options,
          [in](Session& session) { return Push(session, *in).run(); }};
}

Command validateCommand() {
  const auto in = std::make_shared<PushArguments>();
  return {"validate", "Check files or saved SOAP requests, and post nothing",
          "deltagate validate SALES samples/sales.csv", in->options(),
          [in](Session& session) { return validate(session, *in); }};
}

}  // namespace deltagate::cli
