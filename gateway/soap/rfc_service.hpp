#pragma once

#include "gateway/http/route.hpp"
#include "gateway/soap/exchange.hpp"

namespace deltagate::soap {

/// The senders' service, at the paths of SAP's SOAP service, and the WSDL of each DataSource.
http::Routes rfcRoutes(const Context& context);

}  // namespace deltagate::soap
