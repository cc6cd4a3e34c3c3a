#include "gateway/queue/transfer.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "datasource/error.hpp"
#include "gateway/queue/catalog.hpp"
#include "gateway/queue/clock.hpp"
#include "gateway/store/file_sync.hpp"
#include "gateway/store/postgres.hpp"
#include "gateway/store/scan.hpp"

namespace deltagate {
namespace {

namespace fs = std::filesystem;

/// Names one move. It is copied with the rest, and so tells a finished move from another store.
constexpr std::string_view moveKey = "store/move";
/// In the old store, once there has been a second attempt at the move.
constexpr std::string_view repeatedKey = "store/move_repeated";

using Work = std::function<void(Transaction&)>;

/// `write` runs each piece of the copy in a transaction of the new store.
void copy(Snapshot& from, const std::function<void(const Work&)>& write) {
  scanEntries(from, [&](std::span<const Entry> entries) {
    write([&](Transaction& to) {
      for (const Entry& entry : entries) {
        if (entry.key != movedKey && entry.key != repeatedKey) {
          to.put(entry.key, entry.value);
        }
      }
    });
  });
  for (const QueueId queue : from.queues()) {
    scanBlocks(from, queue, [&](std::span<const StoredBlock> blocks) {
      write([&](Transaction& to) { to.append(queue, blocks); });
    });
    scanIds(from, queue, [&](std::span<const StoredId> ids) {
      write([&](Transaction& to) { to.putIds(queue, ids); });
    });
  }
}

Verification verifyCopy(Snapshot& copied) {
  Verification result = verifyContent(copied);
  if (result.faults != 0) {
    throw Error(ErrorName::StoreDamaged,
                fmt::format("{} No copy was made. `deltagate verify` lists all that is wrong.",
                            result.findings.front()));
  }
  return result;
}

/// A private folder beside a file, in which that file is made.
class Workplace {
 public:
  explicit Workplace(const fs::path& file) : folder_(file.string() + ".partial-XXXXXX") {
    requireWritten(mkdtemp(folder_.data()) != nullptr, file);
  }
  Workplace(const Workplace&) = delete;
  Workplace& operator=(const Workplace&) = delete;
  ~Workplace() {
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
  }

  [[nodiscard]] std::string draft() const { return folder_ + "/store.db"; }

 private:
  std::string folder_;
};

/// SQLite would apply a log that an earlier file of this name has left.
void refuseExisting(const fs::path& file) {
  for (const fs::path& path : {file, fs::path(file) += "-wal"}) {
    if (fs::exists(fs::symlink_status(path))) {
      throw Error(ErrorName::Conflict,
                  fmt::format("{} exists, and a backup replaces nothing. Choose another name.",
                              path.string()));
    }
  }
}

void refuseOccupied(Snapshot& target, const std::string& place) {
  if (!target.list("", 1).empty()) {
    throw Error(ErrorName::Conflict,
                fmt::format("{} holds another store. Name an empty database.", place));
  }
}

/// Closes the old store to every process, unless an earlier attempt has. Gives the move's name.
std::string closeForMove(Store& old, Store& target, const std::string& place) {
  std::string move;
  old.write(catalogScope, [&](Transaction& transaction) {
    const std::optional<std::string> moved = transaction.get(movedKey);
    if (!moved) {
      target.read([&](Snapshot& snapshot) { refuseOccupied(snapshot, place); });
      transaction.put(movedKey, place);
      transaction.put(moveKey, std::to_string(toMicroseconds(now())));
      transaction.erase(repeatedKey);
    } else if (moved == place) {
      transaction.put(repeatedKey, "");
    } else {
      throw Error(ErrorName::Conflict,
                  fmt::format("This store has been moved to {} already. `deltagate backup FILE` "
                              "makes a copy of its last state that can be used, or moved again.",
                              *moved));
    }
    move = transaction.get(moveKey).value_or("");
  });
  return move;
}

/// After an attempt that sent no commit. If there has been another, that one's may have been made.
void reopen(Store& old) {
  old.write(catalogScope, [](Transaction& transaction) {
    if (!transaction.get(repeatedKey)) {
      transaction.erase(movedKey);
    }
  });
}

}  // namespace

Verification backUp(Store& store, const fs::path& file) {
  refuseExisting(file);
  const Workplace workplace(file);
  Verification result;
  {
    const auto backup = openStore(workplace.draft(), IfMissing::Create);
    store.read([&](Snapshot& snapshot) {
      copy(snapshot, [&](const Work& work) { backup->write(catalogScope, work); });
    });
    backup->read([&](Snapshot& snapshot) { result = verifyCopy(snapshot); });
  }
  // Closing moves the log into the file, syncs that and deletes the log, or fails without a word.
  if (fs::exists(workplace.draft() + "-wal")) {
    throw Error(ErrorName::Failed,
                fmt::format("Cannot finish writing {}. Is the disk full?", file.string()));
  }
  refuseExisting(file);
  fs::rename(workplace.draft(), file);
  syncDirectory(fs::absolute(file).parent_path());
  return result;
}

Verification migrate(const std::string& from, const std::string& to) {
  if (postgres::isUrl(from) || !postgres::isUrl(to)) {
    throw Error(ErrorName::InvalidRequest,
                "`migrate` moves a SQLite store to a postgresql:// URL. For any other move, "
                "`deltagate backup FILE` copies a store of either kind into a SQLite file.");
  }
  const std::string place = describeStore(to);
  const auto old = openStore(from, IfMissing::Refuse, IfMoved::Open);
  const auto target = openStore(to, IfMissing::Create);
  const std::string move = closeForMove(*old, *target, place);
  std::optional<Verification> result;
  try {
    target->write(catalogScope, [&](Transaction& transaction) {
      if (transaction.get(moveKey) == move) {
        transaction.put(moveKey, move);  // so that a repeat, too, waits for the standby
        return;
      }
      refuseOccupied(transaction, place);
      old->read([&](Snapshot& snapshot) {
        copy(snapshot, [&](const Work& work) { work(transaction); });
      });
      result = verifyCopy(transaction);
    });
  } catch (const Error&) {
    if (!result) {
      reopen(*old);
    }
    throw;
  }
  if (!result) {
    old->read([&](Snapshot& snapshot) { result = verifyContent(snapshot); });
  }
  return *result;
}

}  // namespace deltagate
