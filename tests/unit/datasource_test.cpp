#include <boost/test/unit_test.hpp>
#include <map>

#include "datasource/definition.hpp"
#include "datasource/filter.hpp"
#include "tests/unit/fixtures.hpp"

namespace deltagate::test {
namespace {

DataSource withFields(const std::string& fields, const std::string& settings = "") {
  return define("name = 'S'\n" + settings + "\nfields = [" + fields + "]");
}

DataSource withField(const std::string& settings) {
  return withFields("{ name = 'F', " + settings + " }");
}

std::vector<std::string> check(const DataSource& source, const std::vector<Sent>& records) {
  return checked(source, [&](Checker& checker) { feed(checker, records); });
}

const std::string ledger = R"(
  { name = "K", type = "CHAR", length = 9, key = true, selectable = true },
  { name = "N", type = "INT1", selectable = true, required = true },
  { name = "V", type = "DEC", length = 9, decimals = 2, selectable = true },
  { name = "T", type = "UTCLONG", selectable = true },
  { name = "HIDDEN", type = "INT4", sum = false })";

bool passes(const std::string& condition, const Sent& record,
            const std::string& settings = "update_mode = 'additive'") {
  const DataSource source = withFields(ledger, settings);
  const Filter filter(source.fields, std::array{condition});
  bool passed = false;
  Batch memory;
  Checker checker(source, memory, [&](const Batch& batch) {
    BatchReader in(batch, source.fields.size());
    passed = in.next() && filter.matches(in.record());
  });
  feed(checker, {record});
  checker.finish();
  return passed;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(datasource)

BOOST_AUTO_TEST_CASE(a_wrong_definition_is_refused_with_its_line_and_cause) {
  const std::vector<std::pair<std::string, std::string>> fields{
      {"type = 'CHAR', lenght = 3",
       "test.toml:3: \"lenght\" is not a key here. Did you mean length?"},
      {"type = 'CHAR'", "needs a `length`"},
      {"type = 'CHRA'", "Did you mean CHAR?"},
      {"type = 'DEC', length = 32", "from 1 to 31"},
      {"type = 'DEC', length = 4, decimals = 5", "from 0 to 4"},
      {"type = 'CHAR', length = '3'", "without quotes"},
      {"type = 'DATS', key = 1", "true or false"},
      {"type = 'INT4', conversion = 'ALPHA'", "ALPHA is for CHAR"},
      {"type = 'INT4', key = true, sum = true", "outside the key"},
      {"type = 'INT4' }, { name = 'f', type = 'INT4'", "two fields named F"},
      {"type = 'INT4' }, { name = 'recordmode', type = 'INT4'", "is the record mode"},
      {"type = 'INT4' }, { name = '_seq', type = 'INT4'", "is not a name"}};
  for (const auto& field : fields) {
    CHECK_REFUSED(withField(field.first), "INVALID_DEFINITION", field.second);
  }
  CHECK_REFUSED(withFields(""), "INVALID_DEFINITION", "from 1 to 1000");
  CHECK_REFUSED(withFields(ledger, "retention = 7"), "INVALID_DEFINITION", "\"7d\"");
  CHECK_REFUSED(withFields(ledger, "update_mode = 'additive'\ndeletions = true"),
                "INVALID_DEFINITION", "reverse image");
}

BOOST_AUTO_TEST_CASE(a_definition_that_is_written_reads_back_the_same) {
  const DataSource source = withFields(
      ledger +
          R"(, { name = "/bic/z", type = "char", length = 4, conversion = "alpha", description = "a \"b\"\n" })",
      "deletions = true\nrecord_mode_field = 'rocancel'\nretention = '36h'\nfile.separator = "
      "\"\\t\"");
  BOOST_TEST((readDataSource(*Section::parse(writeDefinition(source), "").section("datasource")) ==
              source));
}

BOOST_AUTO_TEST_CASE(sap_names_have_xml_spellings) {
  for (const auto& [name, xml] : std::map<std::string, std::string>{{"/BIC/ZFOO", "_-BIC_-ZFOO"},
                                                                    {"0MATERIAL", "_--30MATERIAL"},
                                                                    {"A$B", "A_--24B"},
                                                                    {"A_-B", "A__--2DB"}}) {
    BOOST_TEST(toXmlName(name) == xml);
    BOOST_TEST(fromXmlName(xml) == name);
  }
}

BOOST_AUTO_TEST_CASE(a_field_may_widen_unless_its_padding_changes) {
  const std::vector<std::tuple<std::string, std::string, bool>> changes{
      {"'CHAR', length = 3", "'CHAR', length = 4", true},
      {"'CHAR', length = 3", "'CHAR', length = 2", false},
      {"'CHAR', length = 3", "'CHAR', length = 3, conversion = 'ALPHA'", false},
      {"'CHAR', length = 3, conversion = 'ALPHA'", "'CHAR', length = 4, conversion = 'ALPHA'",
       false},
      {"'NUMC', length = 3", "'NUMC', length = 4", false},
      {"'INT2'", "'INT8'", true},
      {"'INT2'", "'INT1'", false},
      {"'DEC', length = 5, decimals = 2", "'DEC', length = 6, decimals = 3", true},
      {"'DEC', length = 5, decimals = 2", "'DEC', length = 5, decimals = 3", false},
      {"'DATS', required = true", "'DATS', selectable = true", true},
      {"'DATS'", "'DATS', required = true", false},
      {"'DATS'", "'DATS', key = true", false},
      {"'INT4'", "'INT4', sum = false", false},
      {"'DATS'", "'DATS' }, { name = 'G', type = 'DATS'", true},
      {"'DATS'", "'DATS' }, { name = 'G', type = 'DATS', required = true", false}};
  for (const auto& [before, after, safe] : changes) {
    BOOST_TEST(
        !findBreakingChange(withField("type = " + before), withField("type = " + after)) == safe,
        after);
  }
}

BOOST_AUTO_TEST_CASE(each_delta_process_takes_its_own_modes) {
  for (const auto& [settings, modes] :
       std::map<std::string, std::string>{{"", " "},
                                          {"update_mode = 'full'", " "},
                                          {"deletions = true", " D"},
                                          {"update_mode = 'additive'", " NAXR"}}) {
    const DataSource source = withFields(ledger, settings + "\nrecord_mode_field = 'ROCANCEL'");
    for (const char mode : std::string_view(" NAXRDZ")) {
      const std::vector<Sent> records{{{"K", "k"}, {"N", "0"}, {"ROCANCEL", {mode}}}};
      if (modes.find(mode) == std::string::npos) {
        CHECK_REFUSED(check(source, records), "INVALID_RECORDS", "record 1, ROCANCEL");
      } else {
        BOOST_TEST(
            check(source, records)
                .at(0)
                .starts_with(R"({"ROCANCEL":")" + std::string(mode == ' ' ? 0 : 1, mode) + '"'));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_deletion_needs_only_its_key) {
  const DataSource source = withFields(ledger, "deletions = true");
  BOOST_TEST(check(source, {{{"RECORDMODE", "D"}, {"K", ""}}}).size() == 1);
  CHECK_REFUSED(check(source, {{{"RECORDMODE", "D"}}}), "INVALID_RECORDS", "K: is missing");
  CHECK_REFUSED(check(source, {{{"K", "k"}, {"N", ""}}}), "INVALID_RECORDS", "N: is required");
}

BOOST_AUTO_TEST_CASE(a_range_holds_for_a_key_figure_before_it_was_negated) {
  const DataSource source = withFields(ledger, "update_mode = 'additive'");
  BOOST_TEST(check(source, {{{"K", "k"}, {"N", "-255"}, {"RECORDMODE", "X"}}}).size() == 1);
  CHECK_REFUSED(check(source, {{{"K", "k"}, {"N", "1"}, {"RECORDMODE", "R"}}}), "INVALID_RECORDS",
                "0 to 255");
  CHECK_REFUSED(
      check(source, {{{"K", "k"}, {"N", "0"}, {"HIDDEN", "2147483648"}, {"RECORDMODE", "X"}}}),
      "INVALID_RECORDS", "HIDDEN");
}

BOOST_AUTO_TEST_CASE(the_order_of_fields_does_not_matter) {
  const DataSource source = withFields(ledger + ", { name = 'LONG', type = 'STRING' }");
  Sent record{
      {"K", "k"}, {"N", "7"}, {"V", "1.5"}, {"LONG", std::string(300, 'x')}, {"RECORDMODE", ""}};
  const std::vector<std::string> expected = check(source, {record, record});
  std::ranges::sort(record);
  while (std::ranges::next_permutation(record).found) {
    BOOST_TEST(check(source, {record, record}) == expected);
  }
}

BOOST_AUTO_TEST_CASE(conditions_compare_values_by_their_type) {
  const Sent record{{"K", "O'Neil*1"}, {"N", "9"}, {"V", "-2.5"}, {"T", "2024-02-29T07:00:00.5Z"}};
  for (const char* holds :
       {"n < 10", "N>=9", "V = -2.500", "V != 2.5", "V between -10 and -2.5",
        "N not between 10 and 20", "N in (1, 09)", "N not in (1)", "K = 'O''Neil*1'",
        "K like 'O*l\\*1'", "K not like '*x*'", "K like *", "V is not null",
        "T > 2024-02-29T08:00:00+01:00", "N between 1 and 9 AND V < 0"}) {
    BOOST_TEST(passes(holds, record), holds);
  }
  for (const char* fails :
       {"N > 10", "V > -2.5", "K like 'O'", "K like 'O*1*1'", "V is null", "N = 9 and V = 1"}) {
    BOOST_TEST(!passes(fails, record), fails);
  }
}

BOOST_AUTO_TEST_CASE(a_filter_knows_nulls_and_modes) {
  BOOST_TEST(passes("V is null", {{"K", "k"}, {"N", "1"}}));
  BOOST_TEST(!passes("V != 1", {{"K", "k"}, {"N", "1"}}));
  BOOST_TEST(passes("V > 100", {{"K", "k"}, {"N", "0"}, {"V", "-150"}, {"RECORDMODE", "X"}}));
  BOOST_TEST(passes("V > 100", {{"K", "k"}, {"RECORDMODE", "D"}}, "deletions = true"));
  BOOST_TEST(!passes("K = j", {{"K", "k"}, {"RECORDMODE", "D"}}, "deletions = true"));
}

BOOST_AUTO_TEST_CASE(a_wrong_condition_is_refused_with_its_cause) {
  const std::vector<std::pair<std::string, std::string>> conditions{
      {"HIDDEN = 1", "not selectable"}, {"KK = 1", "Did you mean K?"}, {"N = x", "not a number"},
      {"N = 1 or N = 2", "left over"},  {"K = 'a", "not closed"},      {"V = null", "V is null"},
      {"N like '1*'", "is for text"},   {"N in (1", "expected )"},     {"", "expected a field"}};
  for (const auto& condition : conditions) {
    CHECK_REFUSED(passes(condition.first, {}), "INVALID_REQUEST", condition.second);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace deltagate::test
