// Executes one run of a submitted job: it renders the frames that have not ended into the job
// store, and keeps checkpoints of the unfinished images.
#pragma once

#include <cstdint>
#include <optional>

#include "common/base/stopwatch.h"
#include "coordinator/execution/job_executor.h"
#include "coordinator/store/image_checkpoints.h"
#include "coordinator/store/job_event_log.h"
#include "coordinator/store/job_store.h"

namespace tessera::execution {

class StoredJobExecutor {
 public:
  class Delegate : public JobExecutor::Delegate {
   public:
    // The executor may have deleted entries from the job's log. An error ends the run.
    virtual absl::Status OnFramesRequeued() = 0;
    // Called before each image. An error ends the run.
    virtual absl::Status CheckQuota() = 0;
    // Called for each warning, and for each image and FrameEnd once it is logged. `file_bytes` is
    // the growth of the job's directory.
    virtual void OnEventRecorded(const proto::JobEvent& event, uint64_t file_bytes) = 0;
    // The progress so far is in checkpoints of `file_bytes` in total.
    virtual void OnCheckpoint(uint64_t file_bytes) = 0;
  };

  // The arguments that are references must outlive the executor, except `record`.
  StoredJobExecutor(store::JobStore& store, const store::JobRecord& record, gml::Limits max_limits,
                    JobContext& context, Delegate& delegate);

  // Like JobExecutor::Poll. The outcome is an error only if the store fails or the quota is
  // reached.
  using Outcome = absl::StatusOr<proto::JobResult>;
  std::optional<Outcome> Poll();

 private:
  absl::Status StartExecutor();
  job::EventAction HandleEvent(const proto::JobEvent& event);
  void SaveCheckpoints();

  store::JobStore& store_;
  const uint32_t job_id_;
  const gml::Limits max_limits_;
  const double active_seconds_;
  JobContext& context_;
  Delegate& delegate_;

  store::JobEventLogWriter log_writer_;
  store::ImageCheckpoints checkpoints_;
  Stopwatch since_checkpoint_;
  absl::Status quota_status_;
  std::optional<JobExecutor> executor_;
};

}  // namespace tessera::execution
