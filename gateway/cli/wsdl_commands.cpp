#include "datasource/wsdl.hpp"
#include "gateway/cli/command.hpp"
#include "gateway/cli/output.hpp"

namespace deltagate::cli {

Commands wsdlCommands() {
  struct Arguments {
    std::string name;
    std::string url = "http://127.0.0.1:8000";
  };
  const auto in = std::make_shared<Arguments>();
  const auto wsdl = [in](Session& session) {
    in->url.erase(in->url.find_last_not_of('/') + 1);
    print(writeWsdl(session.queues().catalog.find(in->name)->source(), in->url));
    return 0;
  };
  const auto sample = [in](Session& session) {
    print(writeSampleRequest(session.queues().catalog.find(in->name)->source()));
    return 0;
  };
  return {{"wsdl",
           "Print a DataSource's WSDL",
           "deltagate wsdl SALES > sales.wsdl",
           {nameArgument(in->name), {"--public-url", "Where clients reach the gateway", &in->url}},
           wsdl},
          {"sample",
           "Print a SOAP request that is ready to send",
           "deltagate sample SALES | curl --data-binary @- http://127.0.0.1:8000/sap/bc/soap/rfc",
           {nameArgument(in->name)},
           sample}};
}

}  // namespace deltagate::cli
