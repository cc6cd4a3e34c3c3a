#include <boost/test/unit_test.hpp>
#include <thread>

#include "gateway/queue/reader.hpp"
#include "gateway/queue/retention.hpp"
#include "tests/unit/fixtures.hpp"

namespace deltagate::test {
namespace {

const std::string narrow = R"(
  name = "S"
  fields = [{ name = "K", type = "INT4", key = true },
            { name = "V", type = "DEC", length = 5, decimals = 2 }])";

const std::string wide = R"(
  name = "S"
  fields = [{ name = "NOTE", type = "STRING" }, { name = "K", type = "INT8", key = true },
            { name = "V", type = "DEC", length = 9, decimals = 3 }])";

const std::string broken = R"(
  name = "S"
  fields = [{ name = "K", type = "CHAR", length = 3, key = true }])";

const std::vector<Sent> two{{{"K", "1"}, {"V", "2.5"}}, {{"K", "2"}}};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(posting, ScratchStore)

BOOST_AUTO_TEST_CASE(records_come_back_numbered_in_order) {
  activate(narrow);
  BOOST_TEST((post("S", two) == Receipt{2, 1, 2, false}));
  BOOST_TEST((post("6as", {{{"K", "3"}}}) == Receipt{1, 3, 3, false}));
  BOOST_TEST((post("S", {}) == Receipt{0, 0, 0, false}));
  const std::vector<std::string> expected{R"({"_seq":1,"RECORDMODE":"","K":1,"V":"2.50"})",
                                          R"({"_seq":2,"RECORDMODE":"","K":2,"V":null})",
                                          R"({"_seq":3,"RECORDMODE":"","K":3,"V":null})"};
  BOOST_TEST(peek("S") == expected);
}

BOOST_AUTO_TEST_CASE(every_spelling_of_a_uuid_is_one_id) {
  activate(narrow);
  post("S", two, "0F8FAD5B-D9CB-469F-A165-70867728950E");
  for (const char* id : {"urn:uuid:0f8fad5b-d9cb-469f-a165-70867728950e",
                         " uuid:0f8fad5bd9cb469fa16570867728950E\n"}) {
    BOOST_TEST((post("S", two, id) == Receipt{2, 1, 2, true}));
  }
  BOOST_TEST(!post("S", two, "Order-1").duplicate);
  BOOST_TEST(!post("S", two, "order1").duplicate);
  BOOST_TEST(!post("S", two, " ").duplicate);
  BOOST_TEST(!post("S", two, " ").duplicate);
}

BOOST_AUTO_TEST_CASE(an_id_stands_for_its_records_however_they_are_spelt) {
  activate(narrow);
  post("S", two, "a");
  BOOST_TEST(post("S", {{{"v", "+02.500"}, {"k", "1.0"}}, {{"K", "2"}, {"V", ""}}}, "a").duplicate);
  CHECK_REFUSED(post("S", {two[1], two[0]}, "a"), "MESSAGE_ID_REUSED", "\"a\"");
  CHECK_REFUSED(post("S", {}, "a"), "MESSAGE_ID_REUSED", "\"a\"");
  CHECK_REFUSED(post("S", two, std::string(256, 'x')), "TOO_LARGE", "255");
  BOOST_TEST(peek("S").size() == 2);
}

BOOST_AUTO_TEST_CASE(a_definition_can_require_an_id) {
  activate(narrow + "\nrequire_message_id = true");
  CHECK_REFUSED(post("S", two), "MESSAGE_ID_REQUIRED", "MESSAGE_ID");
  BOOST_TEST(post("S", two, "a").records == 2);
}

BOOST_AUTO_TEST_CASE(an_id_is_kept_for_ninety_days) {
  const QueuePtr queue = activate(narrow);
  for (const char* id : {"a", "b", "c"}) {
    post("S", two, id);
  }
  forgetExpiredIds(*store, *queue, now() + std::chrono::days(89), 10);
  BOOST_TEST(post("S", two, "c").duplicate);
  forgetExpiredIds(*store, *queue, now() + std::chrono::days(91), 2);
  forgetExpiredIds(*store, *queue, now() + std::chrono::days(91), 2);
  BOOST_TEST(!post("S", two, "a").duplicate);
  BOOST_TEST(!post("S", two, "c").duplicate);
}

BOOST_AUTO_TEST_CASE(widening_keeps_records_and_ids) {
  activate(narrow);
  post("S", two, "a");
  BOOST_TEST(activate(wide)->version() == 2);
  BOOST_TEST(peek("S").at(0) == R"({"_seq":1,"RECORDMODE":"","NOTE":null,"K":1,"V":"2.500"})");
  BOOST_TEST((post("S", two, "a") == Receipt{2, 1, 2, true}));
  CHECK_REFUSED(post("S", {{{"K", "1"}, {"V", "2.501"}}, two[1]}, "a"), "MESSAGE_ID_REUSED",
                "other records");
  CHECK_REFUSED(post("S", {two[0], {{"K", "2"}, {"NOTE", ""}}}, "a"), "MESSAGE_ID_REUSED",
                "other records");
}

BOOST_AUTO_TEST_CASE(a_breaking_change_waits_for_confirmation_and_bars_the_way_back) {
  const QueuePtr queue = activate(narrow);
  post("S", two);
  CHECK_REFUSED(activate(broken), "CONFLICT", "K changes from INT4 to CHAR 3");
  changeSubscription(*store, queue, "a", [](Subscription& a) {
    a.subscribe({}, Start::First);
    a.confirm(2);
  });
  activate(broken);
  post("S", {{{"K", "x"}}});
  BOOST_TEST(peek("S") == std::vector<std::string>{R"({"_seq":3,"RECORDMODE":"","K":"x"})"});
  CHECK_REFUSED(changeSubscription(*store, queue, "a", [](Subscription& a) { a.rewind(2); }),
                "CONFLICT", "from _seq 3");
}

BOOST_AUTO_TEST_CASE(a_message_in_flight_survives_widening_but_no_other_change) {
  const QueuePtr queue = activate(narrow);
  const auto postAsBefore = [&] {
    Draft draft(queues, queue);
    feed(draft.checker(), two);
    return draft.post("");
  };
  activate(wide);
  BOOST_TEST(postAsBefore().lastSeq == 2);
  changeSubscription(*store, queue, "a", [](Subscription& a) { a.subscribe({}, Start::Now); });
  activate(broken);
  CHECK_REFUSED(postAsBefore(), "BUSY", "send it again");
  queues.catalog.remove("S", IfUnconfirmed::Refuse);
  activate(narrow);
  CHECK_REFUSED(postAsBefore(), "UNKNOWN_DATASOURCE", "removed");
  BOOST_TEST(peek("S").empty());
}

BOOST_AUTO_TEST_CASE(removing_keeps_unconfirmed_records_unless_forced) {
  activate(narrow);
  post("S", two);
  CHECK_REFUSED(queues.catalog.remove("S", IfUnconfirmed::Refuse), "CONFLICT", "2 unconfirmed");
  queues.catalog.remove("S", IfUnconfirmed::Drop);
  CHECK_REFUSED(queues.catalog.find("S"), "UNKNOWN_DATASOURCE", "\"S\"");
}

BOOST_AUTO_TEST_CASE(senders_who_race_with_the_same_ids_post_each_once) {
  constexpr int messages = 60;
  activate(narrow);
  activate("name = 'T'\nfields = [{ name = 'K', type = 'INT4' }]");
  const auto otherStore = openStore(location, IfMissing::Refuse);
  Queues other(*otherStore);
  std::atomic<int> posted = 0;
  {
    std::vector<std::jthread> senders;
    senders.reserve(8);
    for (int sender = 0; sender < 8; ++sender) {
      senders.emplace_back(
          [&, &via = sender % 2 == 0 ? queues : other, name = sender < 4 ? "S" : "T"] {
            for (int i = 0; i < messages; ++i) {
              Draft draft(via, via.catalog.find(name));
              feed(draft.checker(), {{{"K", std::to_string(i)}}});
              posted += draft.post(std::to_string(i)).duplicate ? 0 : 1;
            }
          });
    }
  }
  BOOST_TEST(posted == 2 * messages);
  BOOST_TEST(peek("S").size() == messages);
  BOOST_TEST(peek("T").back() == R"({"_seq":60,"RECORDMODE":"","K":59})");
}

BOOST_AUTO_TEST_CASE(a_damaged_or_missing_block_is_reported_and_not_served) {
  const QueuePtr queue = activate(narrow);
  post("S", two);
  post("S", two);
  std::string bytes;
  store->write(queue->scope(), [&](Transaction& transaction) {
    transaction.blocks(queue->id, 0, 1, [&](const StoredBlock& block) { bytes = block.bytes; });
    transaction.eraseBlocks(queue->id, 2);
  });
  CHECK_REFUSED(peek("S"), "STORE_DAMAGED", "_seq 1 of S is missing");
  bytes.back() ^= 1;
  store->write(queue->scope(), [&](Transaction& transaction) {
    transaction.append(queue->id, std::array{StoredBlock{2, 1, bytes}});
  });
  CHECK_REFUSED(peek("S"), "STORE_DAMAGED", "up to _seq 2");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace deltagate::test
