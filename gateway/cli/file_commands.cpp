#include "gateway/cli/command.hpp"

namespace deltagate::cli {

Commands fileCommands() { return {}; }

}  // namespace deltagate::cli
