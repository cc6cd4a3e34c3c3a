#include "gateway/queue/rejects.hpp"

#include <boost/test/unit_test.hpp>

#include "tests/unit/fixtures.hpp"

namespace deltagate::test {
namespace {

const RejectOwner sales{RejectOwner::Kind::DataSource, "SALES"};
const RejectOwner salesToo{RejectOwner::Kind::DataSource, "SALES/2"};
const RejectOwner parker{RejectOwner::Kind::Extraction, "SALES"};

struct Rejects : ScratchStore {
  void keep(const RejectOwner& owner, std::size_t count, const std::string& body = "[]") {
    store->write("test", [&](Transaction& transaction) {
      for (std::size_t i = 0; i < count; ++i) {
        keepReject(transaction, {.owner = owner}, body);
      }
    });
  }

  RejectList list(const RejectOwner& wanted) {
    return listRejects(*store, SIZE_MAX, [&](const RejectOwner& owner) { return owner == wanted; });
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(rejects, Rejects)

BOOST_AUTO_TEST_CASE(past_the_count_a_datasource_loses_its_own_oldest_messages) {
  keep(salesToo, 1);
  keep(sales, limit::openRejects + 2);
  BOOST_TEST(list(sales).open == limit::openRejects);
  BOOST_TEST(list(sales).newest.back().id == 4U);
  BOOST_TEST(list(salesToo).newest.size() == 1U);
  CHECK_REFUSED(loadRejectBody(*store, 3), "NOT_FOUND", "no open reject 3");
}

BOOST_AUTO_TEST_CASE(past_the_size_the_oldest_messages_go) {
  const std::size_t fitting = limit::rejectedMessageBytes / limit::keptBodyBytes;
  for (std::size_t i = 0; i <= fitting; ++i) {
    keep(sales, 1, std::string(limit::keptBodyBytes, 'x'));
  }
  BOOST_TEST(list(sales).open == fitting);
  BOOST_TEST(list(sales).newest.back().id == 2U);
}

BOOST_AUTO_TEST_CASE(a_bundle_past_a_limit_is_refused_and_pushes_none_out) {
  keep(parker, limit::openRejects);
  CHECK_REFUSED(keep(parker, 1), "CONFLICT", "no room");
  BOOST_TEST(list(parker).newest.back().id == 1U);
  dismissReject(*store, 1);
  keep(parker, 1);
  BOOST_TEST(list(parker).open == limit::openRejects);
}

BOOST_AUTO_TEST_CASE(messages_expire_with_all_their_entries_and_bundles_do_not) {
  keepReject(*store, {.owner = sales, .messageId = "m"}, "[]");
  keep(sales, 1);
  keep(parker, 1);
  deleteExpiredRejects(*store, now() + limit::rejectedMessageLifetime - std::chrono::hours(1));
  BOOST_TEST(list(sales).open == 2U);
  deleteExpiredRejects(*store, now() + limit::rejectedMessageLifetime);
  BOOST_TEST(loadRejectBody(*store, 3) == "[]");
  dismissReject(*store, 3);
  store->read([](Snapshot& snapshot) { BOOST_TEST(snapshot.list("reject/").size() == 1U); });
  BOOST_TEST(keepReject(*store, {.owner = sales, .messageId = "m"}, "[]") == 4U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace deltagate::test
