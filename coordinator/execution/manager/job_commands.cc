#include "coordinator/execution/manager/job_commands.h"

#include <absl/time/clock.h>

#include <string_view>

namespace tessera::execution {
namespace {

absl::StatusOr<job::JobState> GetStateAfterCommand(proto::JobCommand::Verb verb,
                                                   const store::JobRecord& record,
                                                   bool has_lost_frames) {
  using job::JobState;
  const bool is_finished = job::IsFinished(record.state);
  const auto make_error = [&](std::string_view explanation) {
    return FailedPreconditionError("job {} is {}; {}", record.id,
                                   job::GetJobStateName(record.state), explanation);
  };
  switch (verb) {
    case proto::JobCommand::PAUSE:
      if (is_finished) return make_error("there is nothing to pause");
      return JobState::kPaused;
    case proto::JobCommand::RESUME:
      if (is_finished) {
        return make_error("only a paused job resumes, and `tessera retry` restarts others");
      }
      return JobState::kRunning;
    case proto::JobCommand::CANCEL:
      if (is_finished && record.state != JobState::kCancelled) {
        return make_error("there is nothing to cancel");
      }
      return JobState::kCancelled;
    case proto::JobCommand::RETRY:
      if (!is_finished) return make_error("only a job that has ended can be retried");
      if (record.state == JobState::kDone && !has_lost_frames &&
          record.totals.frames_ended == record.frame_count) {
        return make_error("all of its images are intact, so there is nothing to retry");
      }
      return JobState::kRunning;
    case proto::JobCommand::REMOVE:
      if (is_finished) return record.state;
      return make_error(fmt::format("run `tessera cancel {}` first", record.id));
    case proto::JobCommand::SET_PRIORITY:
      return record.state;
    default:
      return UnimplementedError("this coordinator does not support job command {}",
                                static_cast<int>(verb));
  }
}

}  // namespace

absl::StatusOr<store::JobRecord> GetRecordAfterCommand(const job::User& user,
                                                       const proto::JobCommand& command,
                                                       store::JobRecord record,
                                                       bool has_lost_frames) {
  ASSIGN_OR_RETURN(const job::JobState state,
                   GetStateAfterCommand(command.verb(), record, has_lost_frames));
  if (state != record.state) {
    record.state = state;
    record.reason.clear();
    record.end_time.reset();
    if (job::IsFinished(state)) record.end_time = absl::Now();
  }
  if (command.verb() == proto::JobCommand::RETRY) {
    record.active_seconds = 0;
    if (has_lost_frames || record.totals.frames_failed > 0) record.progress = 0;
  }
  if (command.verb() == proto::JobCommand::SET_PRIORITY) {
    record.priority = command.priority();
    if (user.is_administrator()) record.global_priority = command.priority();
  }
  return record;
}

std::string DescribeCommand(const proto::JobCommand& command) {
  switch (command.verb()) {
    case proto::JobCommand::PAUSE:
      return "paused";
    case proto::JobCommand::RESUME:
      return "resumed";
    case proto::JobCommand::CANCEL:
      return "cancelled";
    case proto::JobCommand::RETRY:
      return "retried";
    case proto::JobCommand::REMOVE:
      return "removed";
    default:
      return fmt::format("set to priority {}", command.priority());
  }
}

}  // namespace tessera::execution
