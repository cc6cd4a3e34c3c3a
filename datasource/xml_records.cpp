#include "datasource/xml_records.hpp"

#include <fmt/core.h>

#include <bit>

#include "datasource/text.hpp"

namespace deltagate {
namespace {

constexpr std::size_t mostLabelledBytes = 64 * mebibyte;

bool isSchemaInstance(std::string_view space) { return space.ends_with("/XMLSchema-instance"); }

/// Attributes of these namespaces describe a value, and are none themselves.
bool isMarkup(std::string_view space) {
  return space.starts_with("http://www.w3.org/") ||
         space.starts_with("http://schemas.xmlsoap.org/");
}

}  // namespace

XmlRecords::XmlRecords(Checker& checker)
    : checker_(checker), names_(std::bit_ceil(4 * (checker.modeSlot() + 1))) {}

XmlHandler& XmlRecords::start(const XmlElement& element) {
  if (place_ == Place::InRecord) [[likely]] {
    startValue(element);
  } else if (place_ == Place::BetweenRecords) {
    startRecord(element);
  } else if (place_ == Place::InValue) {
    checker_.refuseValue(slot_, fmt::format("<{}>", element.name), element.line,
                         "is an element, where a value should be. In text, write < as &lt;.");
    place_ = Place::InRecord;
    skipElement();
    ++refusedDepth_;  // and the rest of the value
  } else {
    ++refusedDepth_;
  }
  return *this;
}

void XmlRecords::text(std::string_view piece, std::uint64_t line) {
  if (place_ == Place::InValue) [[likely]] {
    if (value_.size() - valueSize_ < piece.size()) [[unlikely]] {
      if (valueSize_ > limit::valueBytes) {
        return;  // enough for the checker to refuse
      }
      value_.resize(2 * (valueSize_ + piece.size()));
    }
    std::memcpy(value_.data() + valueSize_, piece.data(), piece.size());
    valueSize_ += piece.size();
  } else if (place_ != Place::InRefused && !trim(piece).empty() &&
             !std::exchange(strayTextRefused_, true)) {
    checker_.refuse({}, trim(piece), line,
                    fmt::format("The text {} stands outside any field.", quote(trim(piece))));
  }
}

void XmlRecords::end() {
  if (place_ == Place::InValue) [[likely]] {
    endValue();
  } else if (place_ == Place::InRecord) {
    checker_.endRecord();
    place_ = Place::BetweenRecords;
    strayTextRefused_ = false;
    labelling_ = nullptr;
  } else if (--refusedDepth_ == 0) {
    place_ = placeAfterRefused_;
  }
}

void XmlRecords::skipElement() {
  placeAfterRefused_ = std::exchange(place_, Place::InRefused);
  refusedDepth_ = 1;
}

void XmlRecords::startRecord(const XmlElement& element) {
  if (std::strcmp(element.name, "item") != 0) {
    checker_.refuse({}, element.name, element.line,
                    fmt::format("<{}> stands among the records, each of which is an <item>.",
                                excerpt(element.name)));
    skipElement();
    return;
  }
  checker_.beginRecord(element.line);
  place_ = Place::InRecord;
  strayTextRefused_ = false;
  if (element.attributeCount != 0) {
    readAttributes(element);
  }
}

const XmlRecords::KnownName* XmlRecords::findName(const char* name) {
  constexpr std::size_t probes = 8;
  constexpr std::uint64_t goldenRatio = 0x9E3779B97F4A7C15;
  const std::size_t home = (std::bit_cast<std::uintptr_t>(name) * goldenRatio) >> 40U;
  KnownName* known = nullptr;
  for (std::size_t i = 0; i < probes && (known == nullptr || known->name != nullptr); ++i) {
    known = &names_[(home + i) & (names_.size() - 1)];
    if (known->name == name) [[likely]] {
      return known;
    }
  }
  const std::optional<Checker::Slot> slot = checker_.find(fromXmlName(name));
  return slot ? &(*known = {name, *slot}) : nullptr;
}

void XmlRecords::startValue(const XmlElement& element) {
  const KnownName* const known = findName(element.name);
  if (known == nullptr) [[unlikely]] {
    checker_.refuseUnknownField(fromXmlName(element.name), element.line);
    skipElement();
    return;
  }
  place_ = Place::InValue;
  slot_ = known->slot;
  line_ = element.line;
  nil_ = false;
  valueSize_ = 0;
  if (element.attributeCount != 0) {
    readAttributes(element);
  }
}

void XmlRecords::endValue() {
  const std::string_view value(value_.data(), valueSize_);
  place_ = Place::InRecord;
  if (!nil_) [[likely]] {
    checker_.value(slot_, value, line_);
  } else if (trim(value).empty()) {
    checker_.null(slot_, line_);
  } else {
    checker_.refuseValue(slot_, value, line_, "is a value, in an element that says xsi:nil.");
  }
  if (labelling_ != nullptr && !nil_) [[unlikely]] {
    labelling_->beginRecord();
    labelling_->addCell(std::to_string(slot_));
    labelling_->addCell(value);
    labelledBytes_ += 2 * (value.size() + sizeof slot_);
  }
}

void XmlRecords::readAttributes(const XmlElement& element) {
  const bool ofRecord = place_ == Place::InRecord;
  for (std::size_t i = 0; i < element.attributeCount; ++i) {
    const auto [space, name, value] = element.attribute(i);
    const bool nil =
        isSchemaInstance(space) && name == "nil" && (trim(value) == "true" || trim(value) == "1");
    const bool reference = name == "href" || name == "ref";
    if (nil && !ofRecord) {
      nil_ = true;
    } else if (reference && ofRecord) {
      repeatRecord(value.substr(value.starts_with('#') ? 1 : 0), element.line);
    } else if (name == "id" && ofRecord) {
      labelledBytes_ += value.size() + kibibyte / 4;
      if (labelledBytes_ > mostLabelledBytes) {
        throw Error(ErrorName::TooLarge,
                    "The items that have an id take over 64 MiB. Send them "
                    "without one, or in several messages.");
      }
      labelling_ = &(labelled_[std::string(value)] = {});
    } else if (nil || reference || !isMarkup(space)) {
      checker_.refuse(ofRecord ? "" : fromXmlName(element.name), value, element.line,
                      fmt::format("The attribute {} has no meaning here, and would be lost. A "
                                  "value is the text of its field's element.",
                                  quote(name)));
    }
  }
}

void XmlRecords::repeatRecord(std::string_view id, std::uint64_t line) {
  const auto found = labelled_.find(std::string(id));
  if (found == labelled_.end() || labelling_ != nullptr) {
    checker_.refuse({}, id, line, fmt::format("No earlier item has the id {}.", quote(id)));
    return;
  }
  for (BatchReader in(found->second, 2); in.next();) {
    const std::span<const Cell> cells = in.record().cells;
    checker_.value(std::stoul(std::string(*cells[0])), *cells[1], line);
  }
}

}  // namespace deltagate
