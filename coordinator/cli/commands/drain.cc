// The commands that take a worker out of service, and return it.

#include <string>
#include <vector>

#include "common/base/escape.h"
#include "coordinator/cli/commands/commands.h"
#include "coordinator/cli/options/common_options.h"
#include "coordinator/client/coordinator_client.h"

namespace tessera::cli {
namespace {

absl::Status SetWorkersDrained(const proto::JoinFile& join_file,
                               const std::vector<std::string>& names, bool is_drained) {
  for (const std::string& name : names) {
    proto::DrainRequest request;
    request.set_name(EscapeControlCharacters(name));
    request.set_drained(is_drained);
    RETURN_IF_ERROR(client::DrainWorker(join_file, request));
  }
  return absl::OkStatus();
}

}  // namespace

void AddDrainCommands(CLI::App& app, CommandAction& action) {
  static std::string join_file_path;
  static std::vector<std::string> names;
  const auto add_command = [&](const char* name, bool is_drained, const char* help) {
    CLI::App& command = AddCommand(app, name, help, name + std::string(" oak"));
    command.add_option("WORKER", names, "The names that `tessera workers` lists")
        ->type_name("")
        ->required();
    SetClientAction(command, action, join_file_path,
                    [is_drained](const proto::JoinFile& join_file) {
                      return SetWorkersDrained(join_file, names, is_drained);
                    });
  };
  add_command("drain", true, "Move a worker's batches to others, and assign it no more");
  add_command("undrain", false, "Assign batches to a drained worker again");
}

}  // namespace tessera::cli
