#include "datasource/files/csv_layout.hpp"

#include <fmt/core.h>

#include <map>

#include "datasource/error.hpp"
#include "datasource/files/text_source.hpp"
#include "datasource/limits.hpp"
#include "datasource/text.hpp"

namespace deltagate {
namespace {

constexpr std::size_t sampleRows = 50;

/// The first rows of a text, if they are cut at one separator.
class Sample {
 public:
  /// By known names, then by rows that are as wide as the header, then by its width.
  using Score = std::tuple<std::size_t, std::size_t, std::size_t>;

  Sample(std::string_view text, CsvDialect dialect, std::uint64_t firstLine) : dialect_(dialect) {
    MemorySource source(text);
    try {
      CsvParser(source, dialect).next(parsed_);
    } catch (const Error&) {
      return;  // not with this separator
    }
    for (std::size_t i = 0; i < parsed_.size() && rows_.size() < sampleRows; ++i) {
      if (parsed_[i].line() >= firstLine && parsed_[i].filled() != 0) {
        rows_.push_back(parsed_[i]);
      }
    }
  }

  Sample(const Sample&) = delete;
  Sample& operator=(const Sample&) = delete;
  ~Sample() = default;

  [[nodiscard]] bool empty() const { return rows_.empty(); }

  Score chooseHeader(const KnowsName& knows) {
    const std::size_t known = chooseByNames(knows);
    if (known == 0) {
      chooseByShape();
    }
    const std::size_t width = rows_[header_].size();
    const auto alike = std::ranges::count(std::span(rows_).subspan(header_), width, &Row::size);
    return {known, width == 1 ? 0 : alike, width};
  }

  [[nodiscard]] CsvLayout layout() const {
    const Row& header = rows_[header_];
    CsvLayout layout{dialect_, header.line(), {}};
    for (std::size_t i = 0; i < header.size(); ++i) {
      layout.names.emplace_back(trim(header[i]));
    }
    return layout;
  }

  /// Blanks in the header alone say nothing about the values.
  [[nodiscard]] bool looksPadded() const {
    const auto padded = [](const Row& row) {
      for (std::size_t i = 1; i < row.size(); ++i) {
        if (!row[i].starts_with(' ')) {
          return false;
        }
      }
      return row.size() > 1;
    };
    return header_ + 1 < rows_.size() && padded(rows_[header_]) && padded(rows_[header_ + 1]);
  }

 private:
  using Row = CsvRows::Row;

  /// A row that is as full as a later one is no title, and must not be skipped as one.
  std::size_t chooseByNames(const KnowsName& knows) {
    std::size_t best = 0;
    std::size_t fullest = 0;
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      const Row& row = rows_[i];
      if (row.filled() <= fullest) {
        continue;
      }
      fullest = row.filled();
      std::size_t known = 0;
      for (std::size_t cell = 0; cell < row.size(); ++cell) {
        known += knows(trim(row[cell])) ? 1U : 0U;
      }
      if (known > best) {
        best = known;
        header_ = i;
      }
    }
    return best;
  }

  void chooseByShape() {
    std::map<std::size_t, std::size_t, std::greater<>> rowsByWidth;
    std::size_t fullest = 0;
    for (const Row& row : rows_) {
      rowsByWidth[row.size()] += row.size() == 1 ? 0U : 1U;
      fullest = std::max(fullest, row.filled());
    }
    const std::size_t usual =
        std::ranges::max_element(rowsByWidth, {}, [](auto entry) { return entry.second; })->first;
    while (rows_[header_].filled() != fullest &&
           (rows_[header_].size() < usual || rows_[header_].filled() * 2 <= fullest)) {
      ++header_;
    }
  }

  CsvDialect dialect_;
  CsvRows parsed_;
  std::vector<Row> rows_;
  std::size_t header_ = 0;
};

/// The separator in Excel's first line "sep=;", if there is such a line.
std::string_view announcedSeparator(std::string_view start) {
  const bool announces = start.size() > 5 && equalIgnoringCase(start.substr(0, 4), "sep=") &&
                         start[4] != '"' && (start[5] == '\r' || start[5] == '\n');
  return announces ? start.substr(4, 1) : std::string_view();
}

/// The first lines, so that trying each separator costs little.
std::string_view firstLines(std::string_view start) {
  constexpr std::size_t enoughBytes = 8 * kibibyte;
  std::size_t end = 0;
  for (std::size_t lines = 0; end < start.size() && lines < 4 * sampleRows; ++lines) {
    end = std::min(start.find('\n', end), start.size() - 1) + 1;
    if (end > enoughBytes && lines > sampleRows / 2) {
      break;
    }
  }
  return start.substr(0, end);
}

}  // namespace

CsvLayout findLayout(std::string_view start, std::string_view separator, const KnowsName& knows) {
  const std::string_view announced = announcedSeparator(start);
  const std::uint64_t firstLine = announced.empty() ? 1 : 2;
  start = firstLines(start);
  std::optional<Sample::Score> best;
  CsvLayout layout;
  for (const char candidate :
       announced.empty() ? std::string(separator) + ",;\t|" : std::string(announced)) {
    if (best && start.find(candidate) == std::string_view::npos) {
      continue;
    }
    // Quotes that follow a blank can be read only if blanks are padding.
    for (const bool padded : {false, true}) {
      Sample sample(start, {candidate, padded}, firstLine);
      if (sample.empty()) {
        continue;
      }
      if (const Sample::Score score = sample.chooseHeader(knows); !best || score > *best) {
        best = score;
        layout = sample.layout();
        layout.dialect.padded = padded || sample.looksPadded();
      }
      break;
    }
  }
  if (!best) {
    refuseInput(firstLine, start.find('"') == std::string_view::npos
                               ? "The file is empty. It needs a header that names its columns."
                               : "No header can be read, since a cell has text outside its quotes "
                                 "or a quote that is never closed.");
  }
  return layout;
}

std::string fieldNameFor(std::string_view columnName, std::size_t column) {
  // What U+00C0 to U+00FF are without their accents.
  constexpr std::string_view plainLetters =
      "AAAAAAACEEEEIIIIDNOOOOO_OUUUUYTSAAAAAAACEEEEIIIIDNOOOOO_OUUUUYTY";
  std::string name;
  char before = 0;
  for (const char byte : upperCase(columnName)) {
    const char c = before == '\xC3' ? plainLetters[byte & 0x3F] : byte;
    before = byte;
    if (isDigit(c) || (c >= 'A' && c <= 'Z') || c == '/') {
      name += c;
    } else if (c != '\xC3' && !name.empty() && name.back() != '_') {
      name += '_';
    }
  }
  name = name.substr(0, limit::nameCharacters);
  name.erase(name.find_last_not_of('_') + 1);
  return name.empty() ? fmt::format("COLUMN_{}", column + 1) : name;
}

}  // namespace deltagate
