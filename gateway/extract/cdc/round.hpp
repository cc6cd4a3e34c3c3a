#pragma once

#include "datasource/datasource.hpp"
#include "gateway/extract/cdc/image.hpp"

namespace deltagate::extract::cdc {

/// `_operation` and `_changed_at`
inline constexpr std::size_t changeFields = 2;

/// The internal DataSource that an extraction's changes wait in.
std::string queueNameOf(const Extraction& extraction);
DataSource queueFor(const Extraction& extraction, const Settings& settings, const Watch& watch);

/// The changes from one snapshot of the table to the next, which reach the queue whole or not at
/// all, however many they are. They are staged in the store, over as many commits as it takes.
/// One commit then seals them together with the new state, and only what is sealed is published.
class Round {
 public:
  Round(const Context& context, const Watch& watch);

  /// An insert has no `before`, and a deletion no `after`. `time` is a UTCLONG.
  void add(std::string_view time, Image before, Image after);
  /// Replaces one page of the baseline; with no bytes, erases it.
  void putPage(std::string_view name, std::string bytes);

  [[nodiscard]] std::uint64_t changes() const { return changes_; }

  /// Seals the round, and publishes it.
  void seal(const State& state);

  /// Publishes the rest of a sealed round, if a process died over one.
  static void publish(const Context& context);
  /// Forgets the baseline, and any round.
  static void discard(Transaction& transaction, const Extraction& extraction);
  /// Whether a sealed round has records that are not in the queue yet.
  static bool isUnpublished(Snapshot& snapshot, const Extraction& extraction);

  /// What the keys of the baseline's pages start with.
  static constexpr std::string_view baselineEntries = "cdc/baseline/";

 private:
  void addRecord(Mode mode, Image image, std::string_view operation, std::string_view time);
  void endMessage();
  void stage(std::string key, std::string bytes);
  void write(Transaction& transaction);

  const Context& context_;
  Schema fields_;
  std::string token_ = randomToken();
  bool claimed_ = false;
  Batch batch_;
  std::vector<Entry> unwritten_;
  std::size_t unwrittenBytes_ = 0;
  std::uint64_t changes_ = 0;
  std::uint64_t messages_ = 0;
  /// The records since the last place where a package ends, and where a job does.
  std::uint64_t inPackage_ = 0;
  std::uint64_t inJob_ = 0;
};

}  // namespace deltagate::extract::cdc
