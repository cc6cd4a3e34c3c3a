#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace deltagate {

/// The types of SAP's dictionary, which also describe the columns of a table.
enum class Type : std::uint8_t {
  Char,
  Cuky,
  Unit,
  Lang,
  String,
  Numc,
  Int1,
  Int2,
  Int4,
  Int8,
  Dec,
  Curr,
  Quan,
  Fltp,
  Dats,
  Tims,
  DateTime,
  UtcLong,
  Bool,
  Raw,
};

/// "CHAR" and so on, in the order of `Type`.
const std::vector<std::string>& typeNames();
std::string_view spelling(Type type);
std::optional<Type> findType(std::string_view name);

inline bool isText(Type type) { return type <= Type::String; }
inline bool isInteger(Type type) { return type >= Type::Int1 && type <= Type::Int8; }
inline bool isDecimal(Type type) { return type >= Type::Dec && type <= Type::Quan; }
inline bool isNumber(Type type) { return type >= Type::Int1 && type <= Type::Fltp; }

/// A field of a DataSource, or a column of a table.
struct Field {
  std::string name;
  Type type = Type::String;
  /// Characters, digits or bytes. 0 means no bound, and for a decimal also no fixed scale.
  std::uint32_t length = 0;
  /// Digits after the point of a decimal, or of a time's seconds.
  std::uint32_t decimals = 0;
  bool key = false;
  bool required = false;
  bool selectable = false;
  bool alpha = false;
  /// Summed by ABR, and negated in before and reverse images.
  bool keyFigure = false;
  std::string description;

  bool operator==(const Field&) const = default;
};

/// "CURR 15,2", "CHAR 10" or "DATS".
std::string describeType(const Field& field);

/// What every record of a batch consists of.
using Schema = std::vector<Field>;

/// The position of the field with this very name, else of one that differs in case only.
std::optional<std::size_t> findField(const Schema& schema, std::string_view name);

std::vector<std::string> fieldNames(const Schema& schema);

}  // namespace deltagate
