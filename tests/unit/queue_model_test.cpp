// Random operations on the queue and on a plain list must give the same answers.

#include <boost/test/unit_test.hpp>
#include <map>
#include <set>

#include "gateway/queue/reader.hpp"
#include "gateway/queue/retention.hpp"
#include "tests/unit/fixtures.hpp"

namespace deltagate::test {
namespace {

using Values = std::vector<std::uint64_t>;

class QueueModel : public ScratchStore {
 public:
  void step() {
    const std::string name(1, static_cast<char>('a' + below(3)));
    const std::uint64_t choice = below(20);
    if (choice < 7) {
      postSome();
    } else if (!subscribers_.contains(name)) {
      subscribe(name);
    } else if (choice < 15) {
      fetchAndPerhapsConfirm(name);
    } else if (choice < 17) {
      rewind(name);
    } else if (choice < 19) {
      expire();
    } else {
      changeSubscription(*store, queue_, name, [](Subscription& s) { s.unsubscribe(); });
      subscribers_.erase(name);
    }
    const QueueStatus status = readStatus(*store, queue_);
    BOOST_TEST_REQUIRE(status.lastSeq == list_.size());
    BOOST_TEST_REQUIRE(status.records == list_.size() - deleted_);
    BOOST_TEST_REQUIRE(status.messages == static_cast<std::uint64_t>(std::distance(
                                              ends_.upper_bound(deleted_), ends_.end())));
  }

  [[nodiscard]] std::uint64_t deleted() const { return deleted_; }

 private:
  struct Reader {
    std::uint64_t confirmed = 0;
    std::uint64_t least = 0;
  };

  std::uint64_t below(std::uint64_t bound) { return random_() % bound; }

  void postSome() {
    const std::string id = below(2) == 0 ? "" : std::to_string(below(60));
    const auto known = ids_.find(id);
    Values values(below(12) == 0 ? 700 : below(5));
    std::ranges::generate(values, [&] { return below(100); });
    if (known != ids_.end() && below(2) == 0) {
      values = known->second.first;
    }
    std::vector<Sent> records;
    for (const std::uint64_t value : values) {  // padded, so that 700 take several blocks
      records.push_back({{"V", std::to_string(value)}, {"PAD", std::string(900, 'x')}});
    }
    if (known == ids_.end()) {
      const std::uint64_t first = values.empty() ? 0 : list_.size() + 1;
      list_.insert(list_.end(), values.begin(), values.end());
      ends_.insert(list_.size());
      const Receipt expected{values.size(), first, values.empty() ? 0 : list_.size(), false};
      BOOST_TEST_REQUIRE((post("Q", records, id) == expected));
      if (!id.empty()) {
        ids_[id] = {values, {expected.records, expected.firstSeq, expected.lastSeq, true}};
      }
    } else if (values == known->second.first) {
      BOOST_TEST_REQUIRE((post("Q", records, id) == known->second.second));
    } else {
      CHECK_REFUSED(post("Q", records, id), "MESSAGE_ID_REUSED", id);
    }
  }

  void subscribe(const std::string& name) {
    const auto start = static_cast<Start>(below(3));
    const std::uint64_t least = below(2) * below(100);
    const auto attempt = [&] {
      changeSubscription(*store, queue_, name, [&](Subscription& subscription) {
        subscription.subscribe({"V >= " + std::to_string(least)}, start);
      });
    };
    if (start == Start::First && deleted_ != 0) {
      CHECK_REFUSED(attempt(), "CONFLICT", "Choose a start");
    } else {
      attempt();
      subscribers_[name] = {start == Start::Now ? list_.size() : deleted_, least};
    }
  }

  void fetchAndPerhapsConfirm(const std::string& name) {
    Reader& reader = subscribers_.at(name);
    const std::uint64_t size = 1 + below(40);
    Values expected;
    std::uint64_t seq = reader.confirmed;
    while (seq < list_.size() && (expected.size() < 2 * size || !ends_.contains(seq))) {
      if (list_[seq++] >= reader.least) {
        expected.insert(expected.end(), {seq, list_[seq - 1]});
      }
    }
    Values fetched;
    Package package = Package::fetch(*store, queue_, name, size);
    while (package.next()) {
      fetched.insert(fetched.end(),
                     {package.record().seq, std::stoul(std::string(*package.record().cells[0]))});
    }
    BOOST_TEST_REQUIRE(fetched == expected);
    BOOST_TEST_REQUIRE(package.lastSeq() == seq);
    if (below(4) != 0) {
      changeSubscription(*store, queue_, name, [&](Subscription& s) { s.confirm(seq); });
      reader.confirmed = seq;
    }
  }

  void rewind(const std::string& name) {
    Reader& reader = subscribers_.at(name);
    const std::uint64_t next = std::max<std::uint64_t>(reader.confirmed + 4, 30) - below(30);
    const auto attempt = [&] {
      changeSubscription(*store, queue_, name, [&](Subscription& s) { s.rewind(next); });
    };
    if (next <= deleted_ || next > reader.confirmed + 1) {
      CHECK_REFUSED(attempt(), "CONFLICT", "_seq");
    } else {
      attempt();
      reader.confirmed = next - 1;
    }
  }

  void expire() {
    const bool due = below(2) == 0;
    deleteExpiredRecords(*store, queue_, now() + std::chrono::hours(due ? 7 * 24 + 1 : 7 * 24 - 1));
    std::uint64_t slowest = due ? list_.size() : deleted_;
    for (const auto& [name, reader] : subscribers_) {
      slowest = std::min(slowest, reader.confirmed);
    }
    deleted_ = *std::prev(ends_.upper_bound(slowest));
  }

  std::mt19937_64 random_ = seededRandom();
  QueuePtr queue_ = activate(R"(
    name = "Q"
    fields = [{ name = "V", type = "INT4", selectable = true }, { name = "PAD", type = "STRING" }])");
  Values list_;
  std::set<std::uint64_t> ends_{0};
  std::uint64_t deleted_ = 0;
  std::map<std::string, std::pair<Values, Receipt>> ids_;
  std::map<std::string, Reader> subscribers_;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(queue_model)

BOOST_FIXTURE_TEST_CASE(the_queue_behaves_as_a_plain_list, QueueModel) {
  for (int i = 0; i < 2500; ++i) {
    step();
  }
  BOOST_TEST(deleted() != 0);
}

BOOST_FIXTURE_TEST_CASE(a_queue_with_no_subscriber_keeps_everything, ScratchStore) {
  const QueuePtr queue = activate("name = 'Q'\nfields = [{ name = 'V', type = 'INT4' }]");
  post("Q", {{{"V", "1"}}});
  changeSubscription(*store, queue, "a", [](Subscription& a) {
    a.subscribe({}, Start::Now);
    a.unsubscribe();
  });
  deleteExpiredRecords(*store, queue, now() + std::chrono::years(1));
  BOOST_TEST(peek("Q").size() == 1);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace deltagate::test
