#include "coordinator/execution/manager/job_log_follower.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "common/base/stopwatch.h"
#include "coordinator/execution/job_spec.h"
#include "coordinator/job/frame_list.h"

namespace tessera::execution {
namespace {

// The limit for one image and one client. It ends the call if the disk corrupts every new copy.
constexpr int kMaxRenderAttempts = 3;

// Progress events become rarer as a client waits longer, since each wakes several threads.
double GetProgressIntervalSeconds(double waited_seconds) {
  return std::clamp(waited_seconds / 20, kProgressIntervalSeconds, 1.0);
}

absl::Status MakeDisconnectedError() { return CancelledError("the client has disconnected"); }

proto::JobEvent MakeLostImageWarning(uint32_t job_id) {
  proto::JobEvent event;
  event.set_warning(fmt::format(
      "tessera: warning: job {} has missing or corrupt images on the coordinator", job_id));
  return event;
}

}  // namespace

absl::Status JobLogFollower::FollowLog(bool is_snapshot) {
  ASSIGN_OR_RETURN(const int64_t initial_end_position, store_.ReadLastLogPosition());
  int64_t position = 0;
  const Stopwatch since_start;
  for (Stopwatch since_progress;;) {
    // The snapshot precedes the read, so if the job has finished, the log is complete.
    const JobSnapshot snapshot = delegate_.GetSnapshot();
    const bool is_finished = job::IsFinished(snapshot.record.state);
    ASSIGN_OR_RETURN(const std::vector<store::JobStore::LogEntry> entries,
                     store_.ReadLog(job_id_, position));
    for (const store::JobStore::LogEntry& entry : entries) {
      position = entry.position;
      RETURN_IF_ERROR(ReplayEntry(entry, is_finished));
    }
    const bool is_at_end = is_snapshot ? entries.empty() || position >= initial_end_position
                                       : entries.empty() && is_finished && !snapshot.is_executing;
    if (is_at_end) {
      RETURN_IF_ERROR(delegate_.CheckJobExists());
      return GetFinalStatus(is_snapshot ? delegate_.GetSnapshot().record : snapshot.record,
                            is_snapshot);
    }
    const double interval_seconds = GetProgressIntervalSeconds(since_start.elapsed_seconds());
    if (since_progress.elapsed_seconds() >= interval_seconds) {
      since_progress = {};
      proto::JobEvent event;
      *event.mutable_progress() = snapshot.progress;
      if (sink_(event) == job::EventAction::kStop) return MakeDisconnectedError();
    }
    if (entries.empty()) {
      delegate_.WaitForChange(snapshot.revision, absl::Seconds(interval_seconds));
    }
  }
}

absl::Status JobLogFollower::ReplayEntry(const store::JobStore::LogEntry& entry,
                                         bool is_job_finished) {
  if (entry.frame_index && skipped_frames_.Contains(*entry.frame_index)) return absl::OkStatus();
  const store::LogReplayer::Result result = replayer_.ReplayEntry(entry, is_job_finished);
  if (result == store::LogReplayer::Result::kReplayed) return absl::OkStatus();
  if (result == store::LogReplayer::Result::kDisconnected) return MakeDisconnectedError();
  if (loss_counts_.empty()) sink_(MakeLostImageWarning(job_id_));
  const int loss_count = ++loss_counts_[{*entry.frame_index, entry.call_index}];
  return loss_count > kMaxRenderAttempts ? absl::OkStatus()
                                         : delegate_.ReportLostFrame(*entry.frame_index);
}

absl::Status JobLogFollower::GetFinalStatus(const store::JobRecord& record, bool is_snapshot) {
  const std::set<uint32_t> lost_frames = replayer_.GetLostFrames();
  std::vector<std::string> errors;
  if (!is_snapshot && record.totals.frames_ended < record.frame_count) {
    if (record.state == job::JobState::kCancelled) {
      errors.emplace_back("was cancelled");
    } else if (record.state == job::JobState::kFailed) {
      errors.push_back("failed: " + record.reason);
    } else {
      errors.push_back(fmt::format("has no log entry for {} of its frames",
                                   record.frame_count - record.totals.frames_ended));
    }
  }
  if (!lost_frames.empty()) {
    ASSIGN_OR_RETURN(const proto::JobOptions options, store_.ReadOptions(record.id));
    ASSIGN_OR_RETURN(const job::FrameList frames, job::FrameList::Parse(options.frames()));
    errors.push_back(fmt::format(
        "has a missing or corrupt image in frame {}{}", frames[*lost_frames.begin()],
        lost_frames.size() > 1 ? fmt::format(" and {} more", lost_frames.size() - 1) : ""));
  }
  if (errors.empty()) return absl::OkStatus();
  const std::string message = fmt::format("job {} {}", record.id, fmt::join(errors, ", and "));
  if (lost_frames.empty() && record.state != job::JobState::kDone) {
    return AbortedError("{}", message);
  }
  if (!job::IsFinished(record.state)) {
    return DataLossError("{}; the coordinator renders it again", message);
  }
  ASSIGN_OR_RETURN(const bool is_outdated, store_.HasOutdatedFrames(record.id));
  return DataLossError("{}; `tessera retry {}` renders {}", message, record.id,
                       is_outdated
                           ? "all of its frames again, since they have another renderer revision"
                           : "the incomplete frames again");
}

}  // namespace tessera::execution
