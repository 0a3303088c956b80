// The part of JobManager that starts and ends runs, and connects them and their followers to the
// jobs' entries.

#include <absl/time/clock.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "coordinator/execution/job_manager.h"
#include "coordinator/execution/manager/job_log_follower.h"
#include "coordinator/execution/stored_job_executor.h"

namespace tessera::execution {

class JobManager::ExecutorDelegate : public StoredJobExecutor::Delegate {
 public:
  ExecutorDelegate(JobManager& manager, JobEntry& entry) : manager_(manager), entry_(entry) {}

  void OnRunStarted(std::shared_ptr<preview::LivePreview> live_preview) override {
    const absl::MutexLock lock(&manager_.mutex_);
    entry_.live_preview = std::move(live_preview);
  }

  proto::Progress OnProgress(const proto::Progress& progress,
                             const JobRunner::ResourceUsage& usage) override {
    const absl::MutexLock lock(&manager_.mutex_);
    entry_.RecordProgress(progress);
    entry_.record.active_seconds = usage.active_seconds;
    for (const auto& [name, worker_usage] : usage.workers)
      entry_.unsaved_usage[name] += worker_usage;
    if (usage.min_memory_bytes > entry_.min_memory_bytes) {
      entry_.min_memory_bytes = usage.min_memory_bytes;
      manager_.UpdateActiveJobs();
    }
    return entry_.GetProgress(manager_.dispatcher_.stats().worker_count);
  }

  absl::Status OnFramesRequeued() override {
    const absl::MutexLock lock(&manager_.mutex_);
    return manager_.ReloadTotals(entry_);
  }

  absl::Status CheckQuota() override {
    const absl::MutexLock lock(&manager_.mutex_);
    return manager_.CheckQuotaLocked(entry_.record.owner_id, 1);
  }

  void OnEventRecorded(const proto::JobEvent& event, uint64_t file_bytes) override {
    const absl::MutexLock lock(&manager_.mutex_);
    entry_.record.totals.file_bytes += file_bytes;
    manager_.AccountDiskBytes(entry_);
    entry_.RecordEvent(event);
    ++entry_.revision;
    if (event.has_frame_end()) ++manager_.ended_frame_count_;
  }

  void OnCheckpoint(uint64_t file_bytes) override {
    const absl::MutexLock lock(&manager_.mutex_);
    const bool has_changed =
        std::exchange(entry_.record.checkpoint_bytes, file_bytes) != file_bytes;
    manager_.AccountDiskBytes(entry_);
    // On a full disk, the usage stays in memory, and the next image pauses the job.
    if ((has_changed || !entry_.unsaved_usage.empty()) &&
        manager_.store_.SaveProgress(entry_.record, entry_.unsaved_usage).ok()) {
      entry_.unsaved_usage.clear();
    }
  }

 private:
  JobManager& manager_;
  JobEntry& entry_;
};

class JobManager::FollowerDelegate : public JobLogFollower::Delegate {
 public:
  FollowerDelegate(JobManager& manager, JobEntry& entry) : manager_(manager), entry_(entry) {}

  JobLogFollower::JobSnapshot GetSnapshot() override {
    const absl::MutexLock lock(&manager_.mutex_);
    return {entry_.record, entry_.is_active(), entry_.revision,
            entry_.GetProgress(manager_.dispatcher_.stats().worker_count)};
  }

  void WaitForChange(uint64_t revision, absl::Duration timeout) override {
    const auto has_changed = [&] { return entry_.revision != revision; };
    const absl::MutexLock lock(&manager_.mutex_);
    manager_.mutex_.AwaitWithTimeout(absl::Condition(&has_changed), timeout);
  }

  absl::Status CheckJobExists() override {
    const absl::MutexLock lock(&manager_.mutex_);
    return manager_.FindJob({}, entry_.record.id, /*must_be_stored=*/true).status();
  }

  // The frame is requeued immediately or, if the job is active, by FinalizeRun.
  absl::Status ReportLostFrame(uint32_t frame_index) override {
    const absl::MutexLock lock(&manager_.mutex_);
    const uint32_t job_id = entry_.record.id;
    RETURN_IF_ERROR(manager_.FindJob({}, job_id, /*must_be_stored=*/true).status());
    spdlog::warn("job {} has a missing or corrupt image at frame index {}", job_id, frame_index);
    entry_.lost_frames.insert(frame_index);
    if (entry_.is_active()) return absl::OkStatus();
    // The client still needs the other images, and the follower's final status reports this one.
    if (const absl::Status status = manager_.RequeueLostFrames(entry_); !status.ok()) {
      spdlog::error("cannot requeue frames of job {}: {}", job_id, GetMessage(status));
    }
    manager_.UpdateActiveJobs();
    return absl::OkStatus();
  }

 private:
  JobManager& manager_;
  JobEntry& entry_;
};

// The state of one loop of the event loop pool.
struct JobManager::StoredRun {
  StoredRun(JobManager& job_manager, std::shared_ptr<JobEntry> job_entry)
      : manager(job_manager), entry(std::move(job_entry)), delegate(manager, *entry) {
    executor.emplace(manager.store_, entry->record, manager.limits_.max_limits, *entry->context,
                     delegate);
  }

  bool Poll() {
    const std::optional<StoredJobExecutor::Outcome> outcome = executor->Poll();
    if (!outcome) return true;
    // This deletes the temporary files, which must precede another run or the job's removal.
    executor.reset();
    manager.FinalizeRun(*entry, *outcome);
    return false;
  }

  JobManager& manager;
  const std::shared_ptr<JobEntry> entry;
  ExecutorDelegate delegate;
  std::optional<StoredJobExecutor> executor;
};

void JobManager::RunAttachedJob(const job::User& user, const proto::Job& job,
                                const job::IntervalSet& skipped_frames,
                                const job::EventSink& sink) {
  const absl::StatusOr<store::JobRecord> record = MakeRecord(user, job);
  if (!record.ok()) {
    sink(job::MakeResultEvent(record.status()));
    return;
  }
  const auto entry = std::make_shared<JobEntry>(JobEntry{*record});
  entry->record.totals.frames_ended = skipped_frames.size();
  entry->frame_states = std::make_shared<FrameStates>(
      FrameStates{job.options(), *job::FrameList::Parse(job.options().frames()), skipped_frames});
  WakeEvent wake_event;
  {
    absl::ReleasableMutexLock lock(&mutex_);
    entry->record.id = last_job_id_ + 1;
    if (const absl::Status status = store_.assets().AddJob(entry->record.id, user.id, job.bundle());
        !status.ok()) {
      lock.Release();
      sink(job::MakeResultEvent(status));
      return;
    }
    ++last_job_id_;
    jobs_[entry->record.id] = entry;
    RecordAction(*entry, user.name, "attached");
    ActivateJob(*entry, [&] { wake_event.Wake(); });
  }

  proto::JobEvent result_event;
  ExecutorDelegate delegate(*this, *entry);
  {
    const auto handle_event = [&](const proto::JobEvent& event) {
      if (event.has_frame_end() || event.has_warning()) delegate.OnEventRecorded(event, 0);
      return sink(event);
    };
    // The image files are on the client.
    const auto file_lookup = [](uint64_t /*image_id*/) { return std::filesystem::path(); };
    JobExecutor executor({.job = job,
                          .max_limits = limits_.max_limits,
                          .asset_directory = store_.assets().directory(),
                          .skipped_frames = skipped_frames,
                          .file_lookup = file_lookup,
                          .sink = handle_event},
                         *entry->context, delegate);
    std::optional<proto::JobResult> result;
    while (!(result = executor.Poll())) wake_event.Wait();
    *result_event.mutable_result() = *std::move(result);
  }
  {
    const absl::MutexLock lock(&mutex_);
    DeactivateJob(*entry);
    store_.assets().RemoveAttachedJob(entry->record.id);
    jobs_.erase(entry->record.id);
    UpdateActiveJobs();
  }
  sink(result_event);
}

void JobManager::FollowJob(const job::User& user, uint32_t job_id, const FollowOptions& options,
                           const job::EventSink& sink) {
  absl::ReleasableMutexLock lock(&mutex_);
  const absl::StatusOr<std::shared_ptr<JobEntry>> entry =
      FindJob(user, job_id, /*must_be_stored=*/true);
  lock.Release();
  absl::Status status = entry.status();
  if (entry.ok()) {
    FollowerDelegate delegate(*this, **entry);
    JobLogFollower follower(store_, job_id, options.skipped_frames, sink, delegate);
    status = follower.FollowLog(options.is_snapshot);
  }
  sink(job::MakeResultEvent(status));
}

void JobManager::PublishJob(JobEntry& entry) {
  ++entry.revision;
  AccountDiskBytes(entry);
  const schedule::JobPolicy policy = entry.GetPolicy();
  if (entry.is_stored && !policy.is_paused) {
    queue_.SetJob(entry.record.id, policy);
  } else {
    queue_.RemoveJob(entry.record.id);
  }
  if (!entry.is_active()) return;
  dispatcher_.SetJobPolicy(entry.context->dispatcher_job_id, policy);
  entry.context->evaluation.SetPolicy(policy);
  if (entry.is_finished()) entry.context->RequestStop();
}

void JobManager::UpdateActiveJobs() {
  if (is_shutting_down_) return;
  // An attached job cannot be stopped and continued, so its memory is taken first.
  uint64_t memory_bytes = memory_budget_.limit_bytes();
  for (const uint32_t job_id : active_job_ids_) {
    const JobEntry& entry = *jobs_.at(job_id);
    if (!entry.is_stored) memory_bytes -= std::min(memory_bytes, entry.min_memory_bytes);
  }
  const std::set<uint32_t> selected_ids = queue_.SelectActiveJobs(
      memory_bytes, [&](uint32_t job_id) ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
        // A job that has not run yet needs some memory too, so it does not fit a full budget.
        return std::max<uint64_t>(jobs_.at(job_id)->min_memory_bytes, 1);
      });
  for (const uint32_t job_id : active_job_ids_) {
    const JobEntry& entry = *jobs_.at(job_id);
    if (entry.is_stored && !selected_ids.contains(job_id)) entry.context->RequestStop();
  }
  // A selected job that is still stopping starts again when FinalizeRun calls this function.
  for (const uint32_t job_id : selected_ids) {
    const std::shared_ptr<JobEntry>& entry = jobs_.at(job_id);
    if (entry->is_active()) continue;
    const EventLoopPool::LoopId loop_id = ++last_loop_id_;
    ActivateJob(*entry, [this, loop_id] { event_loop_pool_.WakeLoop(loop_id); });
    event_loop_pool_.AddLoop(
        loop_id, std::bind_front(&StoredRun::Poll, std::make_shared<StoredRun>(*this, entry)));
  }
}

void JobManager::ActivateJob(JobEntry& entry, std::function<void()> wake) {
  entry.context = std::make_shared<JobContext>(dispatcher_, dispatcher_.AddJob(), evaluation_pool_,
                                               memory_budget_, std::move(wake));
  active_job_ids_.insert(entry.record.id);
  if (!entry.record.start_time) entry.record.start_time = absl::Now();
  PublishJob(entry);
}

void JobManager::DeactivateJob(JobEntry& entry) {
  dispatcher_.RemoveJob(std::exchange(entry.context, nullptr)->dispatcher_job_id);
  active_job_ids_.erase(entry.record.id);
  entry.progress.Clear();
  entry.live_preview = nullptr;
}

void JobManager::FinalizeRun(JobEntry& entry, const absl::StatusOr<proto::JobResult>& result) {
  const absl::MutexLock lock(&mutex_);
  const bool was_stopped =
      entry.is_finished() || (result.ok() && entry.context->is_stop_requested &&
                              absl::IsCancelled(job::GetStatus(*result)));
  DeactivateJob(entry);
  ReloadTotals(entry).IgnoreError();
  if (!was_stopped) {
    entry.RecordRunResult(result);
    const std::string reason = store::GetFirstLine(entry.GetReason());
    RecordAction(entry, "",
                 fmt::format("is {}{}{}", job::GetJobStateName(entry.record.state),
                             reason.empty() ? "" : ": ", reason));
    // If this fails, the job runs again after a restart, with the same result.
    store_.UpdateJob(entry.record).IgnoreError();
  }
  // If this fails, the waiting client reports the lost frames.
  if (!entry.lost_frames.empty()) RequeueLostFrames(entry).IgnoreError();
  PublishJob(entry);
  UpdateActiveJobs();
}

}  // namespace tessera::execution
