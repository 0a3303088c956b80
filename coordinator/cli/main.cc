// The entry point of `tessera`.

#include <sys/resource.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/standard_streams.h"
#include "common/base/version.h"
#include "common/cli/man_page.h"
#include "common/cli/parse.h"
#include "common/cli/shell_completion.h"
#include "common/rpc/peer_timeout.h"
#include "common/system/executable_paths.h"
#include "common/system/exit_code.h"
#include "common/system/malloc_tuning.h"
#include "common/text/spelling_suggestion.h"
#include "coordinator/cli/commands/commands.h"
#include "coordinator/cli/man_page_texts.h"
#include "coordinator/cli/options/common_options.h"

namespace tessera::cli {
namespace {

constexpr const char* kExamples = R"(Examples:
  tessera render scene.gml                      render on this machine
  tessera render scene.gml --hosts lab.txt      render on the listed hosts, over ssh
  tessera serve                                 start a coordinator, and write its join files
  tessera launch ssh lab.txt                    start workers on those hosts, until `tessera stop`
  tessera-worker --join worker.json             start a worker on this machine
  tessera render scene.gml --join join.json     render on the cluster
  tessera submit film.gml --frames 1-2000       submit a job, and print its ID
  tessera wait 1 --video film.mp4               download that job's frames

`tessera COMMAND --help` lists a command's options.)";

// A coordinator has a socket per worker, and a client has a file per image in progress.
void RaiseOpenFileLimit() {
  rlimit limit = {};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// Fails with a suggestion if `word`, the first argument, is neither a command nor an option.
absl::Status ValidateCommandName(const CLI::App& app, std::string_view word) {
  std::vector<std::string_view> command_names;
  for (const CLI::App* command : app.get_subcommands({}))
    command_names.push_back(command->get_name());
  if (word.empty() || word.starts_with('-') || std::ranges::count(command_names, word) > 0) {
    return absl::OkStatus();
  }
  std::string hint = text::SuggestSpelling(word, command_names);
  if (word.ends_with(".gml")) hint = fmt::format("; did you mean `tessera render {}`?", word);
  return InvalidArgumentError("`{}` is not a command{}", word,
                              hint.empty() ? "; `tessera --help` lists them" : hint);
}

int RunCommandLine(int argc, char** argv) {
  sys::SetProcessName("tessera");
  sys::SetMmapThreshold();
  CLI::App app("Render GML scenes on one machine or on a cluster", "tessera");
  app.footer(kExamples);
  app.set_version_flag("--version", "tessera " + GetVersion());
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(28);
  CommandAction action;
  AddRenderCommand(app, action);
  // Defining the other commands takes 0.2 ms, which is measurable when rendering a small image.
  if (argc < 2 || std::string_view(argv[1]) != "render") {
    for (auto* add_command :
         {AddCheckCommand, AddServeCommand, AddViewCommand, AddSubmitCommand, AddDownloadCommands,
          AddJobsCommand, AddWorkersCommand, AddDashboardCommand, AddDrainCommands,
          AddJobControlCommands, AddUserCommands, AddLaunchCommands}) {
      add_command(app, action);
    }
    if (cli_support::PrintCompletions(app, argc, argv) ||
        cli_support::WriteManPages(app, GetManPageTexts, argc, argv)) {
      return sys::kExitSuccess;
    }
  }
  if (const absl::Status status = ValidateCommandName(app, argc > 1 ? argv[1] : ""); !status.ok()) {
    ReportCommandStatus(status);
    return sys::kExitUsage;
  }
  if (const auto exit_status = cli_support::ParseCommandLine(app, argc, argv)) return *exit_status;

  if (const auto timeout = rpc::ReadPeerTimeoutSetting(); !timeout.ok()) {
    return ReportCommandStatus(timeout.status());
  }
  RaiseOpenFileLimit();
  if (action) return action();
  PrintDiagnostic(app.help());
  return sys::kExitUsage;
}

}  // namespace
}  // namespace tessera::cli

int main(int argc, char** argv) {
  return tessera::sys::RunMain("tessera", tessera::cli::RunCommandLine, argc, argv);
}
