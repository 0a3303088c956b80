#include "coordinator/execution/job_runner.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "common/base/deadline_timer.h"
#include "coordinator/execution/pool/event_loop_pool.h"

namespace tessera::execution {
namespace {

// After this many messages, a job lets the others use its thread.
constexpr int kMaxMessagesPerPoll = 64;
// A scene's memory, including its compressed copy, relative to its serialized size.
constexpr uint64_t kSceneMemoryFactor = 2;
// A job with a longer estimate, about a year, is stalled.
constexpr double kMaxRemainingSeconds = 3e7;

}  // namespace

JobRunner::JobRunner(JobSpec spec, job::FrameList frames, JobContext& context, job::EventSink sink)
    : spec_(std::move(spec)),
      frames_(std::move(frames)),
      context_(context),
      sink_(std::move(sink)),
      program_bytes_(spec_.program.GetMemoryBytes()),
      usage_{.active_seconds = spec_.active_seconds},
      collector_(spec_, frames_, context.dispatcher, context.dispatcher_job_id,
                 std::bind_front(&JobRunner::EmitEvent, this),
                 [this](ImageCollector::BatchOutput output) {
                   messages_.Push(std::move(output));
                   context_.wake();
                 }),
      evaluator_(spec_.program, spec_.options, frames_, context.evaluation,
                 [this](FrameEvaluator::Result result) {
                   messages_.Push(std::move(result));
                   context_.wake();
                 }) {
  UpdateMemoryUsage();
}

bool JobRunner::Poll() {
  // The results that arrived before the stop are handled first, so that checkpoints have them.
  const bool should_stop = context_.is_stop_requested;
  for (int message_count = 0; status_.ok(); ++message_count) {
    if (!should_stop) RequestImageIfNeeded();
    if (!should_stop && message_count == kMaxMessagesPerPoll) {
      context_.wake();
      break;
    }
    auto message = messages_.Pop(absl::ZeroDuration());
    if (!message) break;
    std::visit([this](auto& alternative) { HandleMessage(alternative); }, *message);
    UpdateMemoryUsage();
  }
  if (!collector_.is_complete()) {
    if (should_stop) status_.Update(MakeJobCancelledError());
    if (since_timers_.elapsed_seconds() >= kProgressIntervalSeconds) RunTimers();
    if (status_.ok()) return true;
  }
  context_.evaluation.CancelTasks();
  collector_.DiscardImages();
  return false;
}

proto::JobResult JobRunner::GetResult() const {
  proto::JobResult result;
  job::SetStatus(result, status_);
  proto::JobStatistics& statistics = *result.mutable_statistics();
  statistics = collector_.statistics();
  statistics.set_evaluate_seconds(evaluate_seconds_);
  statistics.set_total_seconds(stopwatch_.elapsed_seconds());
  return result;
}

// If images are quick, the rate of the last minute covers many of them. Otherwise it covers only a
// few rows, and the scheduler's survey predicts the others.
proto::Progress JobRunner::GetProgress() const {
  proto::Progress progress = collector_.GetProgress();
  const std::optional<double> thread_seconds =
      context_.dispatcher.EstimateRemainingThreadSeconds(context_.dispatcher_job_id);
  const double work = thread_seconds.value_or(1 - progress.fraction());
  const double rate = (thread_seconds ? thread_seconds_rate_ : fraction_rate_).GetRatePerSecond();
  if (work < rate * kMaxRemainingSeconds) progress.set_seconds_left(work / rate);
  return progress;
}

JobRunner::ResourceUsage JobRunner::TakeResourceUsage() {
  return {usage_.active_seconds, usage_.min_memory_bytes, std::exchange(usage_.workers, {})};
}

void JobRunner::RequestImageIfNeeded() {
  if (is_evaluating_ || !collector_.CanAddImage()) return;
  const bool has_memory = collector_.open_scene_bytes() > 0
                              ? context_.memory.CanAllocate(last_scene_bytes_)
                              : context_.memory.CanExceedBudget();
  if (!has_memory || !context_.dispatcher.NeedsMoreImages(context_.dispatcher_job_id)) return;
  is_evaluating_ = true;
  evaluator_.RequestNextCall(collector_.current_frame_index());
}

void JobRunner::HandleMessage(FrameEvaluator::Result& result) {
  is_evaluating_ = !result.is_last;
  evaluate_seconds_ += result.elapsed_seconds;
  heap_bytes_ = result.heap_bytes;
  program_bytes_ = spec_.program.GetMemoryBytes();
  // An earlier image of the frame may have failed during the evaluation.
  if (result.frame_index != collector_.current_frame_index()) return;
  collector_.EmitMessages(result.messages);
  if (result.request.ok() && result.request->has_value()) {
    last_scene_bytes_ = kSceneMemoryFactor * (*result.request)->scene->serialized_size();
    collector_.AddImage(std::make_shared<const job::RenderRequest>(**std::move(result.request)));
  } else {
    collector_.EndEvaluation(result.request.status());
  }
}

void JobRunner::HandleMessage(ImageCollector::BatchOutput& output) {
  if (output.result.ok()) {
    const proto::RenderCounters& counters = output.result->counters();
    const double seconds =
        schedule::ClampSeconds(counters.trace_seconds() + counters.encode_seconds());
    unsampled_thread_seconds_ += seconds;
    usage_.workers[output.worker_name] +=
        {seconds + schedule::ClampSeconds(counters.prepare_seconds()), output.rect.area()};
  }
  status_.Update(collector_.AddBatchOutput(std::move(output)));
}

void JobRunner::UpdateMemoryUsage() {
  const uint64_t base_bytes = program_bytes_ + heap_bytes_;
  context_.memory.SetUsage(base_bytes + kSceneMemoryFactor * collector_.open_scene_bytes());
  usage_.min_memory_bytes = std::max(usage_.min_memory_bytes, base_bytes + last_scene_bytes_);
}

void JobRunner::RunTimers() {
  const double seconds = std::exchange(since_timers_, {}).elapsed_seconds();
  dispatch::Dispatcher& dispatcher = context_.dispatcher;
  dispatcher.CheckStragglers();
  // Only evaluation and rendering count toward the limit, not the time in which the job is paused,
  // has no worker or waits behind other jobs.
  if (context_.evaluation.EnforceTimeSlices() ||
      dispatcher.HasInFlightBatches(context_.dispatcher_job_id)) {
    usage_.active_seconds += seconds;
    const double limit_seconds = spec_.options.time_limit_seconds();
    if (limit_seconds > 0 && usage_.active_seconds >= limit_seconds) {
      status_.Update(MakeTimeLimitError(limit_seconds));
    }
  }

  if (const proto::Progress progress = collector_.GetProgress();
      progress.has_pixels() && progress.worker_count() > 0) {
    const double fraction = collector_.rendered_fraction();
    fraction_rate_.AddSample(fraction - std::exchange(sampled_fraction_, fraction), seconds);
    thread_seconds_rate_.AddSample(std::exchange(unsampled_thread_seconds_, 0), seconds);
  }
  proto::JobEvent event;
  *event.mutable_progress() = GetProgress();
  EmitEvent(event);
  collector_.UpdateObserver();
}

job::EventAction JobRunner::EmitEvent(const proto::JobEvent& event) {
  if (!status_.ok()) return job::EventAction::kStop;
  const job::EventAction action = sink_(event);
  if (action == job::EventAction::kStop) status_ = MakeJobCancelledError();
  return action;
}

void RunJob(const JobSpec& spec, dispatch::Dispatcher& dispatcher, schedule::JobId job_id,
            const job::EventSink& sink) {
  absl::StatusOr<job::FrameList> frames = job::FrameList::Parse(spec.options.frames());
  if (!frames.ok()) {
    sink(job::MakeResultEvent(frames.status()));
    return;
  }
  WakeEvent wake_event;
  EvaluationPool evaluation_pool(/*slot_count=*/1);
  MemoryBudget memory_budget;
  JobContext context(dispatcher, job_id, evaluation_pool, memory_budget,
                     [&] { wake_event.Wake(); });
  JobRunner runner(spec, *std::move(frames), context, sink);
  while (runner.Poll()) wake_event.Wait();
  proto::JobEvent event;
  *event.mutable_result() = runner.GetResult();
  sink(event);
}

}  // namespace tessera::execution
