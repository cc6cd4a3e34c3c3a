#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <csignal>

#include "datasource/text.hpp"
#include "gateway/cli/command.hpp"
#include "gateway/cli/output.hpp"

namespace deltagate::cli {
namespace {

constexpr int refused = 1;
constexpr int wrongCall = 2;

/// CLI11 alone would read -1 as a huge number, and 010 as eight.
std::string readCount(std::string& text) {
  constexpr std::size_t mostDigits = 18;
  if (text.empty() || !allDigits(text) || text.size() > mostDigits) {
    return quote(text) + " is not a whole number of 0 or more";
  }
  text = std::to_string(std::stoull(text));
  return {};
}

template <class T>
CLI::Option* bind(CLI::App& app, const Option& option, T& target) {
  if constexpr (std::is_same_v<T, bool>) {
    return app.add_flag(option.name, target, option.help);
  } else {
    CLI::Option* bound = app.add_option(option.name, target, option.help);
    if constexpr (std::is_same_v<T, std::vector<std::string>>) {
      bound->allow_extra_args(!option.name.starts_with('-'));
    } else if constexpr (std::is_same_v<T, std::string>) {
      bound->capture_default_str();
    } else if constexpr (std::is_same_v<T, std::uint64_t>) {
      bound->transform(CLI::Validator(readCount, ""))
          ->default_str(option.required ? "" : std::to_string(target));
    } else if constexpr (std::is_same_v<T, std::optional<std::uint64_t>>) {
      bound->transform(CLI::Validator(readCount, ""));
    }
    return bound;
  }
}

void addCommand(CLI::App& parent, const Command& command, const Command*& chosen) {
  CLI::App& app = *parent.add_subcommand(command.name, command.summary);
  app.footer("Example:\n  " + command.example)->fallthrough();
  for (const Option& option : command.options) {
    CLI::Option* bound =
        std::visit([&](auto* to) { return bind(app, option, *to); }, option.target);
    bound->required(option.required);
    if (!option.choices.empty()) {
      bound->transform(CLI::IsMember(option.choices, CLI::ignore_case));
    }
  }
  for (const Command& subcommand : command.subcommands) {
    addCommand(app, subcommand, chosen);
  }
  app.require_subcommand(command.run ? 0 : 1, 1);
  // A subcommand's callback runs before its parent's.
  app.callback([&] { chosen = chosen == nullptr ? &command : chosen; });
}

int run(int argc, char** argv) {
  CLI::App app("A gateway that checks records and posts them into durable delta queues.",
               "deltagate");
  std::string location = "deltagate.db";
  app.add_option("--store", location, "A SQLite file, or a postgresql:// URL")
      ->envname("DELTAGATE_STORE")
      ->capture_default_str();
  app.set_version_flag("--version", "deltagate " DELTAGATE_VERSION);
  app.require_subcommand(1);
  app.footer("`deltagate COMMAND --help` explains a command, with an example.");

  Commands commands;
  for (const auto& group : {
           definitionCommands,
           statusCommands,
           queueCommands,
           fileCommands,
           jobCommands,
           migrateCommands,
       }) {
    std::ranges::move(group(), std::back_inserter(commands));
  }
  const Command* chosen = nullptr;
  for (const Command& command : commands) {
    addCommand(app, command, chosen);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : wrongCall;
  }
  Session session(location);
  return chosen->run(session);
}

}  // namespace
}  // namespace deltagate::cli

int main(int argc, char** argv) {
  using namespace deltagate;
  // A closed pipe or a full disk is then an error of the write, which is handled where it happens.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
  try {
    return cli::run(argc, argv);
  } catch (const Error& error) {
    cli::tell(std::string(spelling(error.name())) + ": " + error.report());
  } catch (const std::exception& error) {
    cli::tell(std::string(spelling(ErrorName::Failed)) + ": " + error.what());
  }
  return cli::refused;
}
