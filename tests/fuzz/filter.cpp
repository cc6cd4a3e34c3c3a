// Any text is a filter that can be applied, or is refused as a wrong request.

#include "datasource/filter.hpp"

#include "datasource/error.hpp"
#include "tests/fuzz/fuzz.hpp"

void deltagate::fuzz::tryInput(std::string_view input) {
  static const Schema schema = [] {
    Schema fields = sample("types").fields;
    for (Field& field : fields) {
      field.selectable = true;
    }
    return fields;
  }();
  try {
    const Filter filter(schema, std::vector{std::string(input)});
    std::vector<Cell> cells(schema.size());
    for (const Condition& condition : filter.conditions()) {
      cells[condition.field] = condition.values.empty() ? Cell() : condition.values.front();
    }
    const bool passes = filter.matches({.cells = cells});
    static_cast<void>(filter.matches({.mode = Mode::Before, .cells = cells}));
    const Condition& first = filter.conditions().front();
    if (filter.conditions().size() == 1 && first.comparison == Comparison::Equal) {
      require(passes != first.inverted);
    }
  } catch (const Error& error) {
    require(error.name() == ErrorName::InvalidRequest);
  }
}
