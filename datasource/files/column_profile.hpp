#pragma once

#include <array>
#include <vector>

#include "datasource/error.hpp"
#include "datasource/files/local_forms.hpp"
#include "datasource/schema.hpp"

namespace deltagate {

/// What the values of a column show about their convention.
struct Evidence {
  /// Whether a value has a meaning under this convention alone.
  std::array<bool, 2> only{};
  /// The first value with two meanings; for a number, the first with a comma if there is one.
  std::optional<Problem> ambiguous;

  void add(const Meanings& meanings, std::string_view text, std::uint64_t line);
  void add(const Evidence& other);
};

/// Sums up the values of a CSV column, to find the field that holds them all.
class ColumnProfile {
 public:
  explicit ColumnProfile(const DateFormat& dateFormat);

  void add(std::string_view text, std::uint64_t line);

  /// A name can tell an ID or a price from a key figure. `decimal` says how numbers are read.
  [[nodiscard]] Field field(const std::string& name, Convention decimal) const;

  /// The first value that is no number, if the name promises numbers.
  [[nodiscard]] std::optional<Problem> surprise(const std::string& name) const;

  /// Empty unless every value is a number, or a date.
  [[nodiscard]] Evidence numberEvidence() const { return numbers_ ? numberEvidence_ : Evidence(); }
  [[nodiscard]] Evidence dateEvidence() const { return dateEvidence_; }

 private:
  struct Digits {
    std::size_t whole = 0;
    std::size_t spelt = 0;
    /// Decimals without the zeros at their end.
    std::size_t needed = 0;
    bool fitsDouble = true;
  };

  void addNumber(std::string_view text, std::uint64_t line);
  void addDigits(Digits& digits, std::string_view number);
  void addMoment(std::string_view text, std::uint64_t line);
  std::optional<std::string_view> read(Type type, std::string_view text);
  bool asNumber(Field& field, const Digits& digits) const;
  [[nodiscard]] bool looksLikeId(const std::string& name) const;

  DateFormat dateFormat_;
  std::uint64_t values_ = 0;
  std::size_t shortest_ = SIZE_MAX;
  std::size_t longest_ = 0;
  bool onlyDigits_ = true;
  bool truthValues_ = true;
  bool numbers_ = true;
  Problem firstText_;
  std::array<Digits, 2> digits_;
  /// The types of date and time that every value has fitted.
  std::vector<Type> moments_{Type::Tims, Type::Dats, Type::DateTime, Type::UtcLong};
  bool hasTime_ = false;
  Evidence numberEvidence_;
  Evidence dateEvidence_;

  Meanings meanings_;
  std::string canonical_;
  std::string why_;
};

}  // namespace deltagate
