#include "coordinator/execution/job_executor.h"

#include <stop_token>

#include "coordinator/execution/frame_states.h"
#include "coordinator/job/evaluator.h"

namespace tessera::execution {

absl::StatusOr<gml::Limits> ResolveLimits(const proto::JobOptions& options,
                                          const gml::Limits& max_limits) {
  const gml::Limits limits(options.limit_factor());
  if (limits.factor() <= max_limits.factor()) return limits;
  return ResourceExhaustedError(
      "the job requests --limit-factor {}, but this coordinator allows only {}; "
      "`tessera serve --max-limit-factor` raises that",
      limits.factor(), max_limits.factor());
}

std::optional<proto::JobResult> JobExecutor::Poll() {
  if (!result_ && !runner_) {
    if (const absl::Status status = PollCompilation(); !status.ok()) {
      result_ = job::MakeResultEvent(status).result();
    }
  }
  if (!result_ && runner_ && !runner_->Poll()) {
    result_ = runner_->GetResult();
    delegate_.OnProgress(runner_->GetProgress(), runner_->TakeResourceUsage());
  }
  // Waiting here for a task to stop would block the other jobs of this thread.
  return result_ && context_.evaluation.CancelTasks() ? result_ : std::nullopt;
}

absl::Status JobExecutor::PollCompilation() {
  if (context_.is_stop_requested) return MakeJobCancelledError();
  if (!is_compiling_ && context_.memory.CanExceedBudget()) {
    is_compiling_ = true;
    context_.evaluation.SubmitTask([this](const std::stop_token&) {
      program_ = Compile();
      is_compiled_ = true;
      context_.wake();
      return true;
    });
  }
  if (!is_compiled_) {
    if (since_progress_.elapsed_seconds() < kProgressIntervalSeconds) return absl::OkStatus();
    since_progress_ = {};
    context_.evaluation.EnforceTimeSlices();
    return EmitProgress({}) == job::EventAction::kStop ? MakeJobCancelledError() : absl::OkStatus();
  }

  RETURN_IF_ERROR(program_.status());
  const proto::JobOptions& options = inputs_.job.options();
  ASSIGN_OR_RETURN(job::FrameList frames, job::FrameList::Parse(options.frames()));
  live_preview_ = std::make_shared<preview::LivePreview>(inputs_.file_lookup);
  delegate_.OnRunStarted(live_preview_);
  runner_.emplace(JobSpec{**program_, options, inputs_.skipped_frames, live_preview_.get(),
                          inputs_.checkpoints, inputs_.active_seconds, FrameStates::kMaxWarnings},
                  std::move(frames), context_, [this](const proto::JobEvent& event) {
                    return event.has_progress() ? EmitProgress(event.progress())
                                                : inputs_.sink(event);
                  });
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<gml::Program>> JobExecutor::Compile() {
  const proto::JobOptions& options = inputs_.job.options();
  gml::CompileOptions compile_options = job::GetCompileOptions(options);
  ASSIGN_OR_RETURN(compile_options.limits, ResolveLimits(options, inputs_.max_limits));
  const proto::SourceBundle& bundle = inputs_.job.bundle();
  return gml::LoadProgram(bundle.main_file(), {bundle.defines().begin(), bundle.defines().end()},
                          file_system_, options.settings().gamma(), compile_options);
}

job::EventAction JobExecutor::EmitProgress(const proto::Progress& progress) {
  proto::JobEvent event;
  *event.mutable_progress() =
      delegate_.OnProgress(progress, runner_ ? runner_->TakeResourceUsage()
                                             : JobRunner::ResourceUsage{inputs_.active_seconds});
  return inputs_.sink(event);
}

}  // namespace tessera::execution
