// The `tessera user` commands.

#include <sys/stat.h>
#include <unistd.h>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "common/base/standard_streams.h"
#include "common/text/byte_size.h"
#include "coordinator/cli/commands/commands.h"
#include "coordinator/cli/options/common_options.h"
#include "coordinator/cli/options/unit_options.h"
#include "coordinator/cli/table.h"
#include "coordinator/client/coordinator_client.h"

namespace tessera::cli {
namespace {

using proto::UserCommand;

struct UserOptions {
  std::string join_file_path;
  std::string name;
  std::optional<double> quota_bytes;
  bool as_json = false;
};

// The shell creates the file of `> ann.json` readable by everyone, under the usual umask.
void MakeStandardOutputPrivate() {
  struct stat status = {};
  if (fstat(STDOUT_FILENO, &status) == 0 && S_ISREG(status.st_mode)) {
    fchmod(STDOUT_FILENO, status.st_mode & S_IRWXU);
  }
}

absl::Status SendUserCommand(proto::JoinFile join_file, UserCommand::Verb verb,
                             const UserOptions& options) {
  UserCommand command;
  command.set_name(options.name);
  command.set_verb(verb);
  if (options.quota_bytes) command.set_quota_bytes(static_cast<uint64_t>(*options.quota_bytes));
  ASSIGN_OR_RETURN(const proto::UserSecret response, client::ControlUser(join_file, command));
  if (response.secret().empty()) return absl::OkStatus();
  join_file.set_secret(response.secret());
  if (!response.address().empty()) join_file.set_address(response.address());
  MakeStandardOutputPrivate();
  PrintJson(join_file);
  return absl::OkStatus();
}

absl::Status PrintUsers(const proto::JoinFile& join_file, bool as_json) {
  ASSIGN_OR_RETURN(const proto::UserList list, client::ListUsers(join_file));
  if (as_json) {
    PrintJson(list);
    return absl::OkStatus();
  }
  Table table = {{"NAME", "JOBS", "DISK", "QUOTA", "CPU SECONDS"}};
  for (const proto::UserList::User& user : list.users()) {
    table.push_back({user.name(), std::to_string(user.jobs()),
                     text::FormatByteSize(user.disk_bytes()),
                     user.has_quota_bytes() ? text::FormatByteSize(user.quota_bytes()) : "-",
                     fmt::format("{:.0f}", user.cpu_seconds())});
  }
  PrintTable(std::move(table));
  return absl::OkStatus();
}

}  // namespace

void AddUserCommands(CLI::App& app, CommandAction& action) {
  static UserOptions options;
  CLI::App& user =
      AddCommand(app, "user", "Manage the users of a cluster", "user add ann >ann.json");
  user.require_subcommand(1);
  const auto add_command = [&](const char* name, UserCommand::Verb verb, const char* help,
                               const char* example_arguments) -> CLI::App& {
    CLI::App& command =
        AddCommand(user, name, help, fmt::format("user {} {}", name, example_arguments));
    command.add_option("NAME", options.name, "The user's name")->type_name("")->required();
    SetClientAction(command, action, options.join_file_path,
                    [verb](const proto::JoinFile& join_file) {
                      return SendUserCommand(join_file, verb, options);
                    });
    return command;
  };
  SetSizeUnits(add_command("add", UserCommand::ADD, "Add a user, and print the user's join file",
                           "ann >ann.json")
                   .add_option("--quota", options.quota_bytes,
                               "Disk quota (default: that of `serve --quota`)"));

  CLI::App& list = AddCommand(user, "list", "List the users, with their disk use", "user list");
  list.add_flag("--json", options.as_json, "Print JSON");
  SetClientAction(list, action, options.join_file_path, [](const proto::JoinFile& join_file) {
    return PrintUsers(join_file, options.as_json);
  });

  SetSizeUnits(
      add_command("quota", UserCommand::SET_QUOTA, "Change a user's disk quota", "ann 200GB")
          .add_option("SIZE", options.quota_bytes, "The new quota, as in 200GB"))
      ->type_name("")
      ->required();
  add_command("renew", UserCommand::RENEW, "Revoke a user's join file, and print a new one",
              "ann >ann.json");
  add_command("remove", UserCommand::REMOVE,
              "Revoke a user's join file, and cancel the user's jobs", "ann");
}

}  // namespace tessera::cli
