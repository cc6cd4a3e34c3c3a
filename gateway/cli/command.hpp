#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "gateway/queue/queues.hpp"

// Commands describe themselves with these types, so that only main.cpp compiles the parser.

namespace deltagate::cli {

/// What a command works on. The store is opened when it is first needed.
class Session {
 public:
  explicit Session(std::string location) : location_(std::move(location)) {}

  Queues& queues(IfMissing ifMissing = IfMissing::Refuse);
  Store& store() { return queues().store; }
  [[nodiscard]] const std::string& location() const { return location_; }

 private:
  std::string location_;
  std::unique_ptr<Store> store_;
  std::unique_ptr<Queues> queues_;
};

struct Option {
  /// "--limit" for an option, "NAME" for an argument.
  std::string name;
  std::string help;
  /// Where the value goes. What is there before is the default; a `bool` takes no value.
  std::variant<bool*, std::string*, std::vector<std::string>*, std::uint64_t*,
               std::optional<std::uint64_t>*, std::optional<double>*, std::optional<std::string>*>
      target;
  bool required = false;
  /// If not empty, the only texts that are allowed.
  std::vector<std::string> choices;
};

struct Command {
  std::string name;
  std::string summary;
  /// A whole command line, shown by --help.
  std::string example;
  std::vector<Option> options;
  /// Returns the exit status. An `Error` that it throws is printed, and means 1.
  std::function<int(Session&)> run;
  std::vector<Command> subcommands;
  /// Whether its options may also come from DELTAGATE_* in the environment, and from --config.
  bool configurable = false;
};

using Commands = std::vector<Command>;

inline Option jsonOption(bool& json) { return {"--json", "Print the result as JSON", &json}; }

inline Option nameArgument(std::string& name) {
  return {"NAME", "The DataSource, with or without 6A", &name, true};
}

inline Option whereOption(std::vector<std::string>& where) {
  return {"--where", "A condition that must hold, such as \"AMOUNT >= 100\"; may be repeated",
          &where};
}

Commands definitionCommands();
Commands fileCommands();
Commands jobCommands();
Commands messagesCommands();
Commands migrateCommands();
Commands queueCommands();
Commands serveCommands();
Commands statusCommands();
Commands userCommands();
Commands wsdlCommands();

}  // namespace deltagate::cli
