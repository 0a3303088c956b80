// `tessera jobs`, which lists the jobs or shows the history of one.

#include <absl/strings/str_join.h>
#include <absl/time/time.h>

#include <cstdint>
#include <string>
#include <utility>

#include "common/base/standard_streams.h"
#include "common/text/byte_size.h"
#include "coordinator/cli/commands/commands.h"
#include "coordinator/cli/options/common_options.h"
#include "coordinator/cli/table.h"
#include "coordinator/client/coordinator_client.h"
#include "coordinator/client/progress_bar.h"

namespace tessera::cli {
namespace {

std::string FormatTime(double unix_seconds) {
  return absl::FormatTime("%Y-%m-%d %H:%M:%S",
                          absl::FromUnixSeconds(static_cast<int64_t>(unix_seconds)),
                          absl::LocalTimeZone());
}

std::string FormatPercentage(double fraction) {
  return fmt::format("{}%", static_cast<int>(100 * fraction));
}

// Returns the first line of the job's error, or else its remaining time.
std::string FormatNote(const proto::JobList::Job& job) {
  if (!job.reason().empty() || !job.has_seconds_left()) {
    return job.reason().substr(0, job.reason().find('\n'));
  }
  return client::FormatDuration(job.seconds_left()) + " left";
}

absl::Status PrintJobs(const proto::JoinFile& join_file, bool as_json) {
  ASSIGN_OR_RETURN(const proto::JobList list, client::ListJobs(join_file));
  if (as_json) {
    PrintJson(list);
    return absl::OkStatus();
  }
  if (list.jobs().empty()) {
    PrintDiagnostic("tessera: there are no jobs; `tessera submit SCENE` creates one");
    return absl::OkStatus();
  }
  Table table = {
      {"JOB", "NAME", "STATE", "PRIORITY", "FRAMES", "FAILED", "DONE", "DISK", "OWNER", "NOTE"}};
  for (const proto::JobList::Job& job : list.jobs()) {
    table.push_back({std::to_string(job.id()), job.name(), job.state(),
                     std::to_string(job.priority()),
                     fmt::format("{}/{}", job.frames_done(), job.frames()),
                     std::to_string(job.frames_failed()), FormatPercentage(job.progress()),
                     job.stored() ? text::FormatByteSize(job.disk_bytes()) : "-", job.owner(),
                     FormatNote(job)});
  }
  PrintTable(std::move(table));
  return absl::OkStatus();
}

Table MakeSummaryTable(const proto::JobHistory& history) {
  const proto::JobList::Job& job = history.job();
  Table table = {
      {"Job", std::to_string(job.id())},
      {"Name", job.name()},
      {"Owner", job.owner()},
      {"Scene", job.scene()},
      {"Options", absl::StrJoin(history.options(), " ")},
      {"State", job.state()},
      {"Note", FormatNote(job)},
      {"Priority", fmt::format("{} (global {})", job.priority(), job.global_priority())},
      {"Frames", fmt::format("{} done and {} failed, of {} ({})", job.frames_done(),
                             job.frames_failed(), job.frames(), FormatPercentage(job.progress()))},
      {"Submitted", FormatTime(job.submit_time())},
      {"Started", job.has_start_time() ? FormatTime(job.start_time()) : ""},
      {"Ended", job.has_end_time() ? FormatTime(job.end_time()) : ""},
      {"CPU seconds", fmt::format("{:.2f}", history.cpu_seconds())},
      {"Disk", job.stored() ? text::FormatByteSize(job.disk_bytes()) : ""}};
  std::erase_if(table, [](const auto& row) { return row.back().empty(); });
  return table;
}

// Prints `table` after an empty line, unless it has only its headings.
void PrintSection(Table table) {
  if (table.size() == 1) return;
  PrintResultLine("");
  PrintTable(std::move(table));
}

absl::Status PrintJobHistory(const proto::JoinFile& join_file, uint32_t job_id, bool as_json) {
  ASSIGN_OR_RETURN(const proto::JobHistory history, client::GetJobHistory(join_file, job_id));
  if (as_json) {
    PrintJson(history);
    return absl::OkStatus();
  }
  PrintTable(MakeSummaryTable(history));

  Table workers = {{"WORKER", "CPU SECONDS", "SHARE", "MEGAPIXELS"}};
  for (const proto::JobHistory::WorkerShare& worker : history.workers()) {
    const double share =
        history.cpu_seconds() > 0 ? worker.cpu_seconds() / history.cpu_seconds() : 0;
    workers.push_back({worker.name(), fmt::format("{:.2f}", worker.cpu_seconds()),
                       fmt::format("{:.0f}%", 100 * share),
                       fmt::format("{:.1f}", worker.pixels() / 1e6)});
  }
  PrintSection(std::move(workers));
  Table actions = {{"TIME", "USER", "ACTION"}};
  for (const proto::JobHistory::Action& action : history.actions()) {
    actions.push_back({FormatTime(action.time()), action.user().empty() ? "-" : action.user(),
                       action.description()});
  }
  PrintSection(std::move(actions));

  for (const std::string& warning : history.warnings()) PrintMultilineResult("\n" + warning);
  for (const proto::JobHistory::Failure& failure : history.failures()) {
    PrintMultilineResult(
        fmt::format("\nFailed: --frames {}\n{}", failure.frames(), failure.message()));
  }
  return absl::OkStatus();
}

}  // namespace

void AddJobsCommand(CLI::App& app, CommandAction& action) {
  static std::string join_file_path;
  static uint32_t job_id = 0;
  static bool as_json = false;
  CLI::App& command =
      AddCommand(app, "jobs", "List the jobs, or show the history of one", "jobs --join join.json");
  AddJobIdArgument(command, job_id);
  const CLI::Option* const job = command.get_option("JOB")->required(false);
  command.add_flag("--json", as_json, "Print JSON");
  SetClientAction(command, action, join_file_path, [job](const proto::JoinFile& join_file) {
    return job->empty() ? PrintJobs(join_file, as_json)
                        : PrintJobHistory(join_file, job_id, as_json);
  });
}

}  // namespace tessera::cli
