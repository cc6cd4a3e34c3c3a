#include "gateway/cli/command.hpp"

namespace deltagate::cli {

Commands migrateCommands() { return {}; }

}  // namespace deltagate::cli
