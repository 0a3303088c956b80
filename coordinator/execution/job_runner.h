// Runs one job, from its compiled program to the bytes of its image files. Local mode, attached
// jobs and stored jobs all use JobRunner, and differ only in the event sink and in who polls it.
#pragma once

#include <cstdint>
#include <variant>

#include "common/base/blocking_queue.h"
#include "common/base/ewma_rate.h"
#include "common/base/stopwatch.h"
#include "coordinator/dispatch/dispatcher.h"
#include "coordinator/execution/frame_evaluator.h"
#include "coordinator/execution/image_collector.h"
#include "coordinator/execution/job_spec.h"
#include "coordinator/job/events.h"
#include "coordinator/job/frame_list.h"
#include "coordinator/store/records.h"

namespace tessera::execution {

inline absl::Status MakeJobCancelledError() { return CancelledError("the job was cancelled"); }

// The event loop of one job. Evaluation results and batch outputs arrive from other threads through
// one queue, and are handled by Poll. Not thread-safe.
class JobRunner {
 public:
  struct ResourceUsage {
    // The time that counts toward the job's time limit, including that of earlier runs.
    double active_seconds = 0;
    // The most memory that the job has needed without working ahead.
    uint64_t min_memory_bytes = 0;
    // The work since the previous call of TakeResourceUsage.
    store::UsageByWorkerName workers;
  };

  // `context` must outlive the runner. `sink` receives every event except the JobResult.
  JobRunner(JobSpec spec, job::FrameList frames, JobContext& context, job::EventSink sink);

  // Handles the messages so far, without waiting. Call it after each JobContext::wake, and at least
  // every kPollInterval. Returns false once the job has ended or stopped, and has no images left in
  // the dispatcher; it must not be called again then.
  bool Poll();
  proto::JobResult GetResult() const;
  proto::Progress GetProgress() const;
  ResourceUsage TakeResourceUsage();

 private:
  void RequestImageIfNeeded();
  void HandleMessage(FrameEvaluator::Result& result);
  void HandleMessage(ImageCollector::BatchOutput& output);
  void UpdateMemoryUsage();
  void RunTimers();
  // Drops `event` if the job has failed or the sink has stopped it.
  job::EventAction EmitEvent(const proto::JobEvent& event);

  const JobSpec spec_;
  const job::FrameList frames_;
  JobContext& context_;
  const job::EventSink sink_;
  const Stopwatch stopwatch_;
  Stopwatch since_timers_;

  absl::Status status_;
  bool is_evaluating_ = false;
  double evaluate_seconds_ = 0;
  uint64_t program_bytes_;
  uint64_t heap_bytes_ = 0;
  uint64_t last_scene_bytes_ = 0;
  ResourceUsage usage_;

  // The rates of ImageCollector::rendered_fraction() and of the workers' thread time.
  EwmaRate fraction_rate_{60};
  EwmaRate thread_seconds_rate_{60};
  double sampled_fraction_ = 0;
  double unsampled_thread_seconds_ = 0;

  BlockingQueue<std::variant<FrameEvaluator::Result, ImageCollector::BatchOutput>> messages_;
  ImageCollector collector_;
  FrameEvaluator evaluator_;
};

// Runs a job on the caller's thread, with an evaluation thread of its own. `job_id` is from
// Dispatcher::AddJob. Returns when the job has ended and has no images left in `dispatcher`. The
// last event is a JobResult.
void RunJob(const JobSpec& spec, dispatch::Dispatcher& dispatcher, schedule::JobId job_id,
            const job::EventSink& sink);

}  // namespace tessera::execution
