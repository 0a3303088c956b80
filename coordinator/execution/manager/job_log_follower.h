// Sends a stored job's event log to one waiting client, until the job has finished.
#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <map>
#include <optional>
#include <utility>

#include "common/base/status.h"
#include "coordinator/job/events.h"
#include "coordinator/job/interval_set.h"
#include "coordinator/store/job_store.h"
#include "coordinator/store/log_replayer.h"

namespace tessera::execution {

class JobLogFollower {
 public:
  struct JobSnapshot {
    store::JobRecord record;
    // Whether the job has a run, and may append to its log.
    bool is_executing;
    // Increases when the job's state or log changes.
    uint64_t revision;
    proto::Progress progress;
  };

  // Gives access to the job's in-memory state.
  class Delegate {
   public:
    virtual ~Delegate() = default;

    virtual JobSnapshot GetSnapshot() = 0;
    // Blocks until the job's revision differs from `revision`, or for `timeout`.
    virtual void WaitForChange(uint64_t revision, absl::Duration timeout) = 0;
    // Returns an error if the job has been removed.
    virtual absl::Status CheckJobExists() = 0;
    // Requests that the frame be rendered again. Returns an error if the job has been removed.
    virtual absl::Status ReportLostFrame(uint32_t frame_index) = 0;
  };

  // All references must outlive the follower. The events of `skipped_frames` are not sent.
  JobLogFollower(store::JobStore& store, uint32_t job_id, const job::IntervalSet& skipped_frames,
                 const job::EventSink& sink, Delegate& delegate)
      : store_(store),
        job_id_(job_id),
        skipped_frames_(skipped_frames),
        sink_(sink),
        delegate_(delegate),
        replayer_(store, job_id, sink) {}

  // Sends every event except the JobResult, and returns the status for that. If `is_snapshot` is
  // set, only the entries so far are sent, and frames that have not ended are no error.
  absl::Status FollowLog(bool is_snapshot);

 private:
  absl::Status ReplayEntry(const store::JobStore::LogEntry& entry, bool is_job_finished);
  // Returns the job's status after its entire log has been sent.
  absl::Status GetFinalStatus(const store::JobRecord& record, bool is_snapshot);

  store::JobStore& store_;
  const uint32_t job_id_;
  const job::IntervalSet& skipped_frames_;
  const job::EventSink& sink_;
  Delegate& delegate_;
  store::LogReplayer replayer_;
  // The number of times that each entry was lost, by frame index and call index.
  std::map<std::pair<uint32_t, std::optional<uint32_t>>, int> loss_counts_;
};

}  // namespace tessera::execution
