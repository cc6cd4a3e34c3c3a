#include "gateway/access/subjects.hpp"

#include "datasource/text.hpp"

namespace deltagate {

http::Subject dataSourceSubject(Queues& queues, std::string_view name) {
  try {
    return {http::Subject::Kind::DataSource, queues.catalog.find(name)->source().name};
  } catch (const Error& error) {
    if (error.name() != ErrorName::UnknownDataSource) {
      throw;
    }
    return {http::Subject::Kind::DataSource, upperCase(name)};
  }
}

QueuePtr findAllowed(Queues& queues, const http::Caller& caller, std::span<const http::Role> roles,
                     std::string_view name) {
  http::Gate::require(
      caller, roles,
      caller.subjects.empty() ? std::nullopt : std::optional(dataSourceSubject(queues, name)));
  return queues.catalog.find(name);
}

}  // namespace deltagate
