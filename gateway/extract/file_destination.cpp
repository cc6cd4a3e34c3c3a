#include <fmt/chrono.h>
#include <unistd.h>

#include <charconv>

#include "datasource/limits.hpp"
#include "datasource/record_format.hpp"
#include "gateway/extract/destination.hpp"
#include "gateway/store/file_sync.hpp"

namespace deltagate::extract {
namespace {

namespace fs = std::filesystem;

using File = Handle<std::FILE, std::fclose>;

constexpr std::size_t seqDigits = 13;
constexpr std::size_t stampDigits = 16;

/// Writes under a hidden name, and renames. A file of deltas is named after its first and last
/// `_seq` and its stamp, so the directory itself says how far delivery has come.
class FileDestination final : public Destination {
 public:
  explicit FileDestination(const DestinationSettings& settings)
      : shape_(settings.shape),
        directory_(settings.extraction.folder /
                   settings.extraction.destination.requiredText("directory")),
        format_(static_cast<RecordFormat>(
            settings.extraction.destination.choice("format", recordFormatNames()).value_or(0))),
        writer_(format_, shape_.fields, shape_.isDelta(), shape_.modeName) {}
  FileDestination(const FileDestination&) = delete;
  FileDestination& operator=(const FileDestination&) = delete;

  ~FileDestination() override {
    std::error_code ignored;
    fs::remove(hidden_, ignored);
  }

  void inspect() override {
    if (fs::exists(directory_) && !fs::is_directory(directory_)) {
      throw Error(ErrorName::InvalidDefinition,
                  fmt::format("{} is not a directory.", directory_.string()));
    }
  }

  Position open(Run& run, const Bookmark& bookmark, std::uint64_t confirmedSeq) override {
    run_ = &run;
    if (fs::create_directories(directory_)) {
      syncDirectory(directory_ / "..");
    }
    const std::string& name = run.extraction().name;
    prefix_ = fmt::format("{}-{:%Y%m%dT%H%M%S}.{:06}Z", name,
                          fmt::gmtime(std::chrono::system_clock::to_time_t(bookmark.loadedAt)),
                          toMicroseconds(bookmark.loadedAt) % 1'000'000);
    const std::string unfinished = fmt::format(".{}+", name);
    hidden_ = directory_ / fmt::format("{}{:020}.part", unfinished, run.turn());
    Position position{confirmedSeq};
    for (const fs::directory_entry& entry : fs::directory_iterator(directory_)) {
      const std::string file = entry.path().filename();
      if (file.starts_with(unfinished) && file.ends_with(".part") && entry.path() < hidden_) {
        fs::remove(entry);  // so an earlier attempt, should it wake up, has nothing to rename
      } else if (const Position end = endOf(file); end.seq > position.seq) {
        position = end;
      }
    }
    return position;
  }

  [[nodiscard]] std::optional<std::uint64_t> bundleSize() const override { return 1; }

  void begin(const Cut& cut) override {
    firstSeq_ = cut.afterSeq + 1;
    records_ = 0;
    lines_ = writer_.header();
    file_.reset(std::fopen(hidden_.c_str(), "wxe"));
    requireWritten(file_ != nullptr, hidden_);
  }

  void add(const Record& record) override {
    writer_.append(lines_, record);
    ++records_;
    if (lines_.size() >= limit::batchBytes) {
      flush();
    }
  }

  void commit(const Position& end) override {
    if (records_ == 0 && shape_.isDelta()) {
      fs::remove(hidden_);
      return;
    }
    flush();
    requireWritten(std::fflush(file_.get()) == 0 && fsync(fileno(file_.get())) == 0, hidden_);
    std::string name = prefix_;
    if (shape_.isDelta()) {
      name += fmt::format("-{1:0{0}}-{2:0{0}}-{3:0{4}x}", seqDigits, firstSeq_, end.seq, end.stamp,
                          stampDigits);
    }
    name += format_ == RecordFormat::JsonLines ? ".jsonl" : ".csv";
    run_->verifyLease();
    fs::rename(hidden_, directory_ / name);
    syncDirectory(directory_);
    run_->count({.records = records_});
    run_->log(fmt::format("Wrote {}.", name));
  }

 private:
  void flush() {
    requireWritten(std::fwrite(lines_.data(), 1, lines_.size(), file_.get()) == lines_.size(),
                   hidden_);
    lines_.clear();
  }

  [[nodiscard]] Position endOf(std::string_view file) const {
    const std::size_t seqAt = prefix_.size() + 1 + seqDigits + 1;
    const std::size_t stampAt = seqAt + seqDigits + 1;
    Position end;
    if (file.starts_with(prefix_) && file.size() > stampAt + stampDigits) {
      std::from_chars(&file[seqAt], &file[seqAt + seqDigits], end.seq);
      std::from_chars(&file[stampAt], &file[stampAt + stampDigits], end.stamp, 16);
    }
    return end;
  }

  const Shape& shape_;
  fs::path directory_;
  RecordFormat format_;
  LineWriter writer_;

  Run* run_ = nullptr;
  std::string prefix_;
  fs::path hidden_;
  File file_;
  std::string lines_;
  std::uint64_t firstSeq_ = 0;
  std::uint64_t records_ = 0;
};

}  // namespace

DestinationKind fileDestination() {
  return {"file", {"directory", "format"}, {}, [](const auto& settings) {
            return std::make_unique<FileDestination>(settings);
          }};
}

}  // namespace deltagate::extract
