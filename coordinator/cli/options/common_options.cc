#include "coordinator/cli/options/common_options.h"

#include <absl/strings/numbers.h>

#include "common/rpc/address.h"
#include "common/rpc/join_file.h"
#include "common/system/exit_code.h"

namespace tessera::cli {

int ReportCommandStatus(const absl::Status& status) {
  const int exit_status = sys::ReportStatus("tessera", status);
  return absl::IsUnavailable(status) ? sys::kExitUnreachable : exit_status;
}

CLI::App& AddCommand(CLI::App& app, const char* name, const char* help,
                     const std::string& example) {
  return *app.add_subcommand(name, help)->footer("Example:\n  tessera " + example);
}

void AddJoinOption(CLI::App& command, std::string& path) {
  command
      .add_option("--join", path, "Join file (default: $TESSERA_JOIN, else in the state directory)")
      ->type_name("FILE");
}

void SetClientAction(CLI::App& command, CommandAction& action, std::string& join_file_path,
                     const std::function<absl::Status(const proto::JoinFile&)>& run) {
  AddJoinOption(command, join_file_path);
  command.preparse_callback([&action, &join_file_path, run](size_t) {
    action = [&join_file_path, run] {
      const auto join_file = rpc::LoadJoinFile(join_file_path, rpc::Role::kClient);
      return ReportCommandStatus(join_file.ok() ? run(*join_file) : join_file.status());
    };
  });
}

void AddJobIdArgument(CLI::App& command, uint32_t& job_id) {
  command.add_option("JOB", job_id, "The job ID that `submit` printed")
      ->check(MakeRangeValidator(0, UINT32_MAX))  // CLI11 wraps a negative value modulo 2^64.
      ->type_name("")
      ->required();
}

CLI::Option* AddJobNameOption(CLI::App& command, std::string& name) {
  return command.add_option("--name", name, "Name in `tessera jobs` (default: the scene's)")
      ->type_name("NAME");
}

CLI::Option* AddAdvertiseOption(CLI::App& command, std::string& host,
                                const std::string& default_help) {
  return command
      .add_option("--advertise", host,
                  "Host that workers connect to (default: " + default_help + ")")
      ->check(ValidateHost)
      ->type_name("HOST");
}

CLI::Validator MakeRangeValidator(double min_value, double max_value) {
  const auto validate = [=](const std::string& text) -> std::string {
    double value = 0;
    if (absl::SimpleAtod(text, &value) && value >= min_value && value <= max_value) return "";
    return fmt::format("expected a number from {} to the limit of {}, but found {}", min_value,
                       max_value, text);
  };
  return {validate, ""};
}

std::string ValidateAddress(const std::string& address) {
  if (rpc::ParseAddress(address) && !rpc::GetHost(address).empty()) return "";
  return "expected HOST:PORT, as in 127.0.0.1:7420, but found " + address;
}

std::string ValidateHost(const std::string& host) {
  return rpc::HasPort(host) ? "expected a host without a port; the port is that of --listen" : "";
}

}  // namespace tessera::cli
