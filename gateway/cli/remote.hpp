#pragma once

#include <map>

#include "gateway/cli/command.hpp"
#include "gateway/client/connection.hpp"

namespace deltagate::cli {

/// How the command line says that a gateway is to be reached.
struct RemoteOptions {
  std::string url;
  client::Settings settings;
  std::string passwordVariable = "DELTAGATE_PASSWORD";
  bool passwordFromInput = false;
  bool allowPlainHttp = false;
  std::uint64_t timeoutSeconds = 300;

  /// `--url` comes first.
  std::vector<Option> options();
};

/// A gateway, as its SOAP senders see it. A fault is thrown as the error that it names.
class Remote {
 public:
  /// Whether a request that was lost with a kept connection may be sent again unasked.
  enum class Resending : std::uint8_t { Safe, Unsafe };

  /// Reads the password. Throws INVALID_REQUEST.
  Remote(const RemoteOptions& options, Resending resending);

  DataSource definitionOf(std::string_view name);

  /// Sends a request as it is. A service that gives no receipt has answered with nothing.
  std::optional<Receipt> send(std::string_view request);

  /// Sends a message that has an ID, and tries again for a while if that may help. It empties the
  /// message.
  Receipt post(Message& message);

 private:
  std::string serviceUrl_;
  client::Connection connection_;
  std::string request_;
};

/// Throws INVALID_RECORDS for text that XML cannot hold. `recordsBefore` came before the batch.
void checkFitsXml(const Batch& batch, const Schema& schema, std::uint64_t recordsBefore);

/// The text of each element and attribute of a small document, by local name.
using XmlValues = std::map<std::string, std::string, std::less<>>;
XmlValues readXmlValues(std::string_view xml);

}  // namespace deltagate::cli
