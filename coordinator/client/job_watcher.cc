#include "coordinator/client/job_watcher.h"

#include <absl/time/clock.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "coordinator/client/asset_upload.h"
#include "coordinator/client/coordinator_client.h"

namespace tessera::client {
namespace {

void SetFrameRanges(const job::IntervalSet& frame_indices,
                    google::protobuf::RepeatedPtrField<proto::Subscription::FrameRange>& ranges) {
  ranges.Clear();
  for (const auto& [begin_index, end_index] : frame_indices.intervals()) {
    proto::Subscription::FrameRange& range = *ranges.Add();
    range.set_begin_index(begin_index);
    range.set_end_index(end_index);
  }
}

}  // namespace

absl::StatusOr<std::unique_ptr<JobWatcher>> JobWatcher::Create(
    const OutputOptions& output_options, const proto::JobOptions& job_options,
    output::OutputPathResolver::PatternOrigin origin) {
  ASSIGN_OR_RETURN(job::FrameList frames, job::FrameList::Parse(job_options.frames()));
  std::unique_ptr<JobWatcher> watcher(
      new JobWatcher(output_options, job_options, std::move(frames), origin));
  RETURN_IF_ERROR(watcher->output_writer_.CheckOptions());
  return watcher;
}

JobWatcher::JobWatcher(const OutputOptions& output_options, const proto::JobOptions& job_options,
                       job::FrameList frames, output::OutputPathResolver::PatternOrigin origin)
    : job_options_(job_options),
      frames_(std::move(frames)),
      reporter_(output_options),
      output_writer_(output_options, job_options, frames_, origin, reporter_) {}

job::EventAction JobWatcher::HandleEvent(const proto::JobEvent& event) {
  if (event.has_progress()) reporter_.ReportProgress(event.progress());
  if (event.has_warning()) reporter_.PrintMessage(event.warning());
  if (event.has_result()) job_result_ = event.result();
  const job::EventAction action = output_writer_.HandleEvent(event);
  // An OK status means that the frame index is valid and that all of the frame's files are written.
  if (event.has_frame_end() && output_writer_.status().ok()) RecordFrameEnd(event.frame_end());
  return action;
}

absl::Status JobWatcher::WatchWithReconnect(const proto::JoinFile& join_file,
                                            proto::Subscription subscription, bool was_connected) {
  reporter_.EnableWorkerHint();
  while (true) {
    subscription.set_acknowledges_images(output_writer_.CanReuseExistingFiles());
    SetFrameRanges(ended_frame_indices_, *subscription.mutable_skipped_frames());
    bool received_event = false;
    const auto upload = AssetUpload::Start(join_file, subscription.attached_job().bundle());
    absl::Status status = upload.status();
    if (status.ok()) {
      status = WatchJob(join_file, subscription, [&](const proto::JobEvent& event) {
        received_event = was_connected = true;
        return HandleEvent(event);
      });
    }
    if (!absl::IsUnavailable(status) || !was_connected) return status;
    RETURN_IF_ERROR(output_writer_.status());
    if (received_event) {
      reporter_.PrintMessage(fmt::format("tessera: {}; will keep trying", GetMessage(status)));
    }
    output_writer_.HandleDisconnection();
    absl::SleepFor(absl::Milliseconds(received_event ? 50 : 500));
  }
}

absl::Status JobWatcher::FinishJob() {
  for (const std::string& line : failure_log_.FormatRepeatedErrors()) reporter_.PrintMessage(line);
  // The conflicting paths are printed even if another error is returned.
  const absl::Status conflict_status = output_writer_.ReportConflicts();
  RETURN_IF_ERROR(output_writer_.status());
  RETURN_IF_ERROR(job::GetStatus(job_result_));
  // A successful result from the coordinator does not prove that this client has every frame.
  if (ended_frame_indices_.size() < frames_.size()) {
    return InternalError("the job ended with only {} of its {} frames", ended_frame_indices_.size(),
                         frames_.size());
  }
  RETURN_IF_ERROR(CheckFrames());
  RETURN_IF_ERROR(conflict_status);
  reporter_.PrintSummary(job_result_);
  return output_writer_.WriteVideo();
}

absl::Status JobWatcher::FetchSnapshot(const proto::JoinFile& join_file, uint32_t job_id,
                                       const job::IntervalSet& excluded_frames) {
  proto::Subscription subscription;
  subscription.set_submitted_job_id(job_id);
  subscription.set_is_snapshot(true);
  subscription.set_acknowledges_images(output_writer_.CanReuseExistingFiles());
  SetFrameRanges(excluded_frames, *subscription.mutable_excluded_frames());
  RETURN_IF_ERROR(WatchJob(join_file, subscription, [&](const proto::JobEvent& event) {
    return event.has_progress() ? job::EventAction::kContinue : HandleEvent(event);
  }));
  for (const std::string& line : failure_log_.FormatRepeatedErrors()) reporter_.PrintMessage(line);
  absl::Status conflict_status = output_writer_.ReportConflicts();
  RETURN_IF_ERROR(output_writer_.status());
  RETURN_IF_ERROR(job::GetStatus(job_result_));
  reporter_.PrintSnapshotSummary(frames_.size() - excluded_frames.size() -
                                 ended_frame_indices_.size());
  RETURN_IF_ERROR(CheckFrames());
  return conflict_status;
}

void JobWatcher::RecordFrameEnd(const proto::FrameEnd& frame) {
  const absl::Status status = job::GetStatus(frame);
  if (!ended_frame_indices_.Insert(frame.frame_index()) || status.ok()) return;
  if (job_options_.frames().empty()) {
    single_frame_status_ = status;
  } else if (const int64_t frame_number = frames_[frame.frame_index()];
             failure_log_.AddFailure(frame_number, status)) {
    reporter_.ReportFrameFailure(frame_number, status);
  }
}

absl::Status JobWatcher::CheckFrames() const {
  RETURN_IF_ERROR(single_frame_status_);
  if (failure_log_.failure_count() == 0) return absl::OkStatus();
  return AbortedError("{} of {} frames failed: {}", failure_log_.failure_count(), frames_.size(),
                      failure_log_.FormatFailedFrames());
}

}  // namespace tessera::client
