#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace deltagate {

/// A table of a TOML definition. Keys match in any letter case. Whatever is wrong is thrown as
/// INVALID_DEFINITION, with the file and line. A getter gives nothing for a key that is absent.
class Section {
 public:
  /// The top of a document. `file` is for messages.
  static Section parse(std::string_view text, const std::string& file);
  static Section load(const std::filesystem::path& file);

  /// Refuses any other key, and suggests the near one.
  void allowOnly(const std::vector<std::string>& keys) const;

  [[nodiscard]] std::vector<std::string> keys() const;
  [[nodiscard]] bool has(std::string_view key) const;
  [[nodiscard]] std::optional<std::string> text(std::string_view key) const;
  [[nodiscard]] std::string requiredText(std::string_view key) const;
  [[nodiscard]] std::optional<bool> flag(std::string_view key) const;
  [[nodiscard]] std::optional<std::int64_t> integer(std::string_view key, std::int64_t least,
                                                    std::int64_t most) const;
  [[nodiscard]] std::optional<double> number(std::string_view key) const;
  [[nodiscard]] std::optional<std::chrono::seconds> duration(std::string_view key) const;
  /// The position of the value among `choices`, in any letter case.
  [[nodiscard]] std::optional<std::size_t> choice(std::string_view key,
                                                  const std::vector<std::string>& choices) const;
  /// A single text counts as a list of one.
  [[nodiscard]] std::vector<std::string> texts(std::string_view key) const;
  [[nodiscard]] std::optional<Section> section(std::string_view key) const;
  /// A single table counts as a list of one.
  [[nodiscard]] std::vector<Section> sections(std::string_view key) const;

  /// Those of `keys` that are there, as TOML with no comments and in one fixed order.
  [[nodiscard]] std::string write(const std::vector<std::string>& keys) const;

  /// Throws at the line of `key`, or of this section if it has no such key.
  [[noreturn]] void refuse(std::string_view key, std::string_view why) const;

 private:
  struct Place;
  explicit Section(std::shared_ptr<const Place> place) : place_(std::move(place)) {}

  std::shared_ptr<const Place> place_;
};

/// "90s", "15m", "12h" or "7d".
std::optional<std::chrono::seconds> parseDuration(std::string_view text);
std::string formatDuration(std::chrono::seconds duration);

}  // namespace deltagate
