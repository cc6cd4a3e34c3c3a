#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <csignal>

#include "datasource/section.hpp"
#include "datasource/text.hpp"
#include "gateway/cli/command.hpp"
#include "gateway/cli/log.hpp"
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

/// "max_nesting" for --max-nesting.
std::string keyOf(const CLI::Option& option) {
  std::string key = option.get_single_name();
  std::ranges::replace(key, '-', '_');
  return key;
}

/// Gives an option that neither the command line nor the environment has set the file's value.
void readConfig(const std::string& file, const std::vector<CLI::Option*>& options) {
  const Section config = Section::load(file);
  std::vector<std::string> keys;
  std::ranges::transform(options, std::back_inserter(keys),
                         [](auto* option) { return keyOf(*option); });
  config.allowOnly(keys);
  for (CLI::Option* option : options) {
    const std::string key = keyOf(*option);
    if (option->count() != 0 || !config.has(key)) {
      continue;
    }
    if (option->get_expected_max() == 0) {
      option->add_result(*config.flag(key) ? "true" : "false");
    } else if (option->get_type_name() == "UINT") {
      option->add_result(std::to_string(*config.integer(key, 0, INT32_MAX)));
    } else {
      option->add_result(*config.text(key));
    }
    option->run_callback();
  }
}

void makeConfigurable(CLI::App& app) {
  std::vector<CLI::Option*> options =
      app.get_options([&](CLI::Option* option) { return option != app.get_help_ptr(); });
  options.push_back(app.get_parent()->get_option("--store"));
  const CLI::Option* const config =
      app.add_option("--config", "A TOML file with any of these options, and `store`")
          ->envname("DELTAGATE_CONFIG");
  for (CLI::Option* option : options) {
    option->envname("DELTAGATE_" + upperCase(keyOf(*option)));
  }
  app.callback([config, options] {
    if (config->count() != 0) {
      readConfig(config->as<std::string>(), options);
    }
  });
}

void addCommand(CLI::App& parent, const Command& command) {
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
    addCommand(app, subcommand);
  }
  app.require_subcommand(command.run ? 0 : 1, 1);
  if (command.configurable) {
    makeConfigurable(app);
  }
}

const Command& chosenIn(const CLI::App& parent, const Commands& commands) {
  const CLI::App& app = *parent.get_subcommands().front();
  const Command& command = *std::ranges::find(commands, app.get_name(), &Command::name);
  return app.get_subcommands().empty() ? command : chosenIn(app, command.subcommands);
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
  for (const auto& group :
       {definitionCommands, wsdlCommands, serveCommands, fileCommands, statusCommands,
        queueCommands, messagesCommands, jobCommands, userCommands, migrateCommands}) {
    std::ranges::move(group(), std::back_inserter(commands));
  }
  for (const Command& command : commands) {
    addCommand(app, command);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : wrongCall;
  }
  startLog("text", "warning");
  Session session(location);
  return chosenIn(app, commands).run(session);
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
