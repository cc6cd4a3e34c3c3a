#include "datasource/section.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <charconv>
#include <sstream>

#include "datasource/byte_source.hpp"
#include "datasource/error.hpp"
#include "datasource/limits.hpp"
#include "datasource/text.hpp"

namespace deltagate {
namespace {

constexpr std::array<std::pair<char, std::int64_t>, 4> secondsPerUnit{
    {{'d', 86400}, {'h', 3600}, {'m', 60}, {'s', 1}}};

[[noreturn]] void refuseAt(const toml::source_region& place, std::string_view why) {
  throw Error(ErrorName::InvalidDefinition,
              fmt::format("{}:{}: {}", place.path ? *place.path : "", place.begin.line, why));
}

}  // namespace

struct Section::Place {
  std::shared_ptr<const toml::table> document;
  const toml::table* table = nullptr;

  [[nodiscard]] const toml::node* find(std::string_view key) const {
    for (const auto& [name, node] : *table) {
      if (equalIgnoringCase(name.str(), key)) {
        return &node;
      }
    }
    return nullptr;
  }

  template <class T>
  std::optional<T> get(std::string_view key, std::string_view kind) const {
    const toml::node* node = find(key);
    if (node == nullptr) {
      return std::nullopt;
    }
    std::optional<T> value = node->value<T>();
    if (!value || node->is_boolean() != std::is_same_v<T, bool>) {
      refuseAt(node->source(), fmt::format("`{}` must be {}.", key, kind));
    }
    return value;
  }

  [[nodiscard]] std::vector<const toml::node*> list(std::string_view key) const {
    std::vector<const toml::node*> nodes;
    if (const toml::node* node = find(key); node != nullptr && node->is_array()) {
      for (const toml::node& element : *node->as_array()) {
        nodes.push_back(&element);
      }
    } else if (node != nullptr) {
      nodes.push_back(node);
    }
    return nodes;
  }
};

Section Section::parse(std::string_view text, const std::string& file) {
  try {
    const auto document = std::make_shared<const toml::table>(toml::parse(text, file));
    return Section(std::make_shared<Place>(Place{document, document.get()}));
  } catch (const toml::parse_error& error) {
    refuseAt(error.source(), fmt::format("this is not TOML. {}.", error.description()));
  }
}

Section Section::load(const std::filesystem::path& file) {
  return parse(FileSource(file).readAll(limit::envelopeBytes), file.string());
}

void Section::allowOnly(const std::vector<std::string>& keys) const {
  for (const auto& [name, node] : *place_->table) {
    if (std::ranges::find(keys, lowerCase(name.str())) == keys.end()) {
      const std::string near = suggest(name.str(), keys);
      refuseAt(
          name.source(),
          fmt::format("{} is not a key here.{}", quote(name.str()),
                      near.empty() ? fmt::format(" Known: {}.", fmt::join(keys, ", ")) : near));
    }
    if (place_->find(name.str()) != &node) {
      refuseAt(name.source(), fmt::format("{} is given twice.", quote(name.str())));
    }
  }
}

std::vector<std::string> Section::keys() const {
  std::vector<std::string> names;
  for (const auto& entry : *place_->table) {
    names.emplace_back(entry.first.str());
  }
  return names;
}

bool Section::has(std::string_view key) const { return place_->find(key) != nullptr; }

std::optional<std::string> Section::text(std::string_view key) const {
  return place_->get<std::string>(key, "text in quotes");
}

std::string Section::requiredText(std::string_view key) const {
  std::optional<std::string> value = text(key);
  if (!value) {
    refuse(key, fmt::format("`{}` is missing.", key));
  }
  return *value;
}

std::optional<bool> Section::flag(std::string_view key) const {
  return place_->get<bool>(key, "true or false, without quotes");
}

std::optional<std::int64_t> Section::integer(std::string_view key, std::int64_t least,
                                             std::int64_t most) const {
  const auto value = place_->get<std::int64_t>(key, "a whole number, without quotes");
  if (value && (*value < least || *value > most)) {
    refuse(key, fmt::format("`{}` is {}, and must be from {} to {}.", key, *value, least, most));
  }
  return value;
}

std::optional<double> Section::number(std::string_view key) const {
  return place_->get<double>(key, "a number, without quotes");
}

std::optional<std::chrono::seconds> Section::duration(std::string_view key) const {
  constexpr std::string_view kind = R"(a time such as "90s", "15m", "12h" or "7d")";
  const auto spelt = place_->get<std::string>(key, kind);
  const auto value = spelt ? parseDuration(*spelt) : std::nullopt;
  if (spelt && !value) {
    refuse(key, fmt::format("`{}` must be {}.", key, kind));
  }
  return value;
}

std::optional<std::size_t> Section::choice(std::string_view key,
                                           const std::vector<std::string>& choices) const {
  const std::optional<std::string> value = text(key);
  if (!value) {
    return std::nullopt;
  }
  for (std::size_t i = 0; i < choices.size(); ++i) {
    if (equalIgnoringCase(trim(*value), choices[i])) {
      return i;
    }
  }
  refuse(key, fmt::format("`{}` is {}, which is none of {}.{}", key, quote(*value),
                          fmt::join(choices, ", "), suggest(*value, choices)));
}

std::vector<std::string> Section::texts(std::string_view key) const {
  std::vector<std::string> values;
  for (const toml::node* node : place_->list(key)) {
    if (!node->is_string()) {
      refuseAt(node->source(), fmt::format("`{}` must be a list of texts in quotes.", key));
    }
    values.push_back(node->as_string()->get());
  }
  return values;
}

std::optional<Section> Section::section(std::string_view key) const {
  const std::vector<Section> all = sections(key);
  if (all.size() > 1) {
    refuse(key, fmt::format("there can be only one [{}] in a file.", key));
  }
  return all.empty() ? std::nullopt : std::optional(all.front());
}

std::vector<Section> Section::sections(std::string_view key) const {
  std::vector<Section> tables;
  for (const toml::node* node : place_->list(key)) {
    if (!node->is_table()) {
      refuseAt(node->source(), fmt::format("`{}` must hold tables: {{ key = value }}.", key));
    }
    tables.push_back(Section(std::make_shared<Place>(Place{place_->document, node->as_table()})));
  }
  return tables;
}

std::string Section::write(const std::vector<std::string>& keys) const {
  toml::table chosen;
  for (const std::string& key : keys) {
    if (const toml::node* node = place_->find(key)) {
      node->visit([&](const auto& value) { chosen.insert(lowerCase(key), value); });
    }
  }
  std::ostringstream text;
  text << chosen << '\n';
  return text.str();
}

void Section::refuse(std::string_view key, std::string_view why) const {
  const toml::node* node = place_->find(key);
  refuseAt(node == nullptr ? place_->table->source() : node->source(), why);
}

std::optional<std::chrono::seconds> parseDuration(std::string_view text) {
  text = trim(text);
  std::uint32_t count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  const std::string unit = lowerCase(trim({end, text.end()}));
  for (const auto& [letter, seconds] : secondsPerUnit) {
    const std::chrono::seconds duration(count * seconds);
    if (error == std::errc() && unit == std::string(1, letter) &&
        duration <= std::chrono::years(200)) {
      return duration;
    }
  }
  return std::nullopt;
}

std::string formatDuration(std::chrono::seconds duration) {
  const auto* unit = std::ranges::find_if(
      secondsPerUnit, [&](const auto& entry) { return duration.count() % entry.second == 0; });
  return fmt::format("{}{}", duration.count() / unit->second, unit->first);
}

}  // namespace deltagate
