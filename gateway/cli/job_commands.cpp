#include "gateway/cli/command.hpp"

namespace deltagate::cli {

Commands jobCommands() { return {}; }

}  // namespace deltagate::cli
