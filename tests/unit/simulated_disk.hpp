#pragma once

#include <sqlite3.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <random>
#include <string>
#include <vector>

namespace deltagate::test {

/// While it exists, SQLite's files lie on a disk that keeps only what was synced. The real files
/// play the page cache. For one thread.
class SimulatedDisk {
 public:
  enum class Fault : std::uint8_t {
    None,
    NoPower,
    Full,
    /// As on Linux: the writes stay in the cache, and no later sync brings them to the disk.
    SyncFails,
    SyncDoesNothing,
  };

  explicit SimulatedDisk(std::mt19937_64& random) : random_(random), vfs_(*real_) {
    current = this;
    vfs_.zName = "simulated";
    vfs_.xOpen = open;
    vfs_.xDelete = remove;
    sqlite3_vfs_register(&vfs_, 1);
    sqlite3_auto_extension(reinterpret_cast<void (*)()>(checkpointOften));
  }
  SimulatedDisk(const SimulatedDisk&) = delete;
  SimulatedDisk& operator=(const SimulatedDisk&) = delete;
  ~SimulatedDisk() {
    sqlite3_reset_auto_extension();
    sqlite3_vfs_unregister(&vfs_);
    sqlite3_vfs_register(real_, 1);
  }

  /// The fault sets in after so many more writes and syncs.
  void suffer(Fault fault, int after = 0) {
    fault_ = after == 0 ? fault : Fault::None;
    coming_ = fault;
    countdown_ = after;
  }

  /// With every file closed: keeps, drops or garbles each write that was not synced.
  void restartAfterPowerCut() {
    for (auto& [path, file] : files_) {
      for (Change& change : file.unsynced) {
        const auto fate = random_() % 4;
        for (std::size_t i = random_() % (change.bytes.size() + 1);
             fate == 0 && i < change.bytes.size(); ++i) {
          change.bytes[i] = static_cast<char>(random_());
        }
        if (fate != 1) {
          change.applyTo(file.synced);
        }
      }
      file.unsynced.clear();
      std::filesystem::remove(path);
      std::filesystem::remove(path + "-shm");
      if (!file.synced.empty()) {
        std::ofstream(path, std::ios::binary) << file.synced;
      }
    }
    suffer(Fault::None);
  }

 private:
  /// With no bytes, the file is cut off at the offset.
  struct Change {
    std::size_t offset = 0;
    std::string bytes;

    void applyTo(std::string& content) const {
      content.resize(bytes.empty() ? offset : std::max(content.size(), offset + bytes.size()));
      content.replace(offset, bytes.size(), bytes);
    }
  };

  struct File {
    std::string synced;
    std::vector<Change> unsynced;

    void sync() {
      for (const Change& change : unsynced) {
        change.applyTo(synced);
      }
      unsynced.clear();
    }
  };

  struct Opened {
    File* file = nullptr;
    const sqlite3_io_methods* real = nullptr;
    sqlite3_io_methods methods{};
  };

  Fault step() {
    fault_ = --countdown_ == 0 ? coming_ : fault_;
    return fault_;
  }

  static int open(sqlite3_vfs* /*vfs*/, const char* path, sqlite3_file* handle, int flags,
                  int* granted) {
    const int status = current->real_->xOpen(current->real_, path, handle, flags, granted);
    if (status == SQLITE_OK && path != nullptr) {
      Opened& opened = current->opened_[handle];
      opened = {&current->files_[path], handle->pMethods, *handle->pMethods};
      opened.methods.xWrite = write;
      opened.methods.xTruncate = truncate;
      opened.methods.xSync = sync;
      handle->pMethods = &opened.methods;
    }
    return status;
  }

  static int remove(sqlite3_vfs* /*vfs*/, const char* path, int syncFolder) {
    if (current->step() == Fault::NoPower) {
      return SQLITE_IOERR_DELETE;
    }
    File& file = current->files_[path];
    file.unsynced.emplace_back();
    if (syncFolder != 0) {
      file.sync();
    }
    return current->real_->xDelete(current->real_, path, 0);
  }

  static int write(sqlite3_file* handle, const void* bytes, int size, sqlite3_int64 offset) {
    if (const Fault fault = current->step(); fault == Fault::NoPower || fault == Fault::Full) {
      return fault == Fault::Full ? SQLITE_FULL : SQLITE_IOERR_WRITE;
    }
    const Opened& opened = current->opened_.at(handle);
    opened.file->unsynced.push_back(
        {static_cast<std::size_t>(offset),
         std::string(static_cast<const char*>(bytes), static_cast<std::size_t>(size))});
    return opened.real->xWrite(handle, bytes, size, offset);
  }

  static int truncate(sqlite3_file* handle, sqlite3_int64 size) {
    if (current->step() == Fault::NoPower) {
      return SQLITE_IOERR_TRUNCATE;
    }
    const Opened& opened = current->opened_.at(handle);
    opened.file->unsynced.push_back({static_cast<std::size_t>(size), {}});
    return opened.real->xTruncate(handle, size);
  }

  static int sync(sqlite3_file* handle, int /*flags*/) {
    File& file = *current->opened_.at(handle).file;
    switch (current->step()) {
      case Fault::SyncFails:
        std::erase_if(file.unsynced, [](const Change& change) { return !change.bytes.empty(); });
        return SQLITE_IOERR_FSYNC;
      case Fault::NoPower:
        return SQLITE_IOERR_FSYNC;
      case Fault::SyncDoesNothing:
        return SQLITE_OK;
      default:
        file.sync();
        return SQLITE_OK;
    }
  }

  /// So that faults also strike checkpoints, and logs that are being reused. Opening a database
  /// ends by setting the usual interval, so each statement sets it again.
  static int checkpointOften(sqlite3* database, char** /*error*/, const void* /*routines*/) {
    const auto onStatement = [](unsigned, void* context, void*, void*) {
      return sqlite3_wal_autocheckpoint(static_cast<sqlite3*>(context), 16);
    };
    return sqlite3_trace_v2(database, SQLITE_TRACE_STMT, onStatement, database);
  }

  /// SQLite's callbacks for a file take no context.
  static inline SimulatedDisk* current = nullptr;

  std::mt19937_64& random_;
  sqlite3_vfs* real_ = sqlite3_vfs_find(nullptr);
  sqlite3_vfs vfs_;
  std::map<std::string, File> files_;
  std::map<sqlite3_file*, Opened> opened_;
  Fault fault_ = Fault::None;
  Fault coming_ = Fault::None;
  int countdown_ = 0;
};

}  // namespace deltagate::test
