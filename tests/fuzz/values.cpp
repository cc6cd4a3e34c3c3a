// Any text is refused, or gives a canonical value that reads as itself. The same text is also given
// to the readers of CSV and JSON.

#include "datasource/files/csv_reader.hpp"
#include "datasource/files/json_reader.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace deltagate::fuzz {
namespace {

void tryValue(const Field& field, std::string_view text) {
  std::optional<std::string> value;
  try {
    value = canonicalValue(field, text);
  } catch (const Error& error) {
    require(error.name() == ErrorName::InvalidRequest);
  }
  if (value) {
    require(canonicalValue(field, *value) == value);
    require(compareValues(field.type, *value, *value) == 0);
  }
}

void tryFile(const DataSource& source, std::string_view text) {
  MemorySource bytes(text);
  Batch memory;
  Checker checker(source, memory, [&](const Batch& batch) {
    std::size_t records = 0;
    for (BatchReader in(batch, source.fields.size()); in.next();) {
      ++records;
    }
    require(records == batch.records());
  });
  try {
    text.find_first_of("[{") == 0 ? readJson(bytes, checker, {}) : readCsv(bytes, checker, {});
    checker.finish();
  } catch (const Error& error) {
    require(error.name() != ErrorName::StoreDamaged);
  }
}

}  // namespace

void tryInput(std::string_view input) {
  static const DataSource types = sample("types");
  static const DataSource sales = sample("sales");
  for (const Field& field : types.fields) {
    tryValue(field, input);
  }
  tryFile(sales, input);
}

}  // namespace deltagate::fuzz
