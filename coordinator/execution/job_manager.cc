#include "coordinator/execution/job_manager.h"

#include <absl/time/clock.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "common/base/escape.h"
#include "common/system/resources/cpu_count.h"
#include "common/text/byte_size.h"
#include "coordinator/execution/job_executor.h"
#include "coordinator/execution/manager/job_commands.h"
#include "coordinator/job/frame_list.h"
#include "coordinator/store/log_replayer.h"

namespace tessera::execution {
namespace {

using Command = proto::JobCommand;
using job::JobState;

constexpr size_t kMaxJobNameBytes = 200;

// An evaluation needs the interpreter's heap, and then up to half as much again for the scene.
int CountEvaluationSlots(const CoordinatorLimits& limits) {
  const uint64_t slot_bytes = limits.max_limits.program_budget().max_memory_bytes * 3 / 2;
  return static_cast<int>(std::clamp<uint64_t>(limits.memory_bytes / 2 / slot_bytes, 1,
                                               std::min(sys::CountUsableCores(), 8)));
}

}  // namespace

// An event loop spends much of its time waiting for the disk, so even a small host has several.
JobManager::JobManager(store::JobStore& store, store::UserRegistry& users,
                       dispatch::Dispatcher& dispatcher, const CoordinatorLimits& limits)
    : store_(store),
      users_(users),
      dispatcher_(dispatcher),
      limits_(limits),
      memory_budget_(limits.memory_bytes / 2),
      evaluation_pool_(CountEvaluationSlots(limits)),
      event_loop_pool_(std::clamp(sys::CountUsableCores(), 4, 12)) {}

absl::StatusOr<std::unique_ptr<JobManager>> JobManager::Open(store::JobStore& store,
                                                             store::UserRegistry& users,
                                                             dispatch::Dispatcher& dispatcher,
                                                             const CoordinatorLimits& limits) {
  ASSIGN_OR_RETURN(const uint32_t last_job_id, store.ReadLastJobId());
  ASSIGN_OR_RETURN(const std::vector<store::JobRecord> records, store.ReadRecords());
  std::unique_ptr<JobManager> manager(new JobManager(store, users, dispatcher, limits));
  const absl::MutexLock lock(&manager->mutex_);
  manager->last_job_id_ = last_job_id;
  for (const store::JobRecord& record : records) {
    const auto entry = std::make_shared<JobEntry>(JobEntry{.record = record, .is_stored = true});
    manager->jobs_[record.id] = entry;
    manager->PublishJob(*entry);
    const absl::StatusOr<proto::SourceBundle> bundle = store.ReadBundle(record.id);
    if (absl::IsDataLoss(bundle.status())) continue;
    RETURN_IF_ERROR(bundle.status());
    store.assets().RestoreJob(record.id, record.owner_id, *bundle);
  }
  store.assets().RemoveUnreferencedFiles();
  manager->UpdateActiveJobs();
  return manager;
}

JobManager::~JobManager() {
  const absl::MutexLock lock(&mutex_);
  is_shutting_down_ = true;
  for (const uint32_t job_id : active_job_ids_) jobs_.at(job_id)->context->RequestStop();
}

absl::StatusOr<uint32_t> JobManager::SubmitJob(const job::User& user, const proto::Job& job) {
  ASSIGN_OR_RETURN(store::JobRecord record, MakeRecord(user, job));
  record.totals.file_bytes = job.bundle().ByteSizeLong();
  const absl::MutexLock lock(&mutex_);
  RETURN_IF_ERROR(CheckQuotaLocked(user.id, record.disk_bytes()));
  record.submission_time = absl::Now();
  record.id = last_job_id_ + 1;
  // A directory may have been moved into the store since it was opened.
  while (store_.HasJobDirectory(record.id)) ++record.id;
  RETURN_IF_ERROR(store_.assets().AddJob(record.id, user.id, job.bundle()));
  if (absl::Status status = store_.AddJob(record, job); !status.ok()) {
    store_.assets().RemoveJob(record.id);
    return status;
  }
  last_job_id_ = record.id;
  const auto entry = std::make_shared<JobEntry>(JobEntry{.record = record, .is_stored = true});
  jobs_[record.id] = entry;
  RecordAction(*entry, user.name, "submitted");
  PublishJob(*entry);
  UpdateActiveJobs();
  return record.id;
}

absl::Status JobManager::ControlJob(const job::User& user, const Command& command) {
  const bool modifies_log = command.verb() == Command::RETRY || command.verb() == Command::REMOVE;
  absl::ReleasableMutexLock lookup_lock(&mutex_);
  ASSIGN_OR_RETURN(const std::shared_ptr<JobEntry> entry,
                   FindJob(user, command.id(), /*must_be_stored=*/modifies_log));
  const bool needs_lost_frames = command.verb() == Command::RETRY && entry->is_finished();
  lookup_lock.Release();

  // FindLostFrames reads every image, so it runs without the lock.
  std::set<uint32_t> lost_frames;
  if (needs_lost_frames) {
    ASSIGN_OR_RETURN(lost_frames, store::FindLostFrames(store_, command.id()));
  }
  // The run of a job that was just cancelled may still be writing to the store.
  const auto can_apply = [&] {
    return !modifies_log || !entry->is_finished() || !entry->is_active();
  };
  const absl::MutexLock lock(&mutex_, absl::Condition(&can_apply));
  RETURN_IF_ERROR(FindJob(user, command.id(), /*must_be_stored=*/false).status());
  absl::Status status = ApplyCommand(user, *entry, command, lost_frames);
  UpdateActiveJobs();
  return status;
}

absl::StatusOr<std::string> JobManager::ControlUser(const job::User& user,
                                                    const proto::UserCommand& command) {
  if (!user.is_administrator()) {
    return PermissionDeniedError("only the administrator, with join.json, can manage users");
  }
  const std::string& name = command.name();
  std::optional<uint64_t> quota_bytes;
  if (command.has_quota_bytes()) quota_bytes = command.quota_bytes();
  std::string secret;
  if (command.verb() == proto::UserCommand::ADD) {
    ASSIGN_OR_RETURN(secret, users_.AddUser(name, quota_bytes));
    spdlog::info("user {} added by {}", name, user.name);
  } else if (command.verb() == proto::UserCommand::RENEW) {
    ASSIGN_OR_RETURN(secret, users_.RenewSecret(name));
    spdlog::info("user {} given a new secret by {}", name, user.name);
  } else if (command.verb() == proto::UserCommand::SET_QUOTA) {
    RETURN_IF_ERROR(users_.SetQuota(name, quota_bytes));
    spdlog::info("user {} given a quota of {} by {}", name,
                 text::FormatByteSize(quota_bytes.value_or(limits_.default_quota_bytes)),
                 user.name);
  } else if (command.verb() == proto::UserCommand::REMOVE) {
    ASSIGN_OR_RETURN(const job::UserId removed_id, users_.RemoveUser(name));
    spdlog::info("user {} removed by {}", name, user.name);
    CancelJobsOf(user, removed_id);
  } else {
    return UnimplementedError("this coordinator does not support user command {}",
                              static_cast<int>(command.verb()));
  }
  return secret;
}

absl::Status JobManager::CheckQuota(job::UserId user_id, uint64_t added_bytes) const {
  const absl::MutexLock lock(&mutex_);
  return CheckQuotaLocked(user_id, added_bytes);
}

absl::StatusOr<std::shared_ptr<JobEntry>> JobManager::FindJob(const job::User& user,
                                                              uint32_t job_id,
                                                              bool must_be_stored) const {
  if (!jobs_.contains(job_id)) {
    return NotFoundError("there is no job {}; `tessera jobs` lists them", job_id);
  }
  const std::shared_ptr<JobEntry>& entry = jobs_.at(job_id);
  if (!user.CanAccessJobsOf(entry->record.owner_id)) {
    return PermissionDeniedError("job {} belongs to {}, and this join file is for {}", job_id,
                                 users_.GetUserName(entry->record.owner_id), user.name);
  }
  if (must_be_stored && !entry->is_stored) {
    return FailedPreconditionError(
        "job {} belongs to a `tessera render`, and is not stored on the coordinator", job_id);
  }
  return entry;
}

absl::StatusOr<store::JobRecord> JobManager::MakeRecord(const job::User& user,
                                                        const proto::Job& job) const {
  RETURN_IF_ERROR(ResolveLimits(job.options(), limits_.max_limits).status());
  ASSIGN_OR_RETURN(const job::FrameList frames, job::FrameList::Parse(job.options().frames()));
  if (job.name().size() > kMaxJobNameBytes || ContainsControlCharacter(job.name())) {
    return InvalidArgumentError("a job's name must have at most {} bytes, and no control character",
                                kMaxJobNameBytes);
  }
  return store::JobRecord{.owner_id = user.id,
                          .name = job.name(),
                          .scene_name = job.bundle().main_file(),
                          .frame_count = frames.size(),
                          .submission_time = absl::Now(),
                          .priority = job.priority(),
                          .global_priority = user.is_administrator() ? job.priority() : 0};
}

absl::Status JobManager::ApplyCommand(const job::User& user, JobEntry& entry,
                                      const Command& command,
                                      const std::set<uint32_t>& lost_frames) {
  ASSIGN_OR_RETURN(const store::JobRecord record,
                   GetRecordAfterCommand(user, command, entry.record, !lost_frames.empty()));
  if (entry.is_stored && record.state == JobState::kRunning && entry.record.state != record.state) {
    RETURN_IF_ERROR(CheckQuotaLocked(record.owner_id, 1));
  }
  if (command.verb() == Command::REMOVE) {
    RETURN_IF_ERROR(store_.RemoveJob(record.id));
    store_.assets().RemoveJob(record.id);
    jobs_.erase(record.id);
    entry.is_stored = false;
  } else if (command.verb() == Command::RETRY) {
    RETURN_IF_ERROR(store_.RequeueFrames(record, lost_frames, /*include_failed=*/true));
  } else if (entry.is_stored) {
    // Freeing a full disk starts with CANCEL, so that takes effect even if it cannot be stored.
    absl::Status status = store_.UpdateJob(record);
    if (!status.ok() && command.verb() != Command::CANCEL) return status;
  }
  entry.record = record;
  RecordAction(entry, user.name, DescribeCommand(command));
  PublishJob(entry);
  return command.verb() == Command::RETRY ? ReloadTotals(entry) : absl::OkStatus();
}

void JobManager::CancelJobsOf(const job::User& user, job::UserId owner_id) {
  Command command;
  command.set_verb(Command::CANCEL);
  const absl::MutexLock lock(&mutex_);
  for (const auto& [job_id, entry] : jobs_) {
    if (entry->record.owner_id != owner_id || entry->is_finished()) continue;
    ApplyCommand(user, *entry, command, {}).IgnoreError();
  }
  UpdateActiveJobs();
}

void JobManager::RecordAction(const JobEntry& entry, const std::string& user_name,
                              const std::string& description) {
  spdlog::info("job {} {}{}", entry.record.id, description,
               user_name.empty() ? "" : " by " + user_name);
  if (!entry.is_stored) return;
  proto::JobHistory::Action action;
  action.set_time(ToUnixTime(absl::Now()));
  action.set_user(user_name);
  action.set_description(ToValidUtf8(description));
  // The action has happened, even if a full disk keeps it out of the history.
  store_.AppendAction(entry.record.id, action).IgnoreError();
}

absl::Status JobManager::ReloadTotals(JobEntry& entry) {
  ASSIGN_OR_RETURN(const store::JobRecord::Totals totals, store_.ReadTotals(entry.record.id));
  if (totals.frames_ended < entry.record.totals.frames_ended) entry.record.progress = 0;
  entry.record.totals = totals;
  entry.frame_states = nullptr;
  AccountDiskBytes(entry);
  return absl::OkStatus();
}

absl::Status JobManager::RequeueLostFrames(JobEntry& entry) {
  const std::set<uint32_t> lost_frames = std::exchange(entry.lost_frames, {});
  store::JobRecord record = entry.record;
  if (entry.is_finished()) {
    // Only `retry` restarts a job if that would render more than the lost frames: one that was
    // stopped early, or one whose images would all be replaced by another renderer revision's.
    if (record.state == JobState::kCancelled || record.totals.frames_ended < record.frame_count) {
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(const bool is_outdated, store_.HasOutdatedFrames(record.id));
    if (is_outdated) return absl::OkStatus();
    record.state = JobState::kRunning;
    record.end_time.reset();
  }
  record.progress = 0;
  RETURN_IF_ERROR(store_.RequeueFrames(record, lost_frames, /*include_failed=*/false));
  entry.record = record;
  PublishJob(entry);
  return ReloadTotals(entry);
}

void JobManager::AccountDiskBytes(JobEntry& entry) {
  const uint64_t bytes = entry.is_stored ? entry.record.disk_bytes() : 0;
  disk_bytes_by_user_[entry.record.owner_id] +=
      bytes - std::exchange(entry.accounted_disk_bytes, bytes);
}

uint64_t JobManager::GetDiskBytes(job::UserId user_id) const {
  const auto entry = disk_bytes_by_user_.find(user_id);
  return store_.assets().GetUserBytes(user_id) +
         (entry == disk_bytes_by_user_.end() ? 0 : entry->second);
}

uint64_t JobManager::GetQuotaBytes(job::UserId user_id) const {
  if (user_id == job::kAdministratorId) return UINT64_MAX;
  return users_.GetQuotaBytes(user_id).value_or(limits_.default_quota_bytes);
}

absl::Status JobManager::CheckQuotaLocked(job::UserId user_id, uint64_t added_bytes) const {
  const uint64_t used_bytes = GetDiskBytes(user_id);
  const uint64_t quota_bytes = GetQuotaBytes(user_id);
  if (added_bytes <= quota_bytes - std::min(used_bytes, quota_bytes)) return absl::OkStatus();
  return ResourceExhaustedError(
      "the disk quota of {} is {}, with {} in use{}; `tessera remove` frees space",
      users_.GetUserName(user_id), text::FormatByteSize(quota_bytes),
      text::FormatByteSize(used_bytes),
      used_bytes < quota_bytes ? " and " + text::FormatByteSize(added_bytes) + " more needed" : "");
}

}  // namespace tessera::execution
