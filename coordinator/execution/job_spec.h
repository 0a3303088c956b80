// The inputs and the resources of one run of a job.
#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <utility>

#include "common/gml/frontend/program.h"
#include "coordinator/dispatch/dispatcher.h"
#include "coordinator/execution/pool/evaluation_pool.h"
#include "coordinator/execution/pool/memory_budget.h"
#include "coordinator/job/interval_set.h"
#include "coordinator/job/job_observer.h"
#include "coordinator/store/image_checkpoints.h"
#include "proto/job.pb.h"

namespace tessera::execution {

// The time between the Progress events of a job.
inline constexpr double kProgressIntervalSeconds = 0.1;

struct JobSpec {
  const gml::Program& program;
  const proto::JobOptions& options;
  // The indices of the frames that are not rendered.
  job::IntervalSet skipped_frames;
  // These two may be null.
  job::JobObserver* observer = nullptr;
  store::ImageCheckpoints* checkpoints = nullptr;
  // The time of earlier runs that counts toward the job's time limit.
  double active_seconds = 0;
  // Further distinct warnings are dropped.
  size_t max_warning_count = 20;
};

// A run's handles to what it shares with other jobs.
struct JobContext {
  JobContext(dispatch::Dispatcher& shared_dispatcher, schedule::JobId id,
             EvaluationPool& evaluation_pool, MemoryBudget& memory_budget,
             std::function<void()> wake_function)
      : dispatcher(shared_dispatcher),
        dispatcher_job_id(id),
        wake(std::move(wake_function)),
        evaluation(evaluation_pool),
        memory(memory_budget) {}

  // Makes the run end soon, with kCancelled. May be called on any thread.
  void RequestStop() {
    is_stop_requested = true;
    wake();
  }

  dispatch::Dispatcher& dispatcher;
  const schedule::JobId dispatcher_job_id;
  // Schedules an iteration of the run's event loop. It may be called on any thread, and must not
  // block.
  const std::function<void()> wake;
  EvaluationPool::Client evaluation;
  MemoryBudget::Account memory;
  std::atomic<bool> is_stop_requested = false;
};

}  // namespace tessera::execution
