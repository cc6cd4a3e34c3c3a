#pragma once

#include "gateway/cli/command.hpp"

namespace deltagate::cli {

Command rejectsCommand();

}  // namespace deltagate::cli
