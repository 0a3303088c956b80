// Options and validators that several subcommands share.
#pragma once

#include <CLI/CLI.hpp>
#include <cstdint>
#include <functional>
#include <string>

#include "common/base/status.h"
#include "proto/credentials.pb.h"

namespace tessera::cli {

// Runs the parsed command, and returns its exit status.
using CommandAction = std::function<int()>;

// Prints `status` if it is an error, and returns the exit status.
int ReportCommandStatus(const absl::Status& status);

// Adds a subcommand to `app`. `example` is a command line without the leading "tessera".
CLI::App& AddCommand(CLI::App& app, const char* name, const char* help, const std::string& example);

void AddJoinOption(CLI::App& command, std::string& path);

// Adds --join to `command`. If `command` is parsed, sets `action` to load the client's join file
// and pass it to `run`.
void SetClientAction(CLI::App& command, CommandAction& action, std::string& join_file_path,
                     const std::function<absl::Status(const proto::JoinFile&)>& run);

// Adds the required positional JOB.
void AddJobIdArgument(CLI::App& command, uint32_t& job_id);

CLI::Option* AddJobNameOption(CLI::App& command, std::string& name);

// Adds --advertise. `default_help` describes the default in --help.
CLI::Option* AddAdvertiseOption(CLI::App& command, std::string& host,
                                const std::string& default_help);

// Accepts a number from `min_value` to `max_value`. Unlike CLI::Range, rejects NaN.
CLI::Validator MakeRangeValidator(double min_value, double max_value);

// CLI11 validators for HOST:PORT and HOST. They return an error message, or an empty string.
std::string ValidateAddress(const std::string& address);
std::string ValidateHost(const std::string& host);

}  // namespace tessera::cli
