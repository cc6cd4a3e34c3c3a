#pragma once

#include "gateway/http/route.hpp"
#include "gateway/soap/exchange.hpp"

namespace deltagate::soap {

/// The subscribers' service at /soap/queue, and its WSDL.
http::Routes queueRoutes(const Context& context);

}  // namespace deltagate::soap
