#include "gateway/cli/log.hpp"

#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "datasource/json_records.hpp"
#include "datasource/text.hpp"

namespace deltagate::cli {
namespace {

/// The message, which may quote anybody, kept to one line.
class OneLine final : public spdlog::custom_flag_formatter {
 public:
  explicit OneLine(bool json) : json_(json) {}

  void format(const spdlog::details::log_msg& message, const std::tm& /*time*/,
              spdlog::memory_buf_t& out) override {
    std::string line = excerpt({message.payload.data(), message.payload.size()}, 8 * kibibyte);
    if (json_) {
      appendJsonString(line, std::exchange(line, {}));
    }
    out.append(line);
  }

  [[nodiscard]] std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<OneLine>(json_);
  }

 private:
  bool json_;
};

}  // namespace

void startLog(const std::string& format, const std::string& level) {
  const bool json = format == "json";
  auto formatter = std::make_unique<spdlog::pattern_formatter>(spdlog::pattern_time_type::utc);
  formatter->add_flag<OneLine>('*', json).set_pattern(
      json ? R"({"time":"%Y-%m-%dT%T.%eZ","level":"%l","message":%*})" : "%Y-%m-%dT%T.%eZ %l %*");
  auto logger =
      std::make_shared<spdlog::logger>("", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  logger->set_formatter(std::move(formatter));
  logger->set_level(spdlog::level::from_str(level));
  spdlog::set_default_logger(std::move(logger));
}

}  // namespace deltagate::cli
