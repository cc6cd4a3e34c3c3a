#include "gateway/extract/cdc/change_log.hpp"

#include <fmt/core.h>

namespace deltagate::extract::cdc {

void ChangeLog::install() {
  changeSchema([&] {
    drop();
    database_.execute(fmt::format("CREATE TABLE {} (mark text PRIMARY KEY)", object("_mark")));
    database_.execute(fmt::format("INSERT INTO {} VALUES ('{}')", object("_mark"), randomToken()));
    createTables();
    adaptTriggers();
  });
}

void ChangeLog::adapt() {
  changeSchema([&] { adaptTriggers(); });
}

void ChangeLog::uninstall() {
  changeSchema([&] { drop(); });
}

void ChangeLog::drop() {
  dropTriggers();
  for (const char* suffix : {"_log", "_mark"}) {
    database_.execute("DROP TABLE IF EXISTS " + object(suffix));
  }
}

void ChangeLog::clear(const LogPosition& position) {
  database_.begin(tables::Database::Isolation::Write);
  if (!ask(fmt::format("UPDATE {} SET mark = $1 WHERE mark = $2 RETURNING 1", object("_mark")),
           {{position.markAfter}, {position.markBefore}})
           .empty()) {
    deleteSeen(position.seen);
  }
  database_.commit();
}

void ChangeLog::changeSchema(const std::function<void()>& change) {
  database_.begin(tables::Database::Isolation::Write);
  change();
  database_.commit();
}

std::string ChangeLog::object(std::string_view suffix) const {
  return database_.qualify({watch_.table.name.schema, name_ + std::string(suffix)});
}

std::string ChangeLog::ask(const std::string& sql, const tables::Parameters& parameters) {
  const std::vector<tables::Row> rows = database_.query(sql, parameters);
  return rows.empty() ? "" : rows.front().front().value_or("");
}

}  // namespace deltagate::extract::cdc
