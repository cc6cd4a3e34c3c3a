#include <fmt/core.h>

#include <utility>

#include "gateway/tables/engines.hpp"

namespace deltagate::tables {
namespace {

constexpr std::size_t rowsInRange = 20'000;

/// The server finds each range's end and compares with it, so its collation cannot lose a row.
class RangedRows final : public Rows {
 public:
  RangedRows(Database& database, const TableName& table, Schema key, std::string sql, Schema schema,
             const Parameters& parameters, std::function<void()> atEnd)
      : database_(database),
        table_(database.qualify(table)),
        key_(std::move(key)),
        sql_(std::move(sql)),
        schema_(std::move(schema)),
        atEnd_(std::move(atEnd)) {
    for (const auto& [value, type] : parameters) {
      given_.emplace_back(value, type);
    }
  }

  bool read(Batch& batch) override {
    while (!range_ || !range_->read(batch)) {
      const bool wasLast = range_ && !end_;
      range_.reset();
      if (wasLast) {
        std::exchange(atEnd_, nullptr)();
      }
      if (!atEnd_) {
        batch.clear();
        return false;
      }
      openNextRange();
    }
    return true;
  }

 private:
  /// That a row's key, from the field at `i` on, comes after `bound`.
  std::string after(const Row& bound, Parameters& parameters, std::size_t i = 0) const {
    const std::string name = database_.quote(key_[i].name);
    parameters.push_back({bound[i], key_[i].type});
    if (i + 1 == key_.size()) {
      return name + " > ?";
    }
    parameters.push_back({bound[i], key_[i].type});
    return fmt::format("({0} > ? OR ({0} = ? AND {1}))", name, after(bound, parameters, i + 1));
  }

  void openNextRange() {
    const std::optional<Row> start = std::exchange(end_, std::nullopt);
    Parameters parameters;
    const std::string beyond = start ? after(*start, parameters) : "1 = 1";
    const std::vector<Row> ends =
        database_.query(fmt::format("SELECT {0} FROM {1} WHERE {2} ORDER BY {0} LIMIT 1 OFFSET {3}",
                                    listNames(database_, key_), table_, beyond, rowsInRange - 1),
                        parameters);
    std::string sql = sql_ + " AND " + beyond;
    if (!ends.empty()) {
      end_ = ends.front();
      sql += fmt::format(" AND NOT ({})", after(*end_, parameters));
    }
    for (auto at = parameters.begin(); const auto& [value, type] : given_) {
      at = parameters.insert(at, {value, type}) + 1;
    }
    range_ = database_.stream(sql, schema_, parameters);
  }

  Database& database_;
  std::string table_;
  Schema key_;
  std::string sql_;
  Schema schema_;
  std::vector<std::pair<std::optional<std::string>, Type>> given_;
  /// Empty once it has been called.
  std::function<void()> atEnd_;
  /// The last key of the open range; nothing for the last range.
  std::optional<Row> end_;
  std::unique_ptr<Rows> range_;
};

}  // namespace

std::unique_ptr<Rows> scanInRanges(Database& database, const TableName& table, const Schema& key,
                                   std::string sql, Schema schema, const Parameters& parameters,
                                   std::function<void()> atEnd) {
  return std::make_unique<RangedRows>(database, table, key, std::move(sql), std::move(schema),
                                      parameters, std::move(atEnd));
}

}  // namespace deltagate::tables
