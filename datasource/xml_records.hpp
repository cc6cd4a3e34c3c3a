#pragma once

#include <unordered_map>

#include "datasource/checker.hpp"
#include "datasource/xml_reader.hpp"

namespace deltagate {

/// Feeds a checker with what stands within `DATA`: an `item` for each record, and in it an element
/// for each field. Anything else becomes one of the checker's problems.
class XmlRecords final : public XmlHandler {
 public:
  explicit XmlRecords(Checker& checker);

  XmlHandler& start(const XmlElement& element) override;
  void text(std::string_view piece, std::uint64_t line) override;
  void end() override;

 private:
  enum class Place : std::uint8_t { BetweenRecords, InRecord, InValue, InRefused };

  struct KnownName {
    const char* name = nullptr;
    Checker::Slot slot = 0;
  };

  void startRecord(const XmlElement& element);
  void startValue(const XmlElement& element);
  void endValue();
  void readAttributes(const XmlElement& element);
  void repeatRecord(std::string_view id, std::uint64_t line);
  const KnownName* findName(const char* name);
  void skipElement();

  Checker& checker_;
  /// An open hash table on the names' addresses.
  std::vector<KnownName> names_;
  Place place_ = Place::BetweenRecords;
  Place placeAfterRefused_ = Place::BetweenRecords;
  std::size_t refusedDepth_ = 0;
  bool strayTextRefused_ = false;

  Checker::Slot slot_ = 0;
  std::uint64_t line_ = 0;
  bool nil_ = false;
  std::string value_;
  std::size_t valueSize_ = 0;

  /// Records that had an `id`, to which later ones may refer: each slot, followed by its text.
  std::unordered_map<std::string, Batch> labelled_;
  Batch* labelling_ = nullptr;
  std::size_t labelledBytes_ = 0;
};

}  // namespace deltagate
