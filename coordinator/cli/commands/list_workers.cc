#include <string>
#include <utility>

#include "common/base/standard_streams.h"
#include "coordinator/cli/commands/commands.h"
#include "coordinator/cli/options/common_options.h"
#include "coordinator/cli/table.h"
#include "coordinator/client/coordinator_client.h"
#include "coordinator/client/progress_bar.h"

namespace tessera::cli {
namespace {

std::string FormatState(const proto::WorkerList::Worker& worker) {
  return !worker.connected() && worker.drained() ? "offline,drained" : worker.state();
}

std::string FormatConnection(const proto::WorkerList::Worker& worker) {
  if (worker.connected()) return client::FormatDuration(worker.seconds_connected());
  // A drained worker that has not connected since the coordinator started has only a name.
  if (worker.threads() == 0) return "-";
  return "until " + client::FormatDuration(worker.seconds_since_heartbeat()) + " ago";
}

absl::Status PrintWorkers(const proto::JoinFile& join_file, bool as_json) {
  ASSIGN_OR_RETURN(const proto::WorkerList list, client::ListWorkers(join_file));
  if (as_json) {
    PrintJson(list);
    return absl::OkStatus();
  }
  if (list.workers().empty()) {
    PrintDiagnostic(
        "tessera: no worker is connected; `tessera-worker --join worker.json` starts one");
    return absl::OkStatus();
  }
  Table table = {{"NAME", "ADDRESS", "THREADS", "TARGET", "STATE", "MEGAPIXELS", "CONNECTED"}};
  for (const proto::WorkerList::Worker& worker : list.workers()) {
    table.push_back({worker.name(), worker.address(), std::to_string(worker.threads()),
                     worker.simd_isa(), FormatState(worker),
                     fmt::format("{:.1f}", worker.pixels_traced() / 1e6),
                     FormatConnection(worker)});
  }
  PrintTable(std::move(table));
  return absl::OkStatus();
}

}  // namespace

void AddWorkersCommand(CLI::App& app, CommandAction& action) {
  static std::string join_file_path;
  static bool as_json = false;
  CLI::App& command = AddCommand(app, "workers", "List the workers", "workers --join join.json");
  command.add_flag("--json", as_json, "Print JSON");
  SetClientAction(command, action, join_file_path, [](const proto::JoinFile& join_file) {
    return PrintWorkers(join_file, as_json);
  });
}

}  // namespace tessera::cli
