// The subcommands of `tessera`. Each function adds its subcommands to `app`, and arranges for
// `action` to be set if one of them is parsed.
#pragma once

#include <CLI/CLI.hpp>

#include "coordinator/cli/options/common_options.h"

namespace tessera::cli {

void AddRenderCommand(CLI::App& app, CommandAction& action);
void AddCheckCommand(CLI::App& app, CommandAction& action);
void AddServeCommand(CLI::App& app, CommandAction& action);
void AddViewCommand(CLI::App& app, CommandAction& action);
void AddDashboardCommand(CLI::App& app, CommandAction& action);
void AddSubmitCommand(CLI::App& app, CommandAction& action);
// Adds `wait` and `fetch`.
void AddDownloadCommands(CLI::App& app, CommandAction& action);
void AddJobsCommand(CLI::App& app, CommandAction& action);
void AddWorkersCommand(CLI::App& app, CommandAction& action);
// Adds `drain` and `undrain`.
void AddDrainCommands(CLI::App& app, CommandAction& action);
// Adds `pause`, `resume`, `cancel`, `retry`, `remove` and `priority`.
void AddJobControlCommands(CLI::App& app, CommandAction& action);
// Adds `user` and its subcommands.
void AddUserCommands(CLI::App& app, CommandAction& action);
// Adds `launch` and `stop`.
void AddLaunchCommands(CLI::App& app, CommandAction& action);

}  // namespace tessera::cli
