#include "tests/unit/fixtures.hpp"

#include <boost/test/unit_test.hpp>
#include <cstdlib>
#include <iostream>

#include "datasource/definition.hpp"
#include "datasource/json_records.hpp"
#include "gateway/queue/reader.hpp"
#include "gateway/store/postgres.hpp"

namespace deltagate::test {
namespace {

/// Emptying a database takes far less time than making one.
Pool<std::string>::Loan borrowDatabase() {
  const char* const server = secure_getenv("DELTAGATE_TEST_POSTGRES");
  if (server == nullptr) {
    return nullptr;
  }
  static Pool<std::string> databases(8);
  auto url = databases.borrow([&] {
    const std::string name = "unit_" + std::to_string(std::random_device()());
    postgres::Connection(server, postgres::Owner::User).execute("CREATE DATABASE " + name);
    return std::make_unique<std::string>(std::string(server) + "?dbname=" + name);
  });
  postgres::Connection(*url, postgres::Owner::User)
      .execute("DROP SCHEMA IF EXISTS deltagate_store CASCADE");
  return url;
}

}  // namespace

ScratchFolder::ScratchFolder() {
  std::string name = std::filesystem::temp_directory_path() / "deltagate-XXXXXX";
  BOOST_REQUIRE(mkdtemp(name.data()) != nullptr);
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

DataSource define(const std::string& toml) {
  return readDataSource(Section::parse(toml, "test.toml"));
}

void feed(Checker& checker, const std::vector<Sent>& records) {
  for (std::uint64_t line = 1; const Sent& record : records) {
    checker.beginRecord(line);
    for (const auto& [name, text] : record) {
      if (const auto slot = checker.find(name)) {
        checker.value(*slot, text, line);
      } else {
        checker.refuseUnknownField(name, line);
      }
    }
    checker.endRecord();
    ++line;
  }
}

std::vector<std::string> checked(const DataSource& source,
                                 const std::function<void(Checker&)>& read) {
  std::vector<std::string> objects;
  const JsonRecordWriter writer(source.fields, source.recordModeField);
  Batch memory;
  Checker checker(source, memory, [&](const Batch& batch) {
    for (BatchReader in(batch, source.fields.size()); in.next();) {
      writer.append(objects.emplace_back(), in.record());
    }
  });
  read(checker);
  checker.finish();
  return objects;
}

Error errorOf(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error;
  }
  throw std::logic_error("nothing was refused");
}

std::mt19937_64 seededRandom() {
  const char* const given = secure_getenv("DELTAGATE_SEED");
  const std::uint64_t seed = given == nullptr ? 20240229 : std::stoull(given);
  std::cout << "DELTAGATE_SEED=" << seed << '\n';
  return std::mt19937_64(seed);
}

ScratchStore::ScratchStore()
    : database(borrowDatabase()),
      location(database ? *database : (folder / "store.db").string()),
      store(openStore(location, IfMissing::Create)),
      queues(*store) {}

Receipt ScratchStore::post(const std::string& name, const std::vector<Sent>& records,
                           const std::string& id) {
  Draft draft(queues, queues.catalog.find(name));
  feed(draft.checker(), records);
  return draft.post(id);
}

std::vector<std::string> ScratchStore::peek(const std::string& name) {
  Package package = Package::peek(*store, queues.catalog.find(name), 0, maxSeq, {});
  const JsonRecordWriter writer(package.source().fields, package.source().recordModeField);
  std::vector<std::string> objects;
  while (package.next()) {
    writer.append(objects.emplace_back(), package.record());
  }
  return objects;
}

}  // namespace deltagate::test
