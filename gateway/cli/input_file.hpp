#pragma once

#include "datasource/byte_source.hpp"
#include "gateway/cli/command.hpp"
#include "gateway/cli/progress.hpp"

namespace deltagate::cli {

/// How the command line says that files are to be read.
struct ReadOptions {
  std::string format;
  FileSettings file;

  /// The options for `file` alone.
  std::vector<Option> settingOptions();
  std::vector<Option> options();
  /// `file`, with "tab" spelt out. Throws INVALID_REQUEST.
  [[nodiscard]] FileSettings settings() const;
};

/// A file that the command line names, or standard input for "-". It is read once, with a
/// progress bar.
class InputFile final : public ByteSource {
 public:
  enum class Format : std::uint8_t { Csv, Json, Xml };

  explicit InputFile(const std::string& path);
  std::string_view next() override;

  /// By the name's ending, else by the first character. Call it before reading.
  [[nodiscard]] Format guessFormat() const;

  /// Feeds all the records to `checker` and finishes it. Throws what the readers and it throw.
  void check(Checker& checker, const ReadOptions& options);

  /// Once it is checked: the ID in a saved SOAP request, else one made of the file's digest.
  [[nodiscard]] std::string messageId() const;

 private:
  std::filesystem::path path_;
  FileSource file_;
  PeekedSource peeked_;
  Progress progress_;
  std::uint64_t bytes_ = 0;
  Digest digest_;
  std::string savedId_;
};

/// Feeds records to `checker`, which the caller then finishes. Returns the ID in a saved SOAP
/// request; empty if there is none.
std::string readRecords(ByteSource& bytes, InputFile::Format format, Checker& checker,
                        const FileSettings& given);

/// Prints an error as `main` does, with the name of the file that it is about.
void tellAbout(const std::string& path, const Error& error);

}  // namespace deltagate::cli
