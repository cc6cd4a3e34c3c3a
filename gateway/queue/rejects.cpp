#include "gateway/queue/rejects.hpp"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <charconv>

#include "datasource/json_forms.hpp"
#include "datasource/text.hpp"
#include "gateway/queue/digest.hpp"

namespace deltagate {
namespace {

namespace json = boost::json;
using Kind = RejectOwner::Kind;

constexpr std::string_view scope = "rejects";
constexpr std::string_view lastIdKey = "reject/last";
constexpr std::string_view tallies = "reject/tally/";

std::string keyOf(std::string_view part, std::uint64_t id) {
  return fmt::format("reject/{}/{:016}", part, id);
}

/// Ends with a sign that no name has, so that it is the start of no other owner's.
std::string pathOf(const RejectOwner& owner) {
  return fmt::format("{}/{} ", owner.kind == Kind::DataSource ? 'd' : 'e', owner.name);
}

RejectOwner ownerOf(std::string_view path) {
  return {path.starts_with('d') ? Kind::DataSource : Kind::Extraction,
          std::string(path.substr(2, path.size() - 3))};
}

/// Under it stand an owner's rejects in brief, oldest first.
std::string briefsOf(const RejectOwner& owner) { return "reject/of/" + pathOf(owner); }

/// What an owner's rejects take up.
struct Tally {
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;

  static Tally parse(const std::string& text) {
    const json::value stored = json::parse(text);
    return {countAt(stored, "count"), countAt(stored, "bytes")};
  }

  static Tally load(Snapshot& snapshot, const RejectOwner& owner) {
    const auto text = snapshot.get(std::string(tallies) + pathOf(owner));
    return text ? parse(*text) : Tally();
  }

  void save(Transaction& transaction, const RejectOwner& owner) const {
    const std::string key = std::string(tallies) + pathOf(owner);
    count == 0
        ? transaction.erase(key)
        : transaction.put(key, json::serialize(json::object{{"count", count}, {"bytes", bytes}}));
  }
};

/// A reject as it is stored. `same` is the key under which a resend finds it, if it has an ID.
std::string encode(const Reject& reject, const std::string& same) {
  json::object stored = toJson(reject);
  stored["message_id"] = encodeBase64(reject.messageId);  // which need not be UTF-8
  stored["kept_at"] = toMicroseconds(reject.keptAt);
  stored["owner"] = pathOf(reject.owner);
  stored["id_may_be_in_body"] = reject.idMayBeInBody;
  const auto& [separator, decimal, dateFormat, encoding] = reject.settings;
  stored["settings"] = toJson(std::vector{separator, decimal, dateFormat, encoding});
  stored["target"] = reject.target;
  stored["same"] = same;
  stored["cause"] = static_cast<int>(reject.error.name());
  return json::serialize(stored);
}

json::value parseStored(const std::string& text) {
  json::parse_options options;
  options.allow_invalid_utf8 = true;
  return json::parse(text, {}, options);
}

Reject decode(const json::value& stored) {
  const json::value& error = stored.at("error");
  std::vector<Problem> problems;
  for (const json::value& problem : error.at("problems").as_array()) {
    problems.push_back({countAt(problem, "record"), textAt(problem, "field"),
                        textAt(problem, "value"), countAt(problem, "line"),
                        textAt(problem, "text")});
  }
  const std::vector<std::string> settings = textsFromJson(stored.at("settings"));
  return {.id = countAt(stored, "id"),
          .owner = ownerOf(textAt(stored, "owner")),
          .keptAt = fromMicroseconds(countAt(stored, "kept_at")),
          .sender = textAt(stored, "sender"),
          .messageId = decodeBase64(textAt(stored, "message_id")).value_or(""),
          .idMayBeInBody = stored.at("id_may_be_in_body").as_bool(),
          .format = textAt(stored, "format"),
          .settings = {settings.at(0), settings.at(1), settings.at(2), settings.at(3)},
          .target = textAt(stored, "target"),
          .error = {static_cast<ErrorName>(countAt(stored, "cause")), textAt(error, "text"),
                    std::move(problems)},
          .bytes = stored.at("bytes").is_null() ? std::nullopt
                                                : std::optional(countAt(stored, "bytes"))};
}

Reject inBrief(Reject reject) {
  std::vector<Problem> first = reject.error.problems();
  first.resize(std::min<std::size_t>(first.size(), 1));
  reject.error = {reject.error.name(), reject.error.what(), std::move(first)};
  return reject;
}

[[noreturn]] void refuseUnknown(std::string_view id) {
  throw Error(ErrorName::NotFound,
              fmt::format("There is no open reject {}. `deltagate rejects` lists them.", id));
}

json::value loadStored(Snapshot& snapshot, std::uint64_t id) {
  const std::optional<std::string> text = snapshot.get(keyOf("about", id));
  if (!text) {
    refuseUnknown(std::to_string(id));
  }
  return parseStored(*text);
}

void erase(Transaction& transaction, const json::value& stored) {
  const Reject reject = decode(stored);
  Tally tally = Tally::load(transaction, reject.owner);
  --tally.count;
  tally.bytes -= reject.bytes.value_or(0);
  tally.save(transaction, reject.owner);
  transaction.erase(keyOf("about", reject.id));
  transaction.erase(keyOf("body", reject.id));
  transaction.erase(fmt::format("{}{:016}", briefsOf(reject.owner), reject.id));
  if (const std::string same = textAt(stored, "same"); !same.empty()) {
    transaction.erase(same);
  }
}

std::optional<json::value> loadOldest(Snapshot& snapshot, const RejectOwner& owner) {
  const std::vector<Entry> first = snapshot.list(briefsOf(owner), 1);
  return first.empty() ? std::nullopt : std::optional(parseStored(first.front().value));
}

/// Returns the tally with a further reject of `bytes` in it.
Tally makeRoom(Transaction& transaction, const RejectOwner& owner, std::size_t bytes) {
  const bool parked = owner.kind == Kind::Extraction;
  const std::size_t mostBytes = parked ? limit::parkedBundleBytes : limit::rejectedMessageBytes;
  while (true) {
    const Tally tally = Tally::load(transaction, owner);
    if (tally.count < limit::openRejects && tally.bytes + bytes <= mostBytes) {
      return {tally.count + 1, tally.bytes + bytes};
    }
    const std::optional<json::value> oldest = loadOldest(transaction, owner);
    if (parked || !oldest) {
      throw Error(ErrorName::Conflict,
                  fmt::format("{} has no room for another reject: the limit is {} of them and {} "
                              "MiB. Retry or dismiss those that `deltagate rejects` lists.",
                              owner.name, limit::openRejects, mostBytes / mebibyte));
    }
    erase(transaction, *oldest);
  }
}

std::string sameKeyOf(const Reject& reject, std::string_view body) {
  Digest digest;
  digest.add(
      fmt::format("{}{} {}", pathOf(reject.owner), reject.messageId.size(), reject.messageId));
  digest.add(body);
  const Digest::Value value = digest.value();
  return "reject/same/" + encodeHex({value.data(), value.size()});
}

/// A SOAP request may have been sent to the wrong address, and in UTF-16.
bool mentionsToken(std::string_view body) {
  std::string narrow(body);
  std::erase(narrow, '\0');
  return narrow.find("UsernameToken") != std::string::npos;
}

}  // namespace

std::uint64_t keepReject(Transaction& transaction, const Reject& reject,
                         std::optional<std::string_view> body) {
  transaction.lock(scope);
  // Two equal messages with no ID may both be meant.
  const std::string same = reject.messageId.empty() ? "" : sameKeyOf(reject, body.value_or(""));
  if (const auto known = same.empty() ? std::nullopt : transaction.get(same)) {
    return std::stoull(*known);
  }
  Reject kept = reject;
  kept.id = std::stoull(transaction.get(lastIdKey).value_or("0")) + 1;
  kept.keptAt = now();
  kept.bytes = body ? std::optional(body->size()) : std::nullopt;
  makeRoom(transaction, kept.owner, kept.bytes.value_or(0)).save(transaction, kept.owner);
  transaction.put(lastIdKey, std::to_string(kept.id));
  transaction.put(keyOf("about", kept.id), encode(kept, same));
  transaction.put(fmt::format("{}{:016}", briefsOf(kept.owner), kept.id),
                  encode(inBrief(kept), same));
  if (body) {
    transaction.put(keyOf("body", kept.id), *body);
  }
  if (!same.empty()) {
    transaction.put(same, std::to_string(kept.id));
  }
  return kept.id;
}

std::uint64_t keepReject(Store& store, const Reject& reject, std::optional<std::string_view> body) {
  std::uint64_t id = 0;
  store.write(scope, [&](Transaction& transaction) { id = keepReject(transaction, reject, body); });
  return id;
}

bool worthKeeping(const Error& error) {
  using enum ErrorName;
  constexpr std::array mendable{MalformedMessage, InvalidRecords, MessageIdReused,
                                MessageIdRequired, TooLarge};
  return std::ranges::count(mendable, error.name()) != 0;
}

Error keepRefusal(Store& store, const Reject& reject, std::optional<std::string_view> body) {
  const Error& error = reject.error;
  try {
    if (body && mentionsToken(*body)) {
      body.reset();
    }
    return {error.name(),
            fmt::format("{} {} as reject {}.", error.what(),
                        body ? "The message is kept" : "The refusal, without the message, is noted",
                        keepReject(store, reject, body)),
            error.problems()};
  } catch (const std::exception& failure) {
    spdlog::warn("cannot keep a refused message for {}: {}", reject.owner.name, failure.what());
    return error;
  }
}

std::uint64_t readRejectId(std::string_view text) {
  std::uint64_t id = 0;
  if (const auto [end, failure] = std::from_chars(text.begin(), text.end(), id);
      failure != std::errc() || end != text.end()) {
    refuseUnknown(quote(text));
  }
  return id;
}

Reject loadReject(Snapshot& snapshot, std::uint64_t id) { return decode(loadStored(snapshot, id)); }

Reject loadReject(Store& store, std::uint64_t id) {
  Reject reject;
  store.read([&](Snapshot& snapshot) { reject = loadReject(snapshot, id); });
  return reject;
}

std::string loadRejectBody(Store& store, std::uint64_t id) {
  std::optional<std::string> body = store.get(keyOf("body", id));
  if (!body) {
    throw Error(
        ErrorName::NotFound,
        fmt::format("The message of reject {} was not kept: it was over {} MiB, was cut "
                    "off, or may hold a password. Get it from its sender, and retry with --file.",
                    loadReject(store, id).id, limit::keptBodyBytes / mebibyte));
  }
  return std::move(*body);
}

void dismissReject(Store& store, std::uint64_t id) {
  store.write(scope,
              [&](Transaction& transaction) { erase(transaction, loadStored(transaction, id)); });
}

RejectCounts countRejects(Snapshot& snapshot) {
  RejectCounts counts;
  for (const Entry& entry : snapshot.list(tallies)) {
    counts[ownerOf(entry.key.substr(tallies.size()))] = Tally::parse(entry.value).count;
  }
  return counts;
}

std::uint64_t countRejects(Snapshot& snapshot, const RejectOwner& owner) {
  return Tally::load(snapshot, owner).count;
}

RejectList listRejects(Store& store, std::size_t count,
                       const std::function<bool(const RejectOwner&)>& wanted) {
  RejectList list;
  store.read([&](Snapshot& snapshot) {
    for (const auto& [owner, open] : countRejects(snapshot)) {
      if (!wanted(owner)) {
        continue;
      }
      list.open += open;
      for (const Entry& entry :
           snapshot.list(briefsOf(owner), std::min(count, open), {}, Snapshot::Order::Descending)) {
        list.newest.push_back(decode(parseStored(entry.value)));
      }
      std::ranges::sort(list.newest, std::greater(), &Reject::id);
      list.newest.resize(std::min(list.newest.size(), count));
    }
  });
  return list;
}

void deleteExpiredRejects(Store& store, Time time, const std::stop_token& stop) {
  const auto loadExpired = [&](Snapshot& snapshot, const RejectOwner& owner) {
    std::optional<json::value> oldest = loadOldest(snapshot, owner);
    return oldest && decode(*oldest).keptAt + limit::rejectedMessageLifetime <= time ? oldest
                                                                                     : std::nullopt;
  };
  std::vector<RejectOwner> owners;
  store.read([&](Snapshot& snapshot) {
    for (const auto& [owner, open] : countRejects(snapshot)) {
      if (owner.kind == Kind::DataSource && loadExpired(snapshot, owner)) {
        owners.push_back(owner);
      }
    }
  });
  for (const RejectOwner& owner : owners) {
    store.write(scope, [&](Transaction& transaction) {
      for (auto expired = loadExpired(transaction, owner); expired && !stop.stop_requested();
           expired = loadExpired(transaction, owner)) {
        erase(transaction, *expired);
      }
    });
  }
}

json::object toJson(const Reject& reject) {
  return {{"id", reject.id},
          {reject.owner.kind == Kind::DataSource ? "datasource" : "extraction", reject.owner.name},
          {"kept_at", formatTime(reject.keptAt)},
          {"sender", reject.sender},
          {"message_id", excerpt(reject.messageId, kibibyte)},
          {"format", reject.format},
          {"encoding", excerpt(reject.settings.encoding)},
          {"bytes", reject.bytes ? json::value(*reject.bytes) : json::value()},
          {"error", toJson(reject.error)}};
}

json::object toJson(const RejectList& list) {
  json::array rejects;
  for (const Reject& reject : list.newest) {
    rejects.push_back(toJson(reject));
  }
  return {{"open", list.open}, {"rejects", rejects}};
}

json::object toJson(const QueueStatus& status, std::uint64_t openRejects) {
  json::object report = toJson(status);
  report["rejects"] = openRejects;
  return report;
}

}  // namespace deltagate
