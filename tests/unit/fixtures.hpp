#pragma once

#include <filesystem>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "gateway/queue/queues.hpp"

namespace deltagate::test {

/// A folder that goes when the test ends.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

/// Reads what would stand under `[datasource]`.
DataSource define(const std::string& toml);

/// A record as a sender spells it: field names and texts.
using Sent = std::vector<std::pair<std::string, std::string>>;

void feed(Checker& checker, const std::vector<Sent>& records);

/// The records that `read` gives a checker, as JSON objects with no `_seq`.
std::vector<std::string> checked(const DataSource& source,
                                 const std::function<void(Checker&)>& read);

/// The error that `work` throws. The test fails if it throws none.
Error errorOf(const std::function<void()>& work);

/// A generator seeded from $DELTAGATE_SEED, or else with a fixed number; the seed is printed.
std::mt19937_64 seededRandom();

/// A new, empty store: on SQLite, or on the server whose URL is in $DELTAGATE_TEST_POSTGRES.
struct ScratchStore {
  ScratchStore();

  QueuePtr activate(const std::string& toml) { return queues.catalog.activate(define(toml)).queue; }
  Receipt post(const std::string& name, const std::vector<Sent>& records,
               const std::string& id = {});
  /// Every record that can be read, as JSON objects.
  std::vector<std::string> peek(const std::string& name);

  ScratchFolder folder;
  /// The URL of a database that nobody else uses meanwhile; null on SQLite.
  Pool<std::string>::Loan database;
  std::string location;
  std::unique_ptr<Store> store;
  Queues queues;
};

}  // namespace deltagate::test

/// Passes if `work` throws an error of this name whose report holds `words`.
#define CHECK_REFUSED(work, errorName, words)                                      \
  do {                                                                             \
    const ::deltagate::Error thrown = ::deltagate::test::errorOf([&] { work; });   \
    BOOST_TEST(spelling(thrown.name()) == (errorName), thrown.report());           \
    BOOST_TEST(thrown.report().find(words) != std::string::npos, thrown.report()); \
  } while (false)
