// Every type survives the way from XML through the queue to JSON, in whatever spelling it is sent.

#include <fmt/chrono.h>
#include <rapidcheck.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/locale/encoding_utf.hpp>
#include <boost/test/unit_test.hpp>
#include <cmath>

#include "datasource/text.hpp"
#include "datasource/xml_records.hpp"
#include "tests/unit/fixtures.hpp"

namespace deltagate::test {
namespace {

namespace json = boost::json;

/// From `least` to `most`, evenly.
template <class T>
T any(T least, T most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<T>(least, most + 1));
}

bool sometimes() { return any(0, 1) == 0; }

std::string digits(int count) {
  std::string text;
  while (std::ssize(text) < count) {
    text += any(0, 3) == 0 ? '0' : any('0', '9');
  }
  return text;
}

std::string anyText(int characters) {
  std::u32string text;
  while (std::ssize(text) < characters) {
    const std::u32string_view awkward = U"<>&\"'\\\n\r\t ]";
    const std::array<int, 4> kinds{
        static_cast<int>(awkward[any<std::size_t>(0, awkward.size() - 1)]), any(0x21, 0x7F),
        any(0x80, 0xD7FF), any(0x10000, 0x10FFFF)};
    text += static_cast<char32_t>(kinds.at(any<std::size_t>(0, 3)));
  }
  return boost::locale::conv::utf_to_utf<char>(text);
}

std::string withoutLeadingZeros(std::string text) {
  return text.erase(0, std::min(text.find_first_not_of('0'), text.size() - 1));
}

std::string spellNumber(bool negative, const std::string& whole, const std::string& fraction) {
  const std::string zeros(any<std::size_t>(0, 2), '0');
  const std::string body = sometimes() ? fmt::format("{0}{1}.{2}{0}", zeros, whole, fraction)
                                       : fmt::format("{}{}E-{}", whole, fraction, fraction.size());
  if (negative) {
    return sometimes() ? "-" + body : body + "-";
  }
  return sometimes() ? " +" + body + "\n" : body;
}

std::chrono::sys_seconds anyMoment() {
  using namespace std::chrono;
  return sys_days(year(1000) / 1 / 2) + seconds(any<std::int64_t>(0, 8999LL * 365 * 86400));
}

std::string spell(const char* pattern, std::chrono::sys_seconds moment) {
  return fmt::format(fmt::runtime(pattern), fmt::gmtime(moment.time_since_epoch().count()));
}

struct Trip : ScratchStore {
  /// `generate` gives a text to send, and the JSON that must come back.
  void check(const std::string& type,
             const std::function<std::pair<std::string, json::value>()>& generate) {
    BOOST_TEST(rc::check(type, [&] {
      const auto [sent, expected] = generate();
      RC_ASSERT(json::serialize(json::parse(travel(type, sent)).at("V")) ==
                json::serialize(expected));
    }));
  }

  std::string travel(const std::string& type, const std::string& sent) {
    const std::string name = "T" + std::to_string(std::hash<std::string>()(type));
    if (std::exchange(active, name) != name) {
      activate(fmt::format("name = '{}'\nfields = [{{ name = 'V', type = {} }}]", name, type));
    }
    std::string xml = "<item><V>";
    appendXmlText(xml, sent);
    xml += "</V></item>";
    Draft draft(queues, queues.catalog.find(name));
    XmlRecords records(draft.checker());
    MemorySource source(xml);
    readXml(source, records, {}, 8);
    draft.post("");
    return peek(name).back();
  }

  std::string active;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(values, Trip)

BOOST_AUTO_TEST_CASE(text_keeps_every_character) {
  check("'STRING'", [] {
    const std::string text = anyText(any(0, 120));
    return std::pair(text, json::value(text));
  });
  for (const auto& [type, length] : std::map<std::string, int>{
           {"'CHAR', length = 20", 20}, {"'CUKY'", 5}, {"'UNIT'", 3}, {"'LANG'", 1}}) {
    check(type, [most = length] {
      const std::string text = anyText(any(0, most));
      return std::pair(text + std::string(any<std::size_t>(0, 30), ' '),
                       json::value(text.substr(0, text.find_last_not_of(' ') + 1)));
    });
  }
}

BOOST_AUTO_TEST_CASE(digits_are_padded) {
  for (const char* type : {"'NUMC', length = 24", "'CHAR', length = 24, conversion = 'ALPHA'"}) {
    check(type, [] {
      const std::string number = digits(any(1, 24));
      return std::pair(std::string(any<std::size_t>(0, 9), '0') + number,
                       json::value(fmt::format("{:0>24}", number)));
    });
  }
}

BOOST_AUTO_TEST_CASE(integers_keep_their_whole_range) {
  const auto checkAll = [&]<class T>(const char* type, T /*width*/) {
    check(type, [] {
      const std::int64_t value = *rc::gen::oneOf(  // NOLINT(bugprone-signed-char-misuse)
          rc::gen::arbitrary<T>(),
          rc::gen::element(std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
      return std::pair(spellNumber(value < 0, std::to_string(value).substr(value < 0 ? 1 : 0), ""),
                       json::value(value));
    });
  };
  checkAll("'INT1'", std::uint8_t());
  checkAll("'INT2'", std::int16_t());
  checkAll("'INT4'", std::int32_t());
  checkAll("'INT8'", std::int64_t());
}

BOOST_AUTO_TEST_CASE(decimals_keep_every_digit) {
  for (const auto& [type, scale] :
       std::map<std::string, int>{{"DEC", 14}, {"CURR", 2}, {"QUAN", 0}}) {
    check(fmt::format("'{}', length = 31, decimals = {}", type, scale), [decimals = scale] {
      const std::string whole = withoutLeadingZeros(digits(any(1, 31 - decimals)));
      const std::string fraction = digits(any(0, decimals));
      const bool negative = sometimes();
      const bool zero = (whole + fraction).find_first_not_of('0') == std::string::npos;
      return std::pair(spellNumber(negative, whole, fraction),
                       json::value(fmt::format("{}{}{}{:0<{}}", negative && !zero ? "-" : "", whole,
                                               decimals == 0 ? "" : ".", fraction, decimals)));
    });
  }
}

BOOST_AUTO_TEST_CASE(a_double_keeps_every_bit) {
  BOOST_TEST(rc::check([&] {
    const auto value = std::bit_cast<double>(
        *rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint64_t>()));
    RC_PRE(std::isfinite(value));
    const std::string record =
        travel("'FLTP'",
               fmt::format(fmt::runtime(*rc::gen::element<const char*>("{}", "{:.17g}", "{:.25E}")),
                           value));
    RC_ASSERT(std::strtod(&record.at(record.rfind(':') + 1), nullptr) == value);
  }));
}

BOOST_AUTO_TEST_CASE(dates_and_times_are_never_shifted) {
  const auto checkAll = [&](const char* type, const char* result,
                            const std::vector<const char*>& spellings) {
    check(type, [&] {
      const auto moment = anyMoment();
      return std::pair(spell(*rc::gen::elementOf(spellings), moment),
                       json::value(spell(result, moment)));
    });
  };
  checkAll("'DATS'", "{:%F}", {"{:%F}", "{:%Y%m%d}", "{:%F}-11:00", "{:%F}T00:00:00.000+14:00"});
  checkAll("'TIMS'", "{:%T}", {"{:%T}", "{:%H%M%S}", "{:%T}.000-05:00", "{:%T}Z"});
  checkAll("'DATETIME'", "{:%FT%T}", {"{:%FT%T}", "{:%F %T}.000", "{:%Y%m%d%H%M%S}"});
}

BOOST_AUTO_TEST_CASE(an_instant_is_the_same_in_every_zone) {
  check("'UTCLONG'", [] {
    const auto moment = anyMoment();
    const int offset = any(-14 * 60, 14 * 60);
    const std::string fraction = "." + digits(any(0, 6)) + "1";
    return std::pair(
        fmt::format("{}{}00{}{:02}:{:02}", spell("{:%FT%T}", moment + std::chrono::minutes(offset)),
                    fraction, offset < 0 ? '-' : '+', std::abs(offset) / 60, std::abs(offset) % 60),
        json::value(spell("{:%FT%T}", moment) + fraction + "Z"));
  });
}

BOOST_AUTO_TEST_CASE(flags_and_bytes_come_back) {
  check("'BOOL'", [] {
    const std::string sent = *rc::gen::element<const char*>("true", "1", "X", "false", "0");
    return std::pair(sent, json::value(sent != "false" && sent != "0"));
  });
  check("'RAW', length = 300", [] {
    const std::string text = encodeBase64(
        *rc::gen::container<std::string>(any<std::size_t>(1, 300), rc::gen::arbitrary<char>()));
    return std::pair(std::string(text).insert(any<std::size_t>(0, text.size()), "\r\n"),
                     json::value(text));
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace deltagate::test
