#pragma once

#include "gateway/cli/command.hpp"

namespace deltagate::cli {

Command pushCommand();
/// The first half of `push`.
Command validateCommand();

}  // namespace deltagate::cli
