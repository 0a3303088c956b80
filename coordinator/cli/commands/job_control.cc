// The commands that change the state or the priority of submitted jobs.

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "common/base/standard_streams.h"
#include "coordinator/cli/commands/commands.h"
#include "coordinator/cli/options/common_options.h"
#include "coordinator/cli/options/unit_options.h"
#include "coordinator/client/coordinator_client.h"
#include "coordinator/job/job_state.h"

namespace tessera::cli {
namespace {

using proto::JobCommand;

// Both ends are included.
struct JobRange {
  uint32_t first_id;
  uint32_t last_id;
};

struct JobControlOptions {
  std::string join_file_path;
  std::set<uint32_t> job_ids;
  std::vector<JobRange> job_ranges;
  int priority = 0;

  // For `remove`.
  bool selects_finished = false;
  std::optional<double> min_age_seconds;
  bool selects_all_users = false;

  bool has_filter() const { return selects_finished || min_age_seconds; }
};

void AddJobs(const std::string& argument, JobControlOptions& options) {
  for (const absl::string_view item : absl::StrSplit(argument, ',', absl::SkipWhitespace())) {
    const std::vector<absl::string_view> ends = absl::StrSplit(item, '-');
    JobRange range = {};
    if (ends.size() > 2 || !absl::SimpleAtoi(ends.front(), &range.first_id) ||
        !absl::SimpleAtoi(ends.back(), &range.last_id) || range.first_id > range.last_id) {
      throw CLI::ValidationError(
          "JOB", "expected job IDs such as 7, 1-100 or 1,5,9, but found " + std::string(item));
    }
    if (ends.size() == 1) {
      options.job_ids.insert(range.first_id);
    } else {
      options.job_ranges.push_back(range);
    }
  }
}

bool AppliesToJob(JobCommand::Verb verb, const proto::JobList::Job& job) {
  const job::JobState state = job::GetJobState(job);
  if (!job.accessible()) return false;
  if (verb == JobCommand::RESUME) return state == job::JobState::kPaused;
  if (verb != JobCommand::RETRY && verb != JobCommand::REMOVE) return !job::IsFinished(state);
  return job.stored() && job::IsFinished(state) &&
         (verb == JobCommand::REMOVE || state != job::JobState::kDone);
}

// An ID selects its job in any case, so that the coordinator explains a rejection. A range or a
// filter selects only the jobs to which `verb` applies.
absl::StatusOr<std::vector<uint32_t>> SelectJobs(const proto::JoinFile& join_file,
                                                 JobCommand::Verb verb,
                                                 const JobControlOptions& options) {
  std::set<uint32_t> job_ids;
  if (!options.has_filter()) job_ids = options.job_ids;
  if (options.has_filter() || !options.job_ranges.empty()) {
    ASSIGN_OR_RETURN(const proto::JobList list, client::ListJobs(join_file));
    for (const proto::JobList::Job& job : list.jobs()) {
      const bool is_named =
          options.job_ids.empty() && options.job_ranges.empty()
              ? options.selects_all_users || job.owner() == list.user()
              : options.job_ids.contains(job.id()) ||
                    std::ranges::any_of(options.job_ranges, [&](const JobRange& range) {
                      return job.id() >= range.first_id && job.id() <= range.last_id;
                    });
      const double age_seconds =
          list.time() - (job.has_end_time() ? job.end_time() : job.submit_time());
      if (is_named && AppliesToJob(verb, job) &&
          (!options.min_age_seconds || age_seconds >= *options.min_age_seconds)) {
        job_ids.insert(job.id());
      }
    }
  }
  // Stopping the newest jobs first keeps queued jobs from starting in between.
  if (verb == JobCommand::PAUSE || verb == JobCommand::CANCEL) {
    return std::vector(job_ids.rbegin(), job_ids.rend());
  }
  return std::vector(job_ids.begin(), job_ids.end());
}

absl::Status SendJobCommand(const proto::JoinFile& join_file, JobCommand::Verb verb,
                            const JobControlOptions& options) {
  ASSIGN_OR_RETURN(const std::vector<uint32_t> job_ids, SelectJobs(join_file, verb, options));
  if (job_ids.empty()) {
    PrintDiagnostic("tessera: the command applies to none of the selected jobs");
    return absl::OkStatus();
  }
  JobCommand command;
  command.set_verb(verb);
  command.set_priority(options.priority);
  ASSIGN_OR_RETURN(const std::vector<absl::Status> errors,
                   client::ControlJobs(join_file, std::move(command), job_ids));
  if (errors.empty()) return absl::OkStatus();
  std::for_each(errors.begin(), errors.end() - 1, ReportCommandStatus);
  return errors.back();
}

void AddRemoveOptions(CLI::App& command, JobControlOptions& options) {
  command.add_flag("--finished", options.selects_finished, "Select your jobs that have ended");
  SetDurationUnits(command.add_option("--older-than", options.min_age_seconds,
                                      "Select your jobs that ended this long ago, as in 7d"));
  command.add_flag("--all-users", options.selects_all_users,
                   "For the administrator: select every user's jobs");
}

}  // namespace

void AddJobControlCommands(CLI::App& app, CommandAction& action) {
  static JobControlOptions options;
  const auto add_command = [&](const char* name, JobCommand::Verb verb, const char* help,
                               const std::string& example_arguments) -> CLI::App& {
    CLI::App& command = AddCommand(app, name, help, name + example_arguments);
    CLI::Option* const jobs =
        command.add_option("JOB", "Job IDs and ranges, as in 7, 1-100 or 1,5,9")
            ->each([](const std::string& argument) { AddJobs(argument, options); })
            ->type_name("")
            ->required(verb != JobCommand::REMOVE);
    if (verb != JobCommand::SET_PRIORITY) jobs->expected(1, -1)->allow_extra_args();
    SetClientAction(command, action, options.join_file_path,
                    [verb](const proto::JoinFile& join_file) {
                      return SendJobCommand(join_file, verb, options);
                    });
    command.callback([jobs, verb] {
      // An empty argument, as from an unset variable, must not turn into a filter of all jobs.
      if (!options.job_ids.empty() || !options.job_ranges.empty()) return;
      if (jobs->empty() && options.has_filter()) return;
      throw CLI::RequiredError(verb == JobCommand::REMOVE && jobs->empty()
                                   ? "JOB, --finished or --older-than"
                                   : "A job ID");
    });
    return command;
  };
  add_command("pause", JobCommand::PAUSE, "Stop jobs until they are resumed", " 1 4-6");
  add_command("resume", JobCommand::RESUME, "Resume paused jobs", " 1 4-6");
  add_command("cancel", JobCommand::CANCEL, "Stop jobs, and keep their finished frames", " 1 4-6");
  add_command("retry", JobCommand::RETRY, "Render the failed and missing frames of jobs", " 1 4-6");
  AddRemoveOptions(add_command("remove", JobCommand::REMOVE,
                               "Delete jobs that have ended, and their images", " --older-than 7d"),
                   options);
  add_command("priority", JobCommand::SET_PRIORITY, "Change the priority of jobs", " 1 10")
      .add_option("N", options.priority, "The new priority; higher runs first")
      ->type_name("")
      ->required();
}

}  // namespace tessera::cli
