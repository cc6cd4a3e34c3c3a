#pragma once

#include <optional>

#include "datasource/xml_records.hpp"
#include "gateway/soap/envelope.hpp"

namespace deltagate::soap {

/// The name of the XML DataSource whose function module a call names. Throws UNKNOWN_DATASOURCE.
std::string calledDataSource(const XmlElement& call);

/// Reads what stands within the call of a function module: `DATA` goes to the checker, and the
/// message ID to the skeleton, in which it opens the call. Throws MALFORMED_MESSAGE.
class RfcParameters final : public XmlHandler {
 public:
  RfcParameters(const XmlElement& call, Checker& checker, Skeleton& skeleton);

  XmlHandler& start(const XmlElement& element) override;
  void text(std::string_view piece, std::uint64_t line) override;
  void end() override;

 private:
  enum class Parameter : std::uint8_t { None, Data, DataSource, MessageId };

  [[nodiscard]] Parameter identify(const XmlElement& element) const;

  const DataSource& source_;
  Skeleton& skeleton_;
  XmlRecords records_;
  Parameter within_ = Parameter::None;
  bool seenData_ = false;
  bool seenMessageId_ = false;
  std::string namedSource_;
  std::uint64_t line_ = 0;
};

}  // namespace deltagate::soap
