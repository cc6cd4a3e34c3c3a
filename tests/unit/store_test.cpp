#include <boost/test/unit_test.hpp>
#include <future>
#include <map>

#include "gateway/queue/retention.hpp"
#include "gateway/queue/subscriber.hpp"
#include "gateway/queue/verification.hpp"
#include "gateway/store/postgres.hpp"
#include "gateway/store/scan.hpp"
#include "tests/unit/fixtures.hpp"

namespace deltagate::test {
namespace {

using Entries = std::map<std::string, std::string>;

struct StoreFixture : ScratchStore {
  void write(const std::function<void(Transaction&)>& work) { store->write("test", work); }

  /// Few values, so that keys collide, and those that text or SQL would stumble over.
  std::string someBytes(std::size_t most) {
    constexpr std::string_view alphabet("\0\xFF'a", 4);
    std::string bytes(random() % (most + 1), ' ');
    std::ranges::generate(bytes, [&] { return alphabet[random() % alphabet.size()]; });
    return bytes;
  }

  void changeEntries(Transaction& transaction, Entries& model) {
    const std::string key = "k" + someBytes(3);
    if (const auto choice = random() % 10; choice == 0) {
      transaction.eraseAll(key);
      std::erase_if(model, [&](const auto& entry) { return entry.first.starts_with(key); });
    } else if (choice == 1) {
      transaction.erase(key);
      model.erase(key);
    } else {
      transaction.put(key, model[key] = someBytes(5));
    }
  }

  /// After PostgreSQL's vacuum, which would come by itself.
  [[nodiscard]] std::uintmax_t bytesOnDisk() {
    if (database) {
      postgres::Connection server(location, postgres::Owner::User);
      server.execute("VACUUM deltagate_store.blocks");
      return std::stoull(std::string(
          server.execute("SELECT pg_total_relation_size('deltagate_store.blocks')").bytes(0, 0)));
    }
    return std::filesystem::file_size(location) + std::filesystem::file_size(location + "-wal");
  }

  std::mt19937_64 random = seededRandom();
};

const std::string texts = "name = 'S'\nfields = [{ name = 'TEXT', type = 'STRING' }]";

}  // namespace

BOOST_FIXTURE_TEST_SUITE(store_contract, StoreFixture)

BOOST_AUTO_TEST_CASE(entries_behave_like_an_ordered_map_and_a_throw_undoes_them) {
  Entries committed;
  for (int round = 0; round < 200; ++round) {
    Entries model = committed;
    try {
      write([&](Transaction& transaction) {
        for (int change = 0; change < 5; ++change) {
          changeEntries(transaction, model);
        }
        const std::string prefix = "k" + someBytes(2);
        auto expected = model.lower_bound(prefix);
        for (const Entry& entry : transaction.list(prefix)) {
          BOOST_REQUIRE(expected != model.end());
          BOOST_REQUIRE((*expected++ == Entries::value_type(entry.key, entry.value)));
        }
        BOOST_REQUIRE(expected == model.end() || !expected->first.starts_with(prefix));
        changeEntries(transaction, model);
        if (random() % 4 == 0) {
          throw Error(ErrorName::Conflict, "undone");
        }
      });
      committed = model;
    } catch (const Error& error) {
      BOOST_REQUIRE_EQUAL(error.what(), "undone");
    }
    Entries stored;
    store->read([&](Snapshot& snapshot) {
      scanEntries(snapshot, [&](std::span<const Entry> entries) {
        for (const Entry& entry : entries) {
          stored[entry.key] = entry.value;
        }
      });
    });
    BOOST_REQUIRE(stored == committed);
  }
}

BOOST_AUTO_TEST_CASE(queues_are_kept_apart_up_to_the_highest_numbers) {
  const std::string large(3 << 20, 'x');
  const std::string_view oddId("\0\xFF", 2);
  write([&](Transaction& transaction) {
    transaction.append(1, std::vector<StoredBlock>{{1, 1, ""}, {5, 2, large}, {maxSeq, 3, "z"}});
    transaction.append(maxQueueId, std::vector<StoredBlock>{{maxSeq, 7, "last"}});
    transaction.putIds(2, std::vector<StoredId>{{"a", "old"}, {oddId, ""}});
    transaction.putIds(2, std::vector<StoredId>{{"a", "new"}});
    transaction.eraseBlocks(1, 1);
  });
  store->read([&](Snapshot& snapshot) {
    BOOST_TEST(snapshot.queues() == (std::vector<QueueId>{1, 2, maxQueueId}));
    std::vector<std::string> blocks;
    snapshot.blocks(1, 0, 9, [&](const StoredBlock& block) { blocks.emplace_back(block.bytes); });
    BOOST_TEST((blocks == std::vector<std::string>{large, "z"}));
    const std::vector<std::string_view> ids{"b", "a", oddId, "a"};
    const Head head = snapshot.head(2, "none", ids);
    BOOST_TEST((head.ids == decltype(head.ids){std::nullopt, "new", "", "new"}));
    BOOST_TEST(head.lastSeq == 0);
    BOOST_TEST(!snapshot.head(1, "none", ids).ids[1]);
    BOOST_TEST(snapshot.head(maxQueueId, "none").lastMessage == 7);
  });
}

BOOST_AUTO_TEST_CASE(a_snapshot_does_not_see_later_commits) {
  store->read([&](Snapshot& snapshot) {
    BOOST_TEST(!snapshot.get("k"));
    write([](Transaction& transaction) { transaction.put("k", "v"); });
    BOOST_TEST(!snapshot.get("k"));
  });
  BOOST_TEST((store->get("k") == "v"));
}

BOOST_AUTO_TEST_CASE(a_scope_admits_one_writer_at_a_time_however_many_wait) {
  const auto other = openStore(location, IfMissing::Refuse);
  std::vector<std::future<void>> writers(60);
  for (int i = 0; std::future<void> & writer : writers) {
    writer = std::async(std::launch::async, [&via = i++ % 2 == 0 ? *store : *other] {
      via.write("counter", [](Transaction& transaction) {
        transaction.put("n", transaction.get("n").value_or("") + "x");
      });
    });
  }
  for (std::future<void>& writer : writers) {
    writer.get();
  }
  BOOST_TEST(store->get("n")->size() == writers.size());
}

BOOST_AUTO_TEST_CASE(a_write_that_fails_leaves_nothing_and_the_next_one_works) {
  const auto putAndAppend = [](Transaction& transaction) {
    transaction.put("n", transaction.get("n").value_or("") + "x");
    transaction.append(1, std::vector<StoredBlock>{{1, 1, "taken"}});
  };
  write(putAndAppend);
  CHECK_REFUSED(write(putAndAppend), "STORE_UNAVAILABLE", "blocks");
  write([](Transaction& transaction) { BOOST_TEST((transaction.get("n") == "x")); });
}

BOOST_AUTO_TEST_CASE(space_is_used_again_after_retention) {
  const QueuePtr queue = activate(texts);
  changeSubscription(*store, queue, "a", [](Subscription& a) { a.subscribe({}, Start::First); });
  std::string text;
  while (text.size() < 400'000) {
    text += std::to_string(random());
  }
  std::uintmax_t afterFirstRound = 0;
  for (int round = 0; round < 6; ++round) {
    Receipt last;
    for (int message = 0; message < 40; ++message) {
      last = post("S", {{{"TEXT", text}}});
    }
    afterFirstRound = round == 0 ? bytesOnDisk() : afterFirstRound;
    BOOST_TEST(bytesOnDisk() < afterFirstRound * 3 / 2);
    changeSubscription(*store, queue, "a", [&](Subscription& a) { a.confirm(last.lastSeq); });
    deleteExpiredRecords(*store, queue, now() + std::chrono::days(8));
    BOOST_TEST(bytesOnDisk() < afterFirstRound * 3 / 2);
  }
  post("S", {{{"TEXT", "kept"}}});
  const Verification result = verifyStore(*store);
  BOOST_TEST(result.faults == 0);
  BOOST_TEST(result.records == 1);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace deltagate::test
