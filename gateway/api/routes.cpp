#include "gateway/api/routes.hpp"

namespace deltagate::api {

http::Routes routes(Queues& /*queues*/) { return {}; }

}  // namespace deltagate::api
