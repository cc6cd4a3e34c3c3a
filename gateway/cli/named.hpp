#pragma once

#include <boost/json/fwd.hpp>
#include <variant>

#include "gateway/cli/command.hpp"
#include "gateway/extract/connection.hpp"
#include "gateway/extract/definition.hpp"

// Commands that take a definition of any kind.

namespace deltagate::cli {

using Named = std::variant<QueuePtr, extract::Extraction, extract::Connection>;

/// Where kinds share a name, the exact spelling decides, or else `kind`. Throws UNKNOWN_DATASOURCE
/// if nothing has it.
Named findNamed(Queues& queues, const std::string& name, const std::string& kind = {});

inline Option kindOption(std::string& kind) {
  return {"--kind",
          "Which is meant, if definitions share the name",
          &kind,
          false,
          {"datasource", "extraction", "connection"}};
}

/// For `status`: the extraction of this name if there is one, or all if `name` is empty.
boost::json::array extractionStatuses(Queues& queues, const std::string& name);
/// Prints nothing if there are none.
void printExtractionStatuses(const boost::json::array& statuses);

/// Prints a report's members, one to a line, apart from those that are empty.
void printMembers(const boost::json::object& report);

}  // namespace deltagate::cli
