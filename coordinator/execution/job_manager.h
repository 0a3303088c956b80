// Owns a coordinator's jobs: it admits them, applies commands to them (job_commands.h) and answers
// queries about them. Thread-safe.
//
// A submitted job is in the job store. While schedule::JobQueue selects it, it is active, and has a
// run in the event loop pool; otherwise it holds no thread, program or scene. An attached job runs
// on the thread of its client's call, and exists only until that call returns.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/synchronization/mutex.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "common/gml/vm/limits.h"
#include "coordinator/dispatch/dispatcher.h"
#include "coordinator/execution/frame_states.h"
#include "coordinator/execution/job_entry.h"
#include "coordinator/execution/pool/event_loop_pool.h"
#include "coordinator/job/events.h"
#include "coordinator/job/user.h"
#include "coordinator/preview/live_preview.h"
#include "coordinator/schedule/job_queue.h"
#include "coordinator/store/job_store.h"
#include "coordinator/store/user_registry.h"

namespace tessera::execution {

struct CoordinatorLimits {
  // A job that requests more is rejected.
  gml::Limits max_limits = gml::Limits(gml::Limits::kMaxFactor);
  // For all jobs together. Half is for evaluations in progress, and half for programs and scenes.
  uint64_t memory_bytes = UINT64_MAX;
  // For each user who has no quota of their own.
  uint64_t default_quota_bytes = UINT64_MAX;
};

// The events that FollowJob sends.
struct FollowOptions {
  job::IntervalSet skipped_frames;
  // Whether to end after the stored events, even if the job has not finished.
  bool is_snapshot = false;
};

class JobManager {
 public:
  // Resumes the unfinished jobs in `store`. The references must outlive the manager.
  static absl::StatusOr<std::unique_ptr<JobManager>> Open(store::JobStore& store,
                                                          store::UserRegistry& users,
                                                          dispatch::Dispatcher& dispatcher,
                                                          const CoordinatorLimits& limits);
  // Stops the submitted jobs, which stay resumable in the store. No other call may be in progress.
  ~JobManager();

  // Commands, in job_manager.cc. `user` is the caller.

  // Stores `job`, and returns its ID.
  absl::StatusOr<uint32_t> SubmitJob(const job::User& user, const proto::Job& job);
  absl::Status ControlJob(const job::User& user, const proto::JobCommand& command);
  // Returns the new secret, if the command makes one. Removing a user cancels that user's jobs.
  absl::StatusOr<std::string> ControlUser(const job::User& user, const proto::UserCommand& command);
  // Fails if the user's disk usage plus `added_bytes` would exceed the user's quota.
  absl::Status CheckQuota(job::UserId user_id, uint64_t added_bytes) const;

  // Runs, in manager/job_runs.cc. These send `sink` the job's events, and then a JobResult.

  void RunAttachedJob(const job::User& user, const proto::Job& job,
                      const job::IntervalSet& skipped_frames, const job::EventSink& sink);
  void FollowJob(const job::User& user, uint32_t job_id, const FollowOptions& options,
                 const job::EventSink& sink);

  // Queries, in manager/job_queries.cc.

  bool IsUserValid(const job::User& user) const { return users_.IsUserValid(user); }
  // Fails unless the job exists, and `user` may read and control it.
  absl::Status AuthorizeJobAccess(const job::User& user, uint32_t job_id) const;
  proto::JobList ListJobs(const job::User& user = {}) const;
  absl::StatusOr<proto::UserList> ListUsers(const job::User& user) const;
  absl::StatusOr<proto::JobHistory> GetJobHistory(const job::User& user, uint32_t job_id);
  // Fails for an attached job.
  absl::StatusOr<proto::JobInfo> GetJobInfo(const job::User& user, uint32_t job_id);
  bool HasRunningJob() const;
  // The total over all jobs since the coordinator started.
  uint64_t ended_frame_count() const;

  // The remaining queries leave AuthorizeJobAccess to the caller.
  absl::StatusOr<FrameStates> GetFrameStates(uint32_t job_id);
  // Returns null unless the job is active.
  std::shared_ptr<preview::LivePreview> GetLivePreview(uint32_t job_id) const;
  // Fails for an attached job.
  absl::StatusOr<proto::JobOptions> GetOptions(uint32_t job_id);
  // See JobStore::ReadImages.
  absl::StatusOr<std::vector<proto::ImageBegin>> ListImages(uint32_t job_id,
                                                            store::JobStore::ImageKey start,
                                                            int max_count, bool reverse);
  // Returns the path of a stored image, or kNotFound if the job's log does not list it.
  absl::StatusOr<std::filesystem::path> FindImagePath(uint32_t job_id,
                                                      store::JobStore::ImageKey key);

 private:
  class ExecutorDelegate;
  class FollowerDelegate;
  struct StoredRun;

  JobManager(store::JobStore& store, store::UserRegistry& users, dispatch::Dispatcher& dispatcher,
             const CoordinatorLimits& limits);

  absl::StatusOr<std::shared_ptr<JobEntry>> FindJob(const job::User& user, uint32_t job_id,
                                                    bool must_be_stored) const
      ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  // Validates `job`, and returns its record, which has no ID yet.
  absl::StatusOr<store::JobRecord> MakeRecord(const job::User& user, const proto::Job& job) const;
  // `lost_frames` is used only by RETRY.
  absl::Status ApplyCommand(const job::User& user, JobEntry& entry,
                            const proto::JobCommand& command, const std::set<uint32_t>& lost_frames)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void CancelJobsOf(const job::User& user, job::UserId owner_id) ABSL_LOCKS_EXCLUDED(mutex_);
  // Writes to the coordinator's log and to the job's history. `user_name` may be empty.
  void RecordAction(const JobEntry& entry, const std::string& user_name,
                    const std::string& description);
  // Updates the totals in `entry.record` from the job's log.
  absl::Status ReloadTotals(JobEntry& entry) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Consumes `entry.lost_frames`. The job must not be active.
  absl::Status RequeueLostFrames(JobEntry& entry) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  void AccountDiskBytes(JobEntry& entry) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  uint64_t GetDiskBytes(job::UserId user_id) const ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  uint64_t GetQuotaBytes(job::UserId user_id) const;
  absl::Status CheckQuotaLocked(job::UserId user_id, uint64_t added_bytes) const
      ABSL_SHARED_LOCKS_REQUIRED(mutex_);

  // Passes a change of the job's state or priority to the queue, its run and its followers. The
  // caller then calls UpdateActiveJobs.
  void PublishJob(JobEntry& entry) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Starts and stops runs, so that the active jobs become those that the queue selects.
  void UpdateActiveJobs() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void ActivateJob(JobEntry& entry, std::function<void()> wake)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void DeactivateJob(JobEntry& entry) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void FinalizeRun(JobEntry& entry, const absl::StatusOr<proto::JobResult>& result)
      ABSL_LOCKS_EXCLUDED(mutex_);
  // Sets `entry.frame_states` if it is null.
  absl::Status LoadFrameStates(JobEntry& entry) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  store::JobStore& store_;
  store::UserRegistry& users_;
  dispatch::Dispatcher& dispatcher_;
  const CoordinatorLimits limits_;
  MemoryBudget memory_budget_;
  EvaluationPool evaluation_pool_;

  mutable absl::Mutex mutex_;
  std::map<uint32_t, std::shared_ptr<JobEntry>> jobs_ ABSL_GUARDED_BY(mutex_);
  // The submitted jobs whose state is kRunning.
  schedule::JobQueue queue_ ABSL_GUARDED_BY(mutex_);
  std::set<uint32_t> active_job_ids_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<job::UserId, uint64_t> disk_bytes_by_user_ ABSL_GUARDED_BY(mutex_);
  uint32_t last_job_id_ ABSL_GUARDED_BY(mutex_) = 0;
  EventLoopPool::LoopId last_loop_id_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t ended_frame_count_ ABSL_GUARDED_BY(mutex_) = 0;
  bool is_shutting_down_ ABSL_GUARDED_BY(mutex_) = false;
  // Last, since its destructor waits for the runs, which use the other members.
  EventLoopPool event_loop_pool_;
};

}  // namespace tessera::execution
