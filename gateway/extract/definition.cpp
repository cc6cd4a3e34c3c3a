#include "gateway/extract/definition.hpp"

#include <fmt/format.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "datasource/json_forms.hpp"
#include "datasource/text.hpp"
#include "gateway/extract/connection.hpp"
#include "gateway/extract/destination.hpp"

namespace deltagate::extract {
namespace {

namespace json = boost::json;
using Keys = std::vector<std::string>;

constexpr std::int64_t longestTimeoutSeconds = 3600;

std::string definitionKey(std::string_view name) { return "extraction/" + lowerCase(name); }

Keys operator+(Keys keys, const Keys& more) {
  keys.insert(keys.end(), more.begin(), more.end());
  return keys;
}

Section requiredSection(const Section& document, std::string_view key) {
  const std::optional<Section> table = document.section(key);
  if (!table) {
    document.refuse(key, fmt::format("an extraction needs [extraction], [source] and "
                                     "[destination], and [{}] is missing.",
                                     key));
  }
  return *table;
}

template <class Kind>
const Kind& kindOf(const Section& table, const std::vector<Kind>& kinds) {
  Keys types;
  std::ranges::transform(kinds, std::back_inserter(types), &Kind::type);
  const std::optional<std::size_t> chosen = table.choice("type", types);
  if (!chosen) {
    table.refuse("type",
                 fmt::format("`type` is missing. It is one of {}.", fmt::join(types, ", ")));
  }
  return kinds[*chosen];
}

std::chrono::seconds readTimeOfDay(const Section& table, std::string_view key) {
  const std::string text = table.requiredText(key);
  const bool zoned = text.find_first_of("Zz+-") != std::string::npos;
  try {
    const std::string utc =
        canonicalValue({.type = Type::UtcLong}, "2000-01-02T" + text + (zoned ? "" : "Z")).value();
    const auto part = [&](std::size_t at) { return std::stoi(utc.substr(utc.find('T') + at, 2)); };
    return std::chrono::hours(part(1)) + std::chrono::minutes(part(4)) +
           std::chrono::seconds(part(7));
  } catch (const Error&) {
    table.refuse(key, fmt::format(R"(`{}` must be a time of day: "02:30" is UTC, and )"
                                  R"("02:30+01:00" has an offset.)",
                                  key));
  }
}

void readGeneralSettings(const Section& table, Extraction& extraction) {
  table.allowOnly(
      {"name", "description", "every", "starting", "background", "timeout", "server_group"});
  extraction.name = readName(table);
  extraction.description = table.text("description").value_or("");
  extraction.every = table.duration("every");
  if (extraction.every && extraction.every->count() == 0) {
    table.refuse("every", "`every` must be a second or more.");
  }
  if (table.has("starting")) {
    if (!extraction.every) {
      table.refuse("starting", R"(`starting` anchors a schedule. Add one, such as every = "1d".)");
    }
    extraction.starting = readTimeOfDay(table, "starting");
  }
  extraction.background = table.flag("background").value_or(false);
  extraction.timeout = std::chrono::seconds(
      table.integer("timeout", 1, longestTimeoutSeconds).value_or(extraction.timeout.count()));
  extraction.serverGroup = table.text("server_group").value_or(extraction.serverGroup);
}

std::uint64_t readCount(const Section& table, std::string_view key, std::uint64_t otherwise) {
  const std::optional<std::int64_t> count = table.integer(key, 0, maxSeq);
  return count ? static_cast<std::uint64_t>(*count) : otherwise;
}

/// The same relative path means another file in another folder.
std::string describeChoice(const Section& table, const Keys& keys,
                           const std::filesystem::path& folder) {
  std::string choice;
  for (const std::string& key : keys) {
    const bool isPath = (key == "database" || key == "directory") && table.has(key) &&
                        tables::engineOf(*table.text(key)) == tables::Engine::Sqlite;
    if (isPath) {
      choice += (folder / *table.text(key)).lexically_normal().string() + '\n';
    } else if (table.has(key)) {
      choice += table.write({key});
    }
  }
  return choice;
}

Extraction parse(const Entry& entry) {
  const json::value stored = json::parse(entry.value);
  return readExtraction(Section::parse(textAt(stored, "toml"), entry.key),
                        decodeBase64(textAt(stored, "folder")).value());
}

}  // namespace

std::string Extraction::renamed(const std::string& field) const {
  auto found = std::ranges::find(rename, field, [](const auto& pair) { return pair.first; });
  if (found == rename.end()) {
    found = std::ranges::find_if(
        rename, [&](const auto& pair) { return equalIgnoringCase(pair.first, field); });
  }
  return found == rename.end() ? field : found->second;
}

std::string Extraction::keyOf(std::string_view name, std::string_view entry) {
  return fmt::format("extraction-data/{}/{}", lowerCase(name), entry);
}

std::string Extraction::scopeOf(std::string_view name) { return definitionKey(name); }

Extraction readExtraction(const Section& document, const std::filesystem::path& folder) {
  const Section general = requiredSection(document, "extraction");
  const Section source = requiredSection(document, "source");
  const Section destination = requiredSection(document, "destination");
  Extraction extraction{source, destination, folder,
                        document.write({"extraction"}) + '\n' + document.write({"source"}) + '\n' +
                            document.write({"destination"})};
  readGeneralSettings(general, extraction);

  const SourceKind& from = kindOf(source, sourceKinds());
  const Keys selecting = Keys{"type", "columns", "where"} + from.keys;
  source.allowOnly(selecting + Keys{"max_records", "package_size"});
  extraction.sourceType = from.type;
  extraction.columns = source.texts("columns");
  extraction.where = source.texts("where");
  extraction.maxRecords = readCount(source, "max_records", extraction.maxRecords);
  extraction.packageSize = readCount(source, "package_size", extraction.packageSize);

  const DestinationKind& to = kindOf(destination, destinationKinds());
  const Keys targeting = Keys{"type", "rename"} + to.targetKeys;
  destination.allowOnly(targeting + to.tuningKeys);
  extraction.destinationType = to.type;
  if (const std::optional<Section> names = destination.section("rename")) {
    for (const std::string& name : names->keys()) {
      extraction.rename.emplace_back(name, names->requiredText(name));
    }
  }

  Digest digest;
  digest.add(describeChoice(source, selecting, folder));
  digest.add(describeChoice(destination, targeting, folder));
  const Digest::Value value = digest.value();
  extraction.selection = encodeHex({value.data(), value.size()});
  return extraction;
}

std::optional<Extraction> findExtraction(Snapshot& snapshot, std::string_view name) {
  const std::string key = definitionKey(name);
  const std::optional<std::string> text = snapshot.get(key);
  return text ? std::optional(parse({key, *text})) : std::nullopt;
}

Extraction loadExtraction(Snapshot& snapshot, std::string_view name) {
  std::optional<Extraction> extraction = findExtraction(snapshot, name);
  if (!extraction) {
    throw Error(ErrorName::NotFound,
                fmt::format("No extraction {} is active. `deltagate list` shows those that are.",
                            quote(name)));
  }
  return std::move(*extraction);
}

Extraction loadExtraction(Store& store, std::string_view name) {
  std::optional<Extraction> extraction;
  store.read([&](Snapshot& snapshot) { extraction = loadExtraction(snapshot, name); });
  return std::move(*extraction);
}

std::vector<Extraction> loadExtractions(Snapshot& snapshot) {
  std::vector<Extraction> extractions;
  std::ranges::transform(snapshot.list(definitionKey("")), std::back_inserter(extractions), parse);
  return extractions;
}

void saveExtraction(Transaction& transaction, const Extraction& extraction) {
  // A path is any bytes, which JSON cannot hold.
  const json::object stored{{"toml", extraction.toml},
                            {"folder", encodeBase64(extraction.folder.native())}};
  transaction.put(definitionKey(extraction.name), json::serialize(stored));
}

void eraseExtraction(Transaction& transaction, const Extraction& extraction) {
  transaction.erase(definitionKey(extraction.name));
  transaction.eraseAll(extraction.key(""));
}

}  // namespace deltagate::extract
