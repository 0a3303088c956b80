// The in-memory state of one job. The job manager's mutex guards it.
#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>

#include "common/base/status.h"
#include "coordinator/execution/frame_states.h"
#include "coordinator/execution/job_spec.h"
#include "coordinator/preview/live_preview.h"
#include "coordinator/schedule/job_policy.h"
#include "coordinator/store/records.h"
#include "proto/job.pb.h"

namespace tessera::execution {

struct JobEntry {
  store::JobRecord record;
  // False for an attached job.
  bool is_stored = false;
  // Increases when the job's state or log changes.
  uint64_t revision = 0;
  // Null for a stored job until it is queried.
  std::shared_ptr<FrameStates> frame_states;
  // The indices of frames with lost images, to be requeued once the job is not active.
  std::set<uint32_t> lost_frames;
  // See JobRunner::ResourceUsage. It is 0 until the job has run in this process.
  uint64_t min_memory_bytes = 0;
  // The part of the owner's disk usage that is due to this job.
  uint64_t accounted_disk_bytes = 0;
  // The work that is not yet in the job store.
  store::UsageByWorkerName unsaved_usage;

  // Set while the job is active, which means that it has a run.
  std::shared_ptr<JobContext> context;
  // The latest report of that run.
  proto::Progress progress;
  std::shared_ptr<preview::LivePreview> live_preview;

  bool is_active() const { return context != nullptr; }
  bool is_finished() const { return job::IsFinished(record.state); }
  bool is_paused() const { return record.state == job::JobState::kPaused; }
  schedule::JobPolicy GetPolicy() const;

  void RecordProgress(const proto::Progress& new_progress);
  // Records a FrameEnd or a warning, and ignores other events.
  void RecordEvent(const proto::JobEvent& event);
  // Sets the state after a run that ended by itself. An error in `result` is a failure of the job
  // store or a full quota, which pauses the job.
  void RecordRunResult(const absl::StatusOr<proto::JobResult>& result);

  // Returns the error that failed or paused the job, or else that of its first failed frame.
  const std::string& GetReason() const {
    return record.reason.empty() ? record.totals.first_error : record.reason;
  }
  // Returns the progress as clients see it.
  proto::Progress GetProgress(int worker_count) const;
  // Omits what only the owner may see, unless `is_accessible` is set.
  proto::JobList::Job ToListItem(const std::string& owner_name, bool is_accessible) const;
};

// Returns the seconds since 1970, in whole milliseconds.
inline double ToUnixTime(absl::Time time) {
  return static_cast<double>(absl::ToUnixMillis(time)) / 1000;
}

// File names and messages are raw bytes, but a proto string must be UTF-8.
std::string ToValidUtf8(std::string bytes);

}  // namespace tessera::execution
