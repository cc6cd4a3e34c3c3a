#pragma once

#include "datasource/checker.hpp"
#include "datasource/files/local_forms.hpp"

namespace deltagate {

/// Hands the cells of one CSV file to a checker, with numbers, dates and times in its forms.
///
/// A text with one meaning is taken in any convention. One with two meanings is read as the
/// settings say, and is refused if they say nothing or if the file contradicts them anywhere.
class CsvValues {
 public:
  /// Throws INVALID_REQUEST as `checkFileSettings` does.
  CsvValues(Checker& checker, const FileSettings& settings, char separator);

  void read(Checker::Slot slot, Type type, std::string_view text, std::uint64_t line);

 private:
  struct Sighting {
    Checker::Slot slot = 0;
    std::string text;
    std::uint64_t line = 0;
  };

  /// What is known about one convention of this file.
  struct Choice {
    std::optional<Convention> assumed;
    std::string_view advice;
    /// The first text that was read by the assumption, and the first that speaks against it.
    std::optional<Sighting> reliant;
    std::optional<Sighting> contrary;
  };

  void readNumber(Checker::Slot slot, std::string_view text, std::uint64_t line);
  void readDate(Checker::Slot slot, std::string_view text, std::uint64_t line);
  void choose(Choice& choice, bool mayAssume, Checker::Slot slot, std::string_view text,
              std::uint64_t line);
  void note(Choice& choice, std::optional<Sighting>& first, Checker::Slot slot,
            std::string_view text, std::uint64_t line);

  Checker& checker_;
  bool decimalIsSet_;
  DateFormat dateFormat_;
  Choice decimal_;
  Choice dateOrder_;
  Meanings meanings_;
};

/// The name of a setting that is wrong, as `[datasource.file]` spells it, and why.
struct WrongSetting {
  std::string_view key;
  std::string why;
};

std::optional<WrongSetting> findWrongSetting(const FileSettings& settings);

/// Throws INVALID_REQUEST for such a setting.
void checkFileSettings(const FileSettings& settings);

/// How to settle a number, or a date, that has two meanings.
inline constexpr std::string_view decimalAdvice =
    R"(Set `decimal` to "." or "," under [datasource.file], or give --decimal.)";
inline constexpr std::string_view dateAdvice =
    R"(Set `date_format` to "DD/MM/YYYY" or "MM/DD/YYYY" under [datasource.file], or give )"
    "--date-format.";

}  // namespace deltagate
