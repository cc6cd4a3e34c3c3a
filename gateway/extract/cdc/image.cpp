#include "gateway/extract/cdc/image.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <numeric>

#include "datasource/error.hpp"
#include "datasource/text.hpp"
#include "gateway/queue/digest.hpp"

namespace deltagate::extract::cdc {

std::vector<Image> imagesOf(const Batch& batch, std::size_t fields) {
  std::vector<Image> images;
  images.reserve(batch.records());
  for (std::string_view rest = batch.bytes(); !rest.empty();) {
    rest.remove_prefix(sizeof(Mode));
    const char* const start = rest.data();
    for (std::size_t i = 0; i < fields; ++i) {
      BatchReader::takeCell(rest);
    }
    images.emplace_back(start, rest.data());
  }
  return images;
}

std::uint64_t hashOf(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

void scanTable(const Context& context, tables::Database& database, const Watch& watch,
               const std::function<void(Image)>& visit) {
  std::vector<std::size_t> columns(watch.delivered);
  std::iota(columns.begin(), columns.end(), 0);
  const auto rows = database.select(watch.table, columns, context.extraction.where);
  for (Batch batch; rows->read(batch);) {
    context.progress();
    std::ranges::for_each(imagesOf(batch, watch.delivered), std::cref(visit));
  }
}

KeyReader::KeyReader(const Watch& watch) : fields_(watch.fields()) {
  while (!fields_.back().key) {
    fields_.pop_back();
  }
}

std::string_view KeyReader::operator()(Image image) {
  constexpr std::size_t keptBytes = 64;
  key_.clear();
  sawNull_ = false;
  front_ = image;
  for (const Field& field : fields_) {
    const char* const start = image.data();
    const Cell cell = BatchReader::takeCell(image);
    if (field.key) {
      key_.append(start, image.data());
      sawNull_ = sawNull_ || !cell;
    }
  }
  front_.remove_suffix(image.size());
  if (key_.size() > keptBytes) {
    Digest digest;
    digest.add(key_);
    const Digest::Value value = digest.value();
    key_.resize(keptBytes);
    key_.append(value.data(), value.size());
  }
  return key_;
}

void KeyReader::refuseDuplicate(const Context& context, Image image) const {
  std::vector<std::string> values;
  for (const Field& field : fields_) {
    if (const Cell cell = BatchReader::takeCell(image); field.key) {
      values.push_back(fmt::format("{} = {}", excerpt(field.name), cell ? quote(*cell) : "null"));
    }
  }
  throw Error(
      ErrorName::Conflict,
      fmt::format("The key of {} is not unique: several rows have {}. Mend the rows and run "
                  "again, or choose another `key` and run with --reload.",
                  quote(context.settings.table), fmt::join(values, ", ")));
}

}  // namespace deltagate::extract::cdc
