#include <fmt/format.h>

#include <boost/json/value.hpp>
#include <iostream>

#include "datasource/json_forms.hpp"
#include "datasource/text.hpp"
#include "gateway/access/password.hpp"
#include "gateway/access/subjects.hpp"
#include "gateway/access/users.hpp"
#include "gateway/cli/command.hpp"
#include "gateway/cli/output.hpp"

namespace deltagate::cli {
namespace {

std::string readPassword() {
  std::string password;
  std::getline(std::cin, password);
  password.erase(password.find_last_not_of('\r') + 1);
  if (password.empty()) {
    throw Error(ErrorName::InvalidRequest,
                "The first line of standard input, the password, is empty.");
  }
  return password;
}

Command addCommand() {
  struct Arguments {
    std::string name;
    std::vector<std::string> roles;
    std::vector<std::string> datasources;
    std::vector<std::string> extractions;
    bool password = false;
    bool certificateOnly = false;
  };
  const auto in = std::make_shared<Arguments>();
  const auto run = [in](Session& session) {
    if (in->password == in->certificateOnly) {
      throw Error(ErrorName::InvalidRequest, "Give either --password-stdin or --certificate-only.");
    }
    User user{{.name = in->name}, in->password ? hashPassword(readPassword()) : ""};
    Queues& queues = session.queues(IfMissing::Create);
    for (const std::string& role : in->roles) {
      user.rights.roles.push_back(http::readRole(role));
    }
    for (const std::string& name : in->datasources) {
      user.rights.subjects.push_back(dataSourceSubject(queues, name));
    }
    for (const std::string& name : in->extractions) {
      user.rights.subjects.push_back({http::Subject::Kind::Extraction, name});
    }
    saveUser(queues.store, user);
    tell(fmt::format("{} saved", in->name));
    return 0;
  };
  return {"add",
          "Add a user, or replace one's password and rights",
          "deltagate user add erp --role sender --datasource SALES --password-stdin < password.txt",
          {{"NAME", "The user; for a client certificate, its common name", &in->name, true},
           {"--role", "What the user may do; may be repeated", &in->roles, true, http::roleNames()},
           {"--datasource", "Limit the user to this DataSource; may be repeated", &in->datasources},
           {"--extraction", "Limit the user to this extraction; may be repeated", &in->extractions},
           {"--password-stdin", "Read the password from standard input", &in->password},
           {"--certificate-only", "Give the user no password", &in->certificateOnly}},
          run};
}

Command listCommand() {
  const auto asJson = std::make_shared<bool>();
  const auto run = [asJson](Session& session) {
    std::vector<User> users;
    session.store().read([&](Snapshot& snapshot) { users = loadUsers(snapshot); });
    boost::json::array all;
    std::vector<std::vector<std::string>> rows{{"USER", "ROLES", "DATASOURCES", "EXTRACTIONS"}};
    for (const User& user : users) {
      const boost::json::value& json = all.emplace_back(toJson(user.rights));
      const auto joined = [&](std::string_view key) {
        return user.rights.subjects.empty() && key != "roles"
                   ? "all"
                   : excerpt(fmt::to_string(fmt::join(textsFromJson(json.at(key)), ", ")),
                             kibibyte);
      };
      rows.push_back(
          {user.rights.name, joined("roles"), joined("datasources"), joined("extractions")});
    }
    *asJson ? printJson({{"users", all}}) : printTable(rows);
    return 0;
  };
  return {
      "list", "List the users and their rights", "deltagate user list", {jsonOption(*asJson)}, run};
}

Command removeCommand() {
  const auto name = std::make_shared<std::string>();
  const auto run = [name](Session& session) {
    removeUser(session.store(), *name);
    tell(fmt::format("{} removed", *name));
    return 0;
  };
  return {"remove",
          "Remove a user",
          "deltagate user remove erp",
          {{"NAME", "The user", name.get(), true}},
          run};
}

}  // namespace

Commands userCommands() {
  return {{.name = "user",
           .summary = "Manage who may sign in",
           .example = "deltagate user list",
           .subcommands = {addCommand(), listCommand(), removeCommand()}}};
}

}  // namespace deltagate::cli
