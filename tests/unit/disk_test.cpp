#include <boost/test/unit_test.hpp>

#include "gateway/queue/reader.hpp"
#include "gateway/queue/verification.hpp"
#include "tests/unit/fixtures.hpp"
#include "tests/unit/simulated_disk.hpp"

namespace deltagate::test {
namespace {

using Fault = SimulatedDisk::Fault;

/// Sends numbered messages into a SQLite store on a simulated disk, each until it is acknowledged.
class Sender {
 public:
  explicit Sender(std::mt19937_64& random) : disk(random) {}

  /// Gives the error that stopped it early, if any.
  std::optional<ErrorName> send(int messages) {
    try {
      open();
      for (; messages > 0; --messages) {
        Draft draft(*queues_, queue_);
        feed(draft.checker(), recordsOf(acknowledged_));
        const Receipt receipt = draft.post(std::to_string(acknowledged_));
        BOOST_REQUIRE_EQUAL(receipt.firstSeq, acknowledged_ * recordsEach + 1);
        ++acknowledged_;
      }
      return std::nullopt;
    } catch (const Error& error) {
      return error.name();
    }
  }

  void stop() {
    queues_.reset();
    store_.reset();
  }

  void cutPower() {
    disk.suffer(Fault::NoPower);
    stop();
    disk.restartAfterPowerCut();
  }

  /// Empty if the store is sound and holds every acknowledged message, whole, and at most one more.
  std::string findLoss() {
    try {
      open();
      if (const Verification result = verifyStore(*store_); result.faults != 0) {
        return result.findings.front();
      }
      std::uint64_t records = 0;
      for (Package all = Package::peek(*store_, queue_, 0, maxSeq, {}); all.next(); ++records) {
        if (all.record().cells[0] != std::to_string(records)) {
          return "a record is out of place";
        }
      }
      const bool kept =
          records == acknowledged_ * recordsEach || records == (acknowledged_ + 1) * recordsEach;
      return kept ? "" : "acknowledged messages are lost";
    } catch (const Error& error) {
      return error.what();
    }
  }

  [[nodiscard]] std::uint64_t acknowledged() const { return acknowledged_; }

  SimulatedDisk disk;

 private:
  static constexpr std::uint64_t recordsEach = 3;

  /// From a part of a page to several pages.
  static std::vector<Sent> recordsOf(std::uint64_t message) {
    std::mt19937_64 random(message);
    std::vector<Sent> records;
    for (std::uint64_t i = 0; i < recordsEach; ++i) {
      std::string text;
      for (auto words = random() % (message % 4 == 0 ? 500 : 5); words > 0; --words) {
        text += std::to_string(random());
      }
      records.push_back({{"N", std::to_string(message * recordsEach + i)}, {"TEXT", text}});
    }
    return records;
  }

  void open() {
    if (queues_) {
      return;
    }
    store_ = openStore(folder_ / "store.db", IfMissing::Create);
    store_->write(catalogScope, [&](Transaction& transaction) {
      queue_ = activateWithin(transaction, source_).queue;
    });
    queues_ = std::make_unique<Queues>(*store_);
  }

  ScratchFolder folder_;
  DataSource source_ = define(
      "name = 'S'\nfields = [{ name = 'N', type = 'INT4' }, { name = 'TEXT', type = 'STRING' }]");
  std::unique_ptr<Store> store_;
  std::unique_ptr<Queues> queues_;
  QueuePtr queue_;
  std::uint64_t acknowledged_ = 0;
};

struct Trials {
  int upTo(unsigned most) { return static_cast<int>(random() % most) + 1; }

  /// A fault that comes and goes, perhaps with a restart, and later a power cut.
  void recoverFrom(Fault fault) {
    for (int trial = 0; trial < 150; ++trial) {
      Sender sender(random);
      BOOST_REQUIRE(!sender.send(upTo(6)));
      sender.disk.suffer(fault, upTo(40));
      BOOST_REQUIRE(sender.send(50) == ErrorName::StoreUnavailable);
      for (int retries = upTo(3); retries > 1; --retries) {
        BOOST_REQUIRE(sender.send(1) == ErrorName::StoreUnavailable);
      }
      if (upTo(3) == 1) {
        sender.stop();
      }
      sender.disk.suffer(Fault::None);
      BOOST_REQUIRE(!sender.send(upTo(3)));
      sender.cutPower();
      BOOST_REQUIRE_EQUAL(sender.findLoss(), "");
    }
  }

  std::mt19937_64 random = seededRandom();
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(disk, Trials)

BOOST_AUTO_TEST_CASE(no_acknowledged_message_is_lost_in_a_thousand_power_cuts) {
  std::uint64_t acknowledged = 0;
  for (int store = 0; store < 100; ++store) {
    Sender sender(random);
    for (int cut = 0; cut < 10; ++cut) {
      sender.disk.suffer(Fault::NoPower, upTo(cut == 0 ? 40 : 120));
      while (!sender.send(upTo(8))) {
        sender.stop();  // the power may also fail while the store is closed or opened
      }
      sender.cutPower();
      BOOST_REQUIRE_EQUAL(sender.findLoss(), "");
    }
    acknowledged += sender.acknowledged();
  }
  BOOST_TEST(acknowledged > 1000);
}

BOOST_AUTO_TEST_CASE(without_syncing_the_same_check_finds_losses) {
  int losses = 0;
  for (int cut = 0; cut < 20; ++cut) {
    Sender sender(random);
    BOOST_REQUIRE(!sender.send(1));
    sender.disk.suffer(Fault::SyncDoesNothing);
    BOOST_REQUIRE(!sender.send(upTo(8)));
    sender.cutPower();
    losses += sender.findLoss().empty() ? 0 : 1;
  }
  BOOST_TEST(losses >= 10);
}

BOOST_AUTO_TEST_CASE(a_full_disk_gives_no_false_success_and_posting_resumes_after_it) {
  recoverFrom(Fault::Full);
}

BOOST_AUTO_TEST_CASE(a_failed_sync_gives_no_false_success_then_or_later) {
  recoverFrom(Fault::SyncFails);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace deltagate::test
