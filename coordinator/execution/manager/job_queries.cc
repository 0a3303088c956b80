// The part of JobManager that answers queries.

#include <absl/time/clock.h>

#include <algorithm>
#include <utility>

#include "common/base/sha256.h"
#include "coordinator/execution/job_manager.h"
#include "coordinator/execution/manager/job_history.h"

namespace tessera::execution {

absl::Status JobManager::AuthorizeJobAccess(const job::User& user, uint32_t job_id) const {
  const absl::MutexLock lock(&mutex_);
  return FindJob(user, job_id, /*must_be_stored=*/false).status();
}

proto::JobList JobManager::ListJobs(const job::User& user) const {
  proto::JobList list;
  list.set_user(user.name);
  list.set_time(ToUnixTime(absl::Now()));
  const absl::MutexLock lock(&mutex_);
  for (const auto& [job_id, entry] : jobs_) {
    const job::UserId owner_id = entry->record.owner_id;
    *list.add_jobs() =
        entry->ToListItem(users_.GetUserName(owner_id), user.CanAccessJobsOf(owner_id));
  }
  return list;
}

absl::StatusOr<proto::UserList> JobManager::ListUsers(const job::User& user) const {
  const absl::MutexLock lock(&mutex_);
  ASSIGN_OR_RETURN(auto thread_seconds, store_.ReadThreadSecondsByOwner());
  std::map<job::UserId, uint32_t> job_counts;
  for (const auto& [job_id, entry] : jobs_) ++job_counts[entry->record.owner_id];
  proto::UserList list;
  for (const job::User& listed_user : users_.ListUsers()) {
    if (!user.CanAccessJobsOf(listed_user.id)) continue;
    proto::UserList::User& item = *list.add_users();
    item.set_name(listed_user.name);
    item.set_jobs(job_counts[listed_user.id]);
    item.set_disk_bytes(static_cast<double>(GetDiskBytes(listed_user.id)));
    item.set_cpu_seconds(thread_seconds[listed_user.id]);
    if (!listed_user.is_administrator()) {
      item.set_quota_bytes(static_cast<double>(GetQuotaBytes(listed_user.id)));
    }
  }
  return list;
}

absl::StatusOr<proto::JobHistory> JobManager::GetJobHistory(const job::User& user,
                                                            uint32_t job_id) {
  absl::ReleasableMutexLock lock(&mutex_);
  ASSIGN_OR_RETURN(const std::shared_ptr<JobEntry> entry,
                   FindJob(user, job_id, /*must_be_stored=*/false));
  RETURN_IF_ERROR(LoadFrameStates(*entry));
  const FrameStates states = *entry->frame_states;
  ASSIGN_OR_RETURN(store::UsageByWorkerName usage, store_.ReadWorkerUsage(job_id));
  for (const auto& [name, worker_usage] : entry->unsaved_usage) usage[name] += worker_usage;
  proto::JobList::Job item =
      entry->ToListItem(users_.GetUserName(entry->record.owner_id), /*is_accessible=*/true);
  const bool is_stored = entry->is_stored;
  lock.Release();

  // A corrupt bundle must not hide the rest of the history.
  const proto::SourceBundle bundle =
      is_stored ? store_.ReadBundle(job_id).value_or(proto::SourceBundle()) : proto::SourceBundle();
  ASSIGN_OR_RETURN(const auto actions, store_.ReadActions(job_id));
  proto::JobHistory history = MakeJobHistory(states, bundle, usage);
  *history.mutable_job() = std::move(item);
  history.mutable_actions()->Add(actions.begin(), actions.end());
  return history;
}

absl::StatusOr<proto::JobInfo> JobManager::GetJobInfo(const job::User& user, uint32_t job_id) {
  RETURN_IF_ERROR(AuthorizeJobAccess(user, job_id));
  proto::JobInfo info;
  ASSIGN_OR_RETURN(const absl::Time submission_time, store_.ReadSubmissionTime(job_id));
  info.set_age_seconds(std::max(absl::ToDoubleSeconds(absl::Now() - submission_time), 0.0));
  ASSIGN_OR_RETURN(*info.mutable_options(), GetOptions(job_id));
  // A corrupt bundle must not make the job's images unreachable.
  const proto::SourceBundle bundle = store_.ReadBundle(job_id).value_or(proto::SourceBundle());
  for (const proto::SourceBundle::File& file : bundle.files()) {
    const bool is_asset = !file.digest().empty();
    proto::JobInfo::InputFile& input_file = *info.add_input_files();
    input_file.set_size_bytes(is_asset ? file.size_bytes() : file.contents().size());
    input_file.set_digest(is_asset ? file.digest() : ComputeSha256(file.contents()));
  }
  return info;
}

bool JobManager::HasRunningJob() const {
  const absl::MutexLock lock(&mutex_);
  return std::ranges::any_of(active_job_ids_, [&](uint32_t id) ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return jobs_.at(id)->record.state == job::JobState::kRunning;
  });
}

uint64_t JobManager::ended_frame_count() const {
  const absl::MutexLock lock(&mutex_);
  return ended_frame_count_;
}

absl::StatusOr<FrameStates> JobManager::GetFrameStates(uint32_t job_id) {
  const absl::MutexLock lock(&mutex_);
  ASSIGN_OR_RETURN(const std::shared_ptr<JobEntry> entry,
                   FindJob({}, job_id, /*must_be_stored=*/false));
  RETURN_IF_ERROR(LoadFrameStates(*entry));
  return *entry->frame_states;
}

std::shared_ptr<preview::LivePreview> JobManager::GetLivePreview(uint32_t job_id) const {
  const absl::MutexLock lock(&mutex_);
  return jobs_.contains(job_id) ? jobs_.at(job_id)->live_preview : nullptr;
}

absl::StatusOr<proto::JobOptions> JobManager::GetOptions(uint32_t job_id) {
  const absl::MutexLock lock(&mutex_);
  RETURN_IF_ERROR(FindJob({}, job_id, /*must_be_stored=*/true).status());
  return store_.ReadOptions(job_id);
}

absl::StatusOr<std::vector<proto::ImageBegin>> JobManager::ListImages(
    uint32_t job_id, store::JobStore::ImageKey start, int max_count, bool reverse) {
  return store_.ReadImages(job_id, start, max_count, reverse);
}

absl::StatusOr<std::filesystem::path> JobManager::FindImagePath(uint32_t job_id,
                                                                store::JobStore::ImageKey key) {
  ASSIGN_OR_RETURN(const std::vector<proto::ImageBegin> images,
                   store_.ReadImages(job_id, key, 1, /*reverse=*/false));
  if (images.empty() || images.front().frame_index() != key.frame_index ||
      images.front().call_index() != key.call_index) {
    return NotFoundError("job {} has no image with frame index {} and call index {}", job_id,
                         key.frame_index, key.call_index);
  }
  return store_.GetImagePath(job_id, images.front());
}

absl::Status JobManager::LoadFrameStates(JobEntry& entry) {
  if (entry.frame_states != nullptr) return absl::OkStatus();
  const uint32_t job_id = entry.record.id;
  ASSIGN_OR_RETURN(const proto::JobOptions options, store_.ReadOptions(job_id));
  ASSIGN_OR_RETURN(const job::FrameList frames, job::FrameList::Parse(options.frames()));
  ASSIGN_OR_RETURN(const job::IntervalSet ended_frames, store_.ReadEndedFrames(job_id));
  auto states = std::make_shared<FrameStates>(FrameStates{options, frames, ended_frames});
  RETURN_IF_ERROR(store_.ReadDiagnostics(
      job_id, [&](const proto::JobEvent& event) { states->RecordEvent(event); }));
  entry.frame_states = std::move(states);
  return absl::OkStatus();
}

}  // namespace tessera::execution
