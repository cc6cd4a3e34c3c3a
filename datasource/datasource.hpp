#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "datasource/batch.hpp"
#include "datasource/schema.hpp"

namespace deltagate {

enum class UpdateMode : std::uint8_t { NewStatus, Full, Additive };

/// "new_status", "full" and "additive", in the order of `UpdateMode`.
const std::vector<std::string>& updateModeNames();

/// `[datasource.file]`: how a DataSource's CSV files are written. Empty means "not said".
struct FileSettings {
  std::string separator;
  std::string decimal;
  std::string dateFormat;
  std::string encoding;

  bool operator==(const FileSettings&) const = default;
};

/// A file DataSource, and the XML DataSource that follows from it.
struct DataSource {
  std::string name;
  std::string description;
  UpdateMode updateMode = UpdateMode::NewStatus;
  bool deletions = false;
  std::string recordModeField = "RECORDMODE";
  bool requireMessageId = false;
  std::chrono::seconds retention = std::chrono::days(7);
  FileSettings file;
  Schema fields;

  bool operator==(const DataSource&) const = default;

  [[nodiscard]] bool isAdditive() const { return updateMode == UpdateMode::Additive; }
  /// "AIM", "AIMD" or "ABR".
  [[nodiscard]] std::string_view deltaProcess() const;
  [[nodiscard]] bool accepts(Mode mode) const;

  [[nodiscard]] std::string xmlDataSource() const { return "6A" + name; }
  [[nodiscard]] std::string functionGroup() const { return "/BIO/QI" + xmlDataSource(); }
  [[nodiscard]] std::string functionModule() const { return functionGroup() + "_RFC"; }
  [[nodiscard]] std::string extractStructure() const { return "/BIO/QS" + xmlDataSource(); }
};

/// The name of the XML DataSource that a function module's name stands for, if it is one.
std::optional<std::string> xmlDataSourceOf(std::string_view functionModule);

/// An SAP name as an XML name: `/` is `_-`, and what else a name cannot hold is `_--` and hex.
std::string toXmlName(std::string_view name);
std::string fromXmlName(std::string_view xmlName);

/// Why records that were posted under `before` cannot be read as records of `after`; nothing if
/// they can.
std::optional<std::string> findBreakingChange(const DataSource& before, const DataSource& after);

/// The same for one field that both have: whether `after` holds every value of `before`.
bool isWidening(const Field& before, const Field& after);

}  // namespace deltagate
