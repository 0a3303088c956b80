#include "coordinator/execution/stored_job_executor.h"

#include <spdlog/spdlog.h>

#include <functional>
#include <utility>

namespace tessera::execution {
namespace {

// The most work that a crash of the coordinator loses, apart from the batches in flight.
constexpr double kCheckpointIntervalSeconds = 5;

}  // namespace

StoredJobExecutor::StoredJobExecutor(store::JobStore& store, const store::JobRecord& record,
                                     gml::Limits max_limits, JobContext& context,
                                     Delegate& delegate)
    : store_(store),
      job_id_(record.id),
      max_limits_(max_limits),
      active_seconds_(record.active_seconds),
      context_(context),
      delegate_(delegate),
      log_writer_(store, record.id, record.owner_id,
                  std::bind_front(&Delegate::OnEventRecorded, &delegate)),
      checkpoints_(store.GetJobDirectory(record.id)) {}

std::optional<StoredJobExecutor::Outcome> StoredJobExecutor::Poll() {
  if (!executor_) {
    if (context_.is_stop_requested) return job::MakeResultEvent(MakeJobCancelledError()).result();
    if (absl::Status status = StartExecutor(); !status.ok()) return status;
  }
  std::optional<proto::JobResult> result = executor_->Poll();
  if (!result) {
    if (since_checkpoint_.elapsed_seconds() >= kCheckpointIntervalSeconds) SaveCheckpoints();
    return std::nullopt;
  }
  if (result->status_code() == 0) checkpoints_.RemoveFiles();
  SaveCheckpoints();
  if (!log_writer_.status().ok()) return log_writer_.status();
  if (!quota_status_.ok()) return quota_status_;
  return *std::move(result);
}

absl::Status StoredJobExecutor::StartExecutor() {
  JobExecutor::Inputs inputs = {.max_limits = max_limits_,
                                .asset_directory = store_.assets().directory(),
                                .checkpoints = &checkpoints_,
                                .active_seconds = active_seconds_,
                                .file_lookup =
                                    [this](uint64_t image_id) {
                                      return log_writer_.file_sink().GetPendingFilePath(image_id);
                                    },
                                .sink = std::bind_front(&StoredJobExecutor::HandleEvent, this)};
  ASSIGN_OR_RETURN(*inputs.job.mutable_options(), store_.ReadOptions(job_id_));
  ASSIGN_OR_RETURN(*inputs.job.mutable_bundle(), store_.ReadBundle(job_id_));
  RETURN_IF_ERROR(store_.RequeueOutdatedFrames(job_id_));
  RETURN_IF_ERROR(delegate_.OnFramesRequeued());
  ASSIGN_OR_RETURN(inputs.skipped_frames, store_.ReadEndedFrames(job_id_));
  RETURN_IF_ERROR(store_.PrepareJobDirectory(job_id_));
  spdlog::info("job {} started, with {} frames already ended", job_id_,
               inputs.skipped_frames.size());
  executor_.emplace(std::move(inputs), context_, delegate_);
  return absl::OkStatus();
}

job::EventAction StoredJobExecutor::HandleEvent(const proto::JobEvent& event) {
  if (event.has_image_begin()) quota_status_ = delegate_.CheckQuota();
  if (!quota_status_.ok()) return job::EventAction::kStop;
  if (event.has_warning()) delegate_.OnEventRecorded(event, 0);
  return log_writer_.HandleEvent(event);
}

void StoredJobExecutor::SaveCheckpoints() {
  since_checkpoint_ = {};
  checkpoints_.Flush();
  delegate_.OnCheckpoint(checkpoints_.CountDiskBytes());
}

}  // namespace tessera::execution
