// Persists submitted jobs: jobs.sqlite, and a directory of images for each job. An image file is
// durable before the log refers to it, and a FrameEnd is logged after the frame's images, so the
// store is consistent after any crash. Thread-safe.
#pragma once

#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "coordinator/job/interval_set.h"
#include "coordinator/store/asset_store.h"
#include "coordinator/store/records.h"
#include "coordinator/store/sqlite_database.h"
#include "proto/job.pb.h"

namespace tessera::store {

class JobStore {
 public:
  // An ImageBegin whose file is complete, a FrameEnd, or a warning.
  struct LogEntry {
    int64_t position;
    // Empty for a warning.
    std::optional<uint32_t> frame_index;
    // The index of the `render` call within the frame. Empty for a FrameEnd or a warning.
    std::optional<uint32_t> call_index;
    uint32_t renderer_revision;
    // Empty if the stored event is corrupt, or is the FrameEnd of a successful frame that has an
    // image with no entry.
    std::optional<proto::JobEvent> event;
  };

  // Identifies an image within its job.
  struct ImageKey {
    uint32_t frame_index;
    uint32_t call_index;
  };

  // If `state_directory` is empty, the store is in memory, and cannot contain images.
  static absl::StatusOr<std::unique_ptr<JobStore>> Open(
      const std::filesystem::path& state_directory);

  AssetStore& assets() { return assets_; }

  // Returns the highest ID that the store has ever contained, or 0.
  absl::StatusOr<uint32_t> ReadLastJobId();
  absl::StatusOr<std::vector<JobRecord>> ReadRecords();
  absl::StatusOr<JobRecord::Totals> ReadTotals(uint32_t job_id);
  absl::StatusOr<proto::JobOptions> ReadOptions(uint32_t job_id);
  absl::StatusOr<proto::SourceBundle> ReadBundle(uint32_t job_id);
  absl::StatusOr<absl::Time> ReadSubmissionTime(uint32_t job_id);
  bool HasJobDirectory(uint32_t job_id) const;

  absl::Status AddJob(const JobRecord& record, const proto::Job& job);
  absl::Status UpdateJob(const JobRecord& record);
  // Like UpdateJob, and adds `usage` to the job's. A power failure may undo it.
  absl::Status SaveProgress(const JobRecord& record, const UsageByWorkerName& usage);
  // Like UpdateJob, and deletes the FrameEnd of each frame in `frame_indices`, and of each failed
  // frame if `include_failed` is set, so that the job's next run renders them. Their images are
  // kept.
  absl::Status RequeueFrames(const JobRecord& record, const std::set<uint32_t>& frame_indices,
                             bool include_failed);
  // A frame is outdated if it ended under a renderer revision other than kRendererRevision.
  absl::StatusOr<bool> HasOutdatedFrames(uint32_t job_id);
  // Deletes the FrameEnd of each outdated frame, and outdated warnings. The images are kept.
  absl::Status RequeueOutdatedFrames(uint32_t job_id);
  // Deletes the images of one frame that have a renderer revision other than kRendererRevision.
  absl::Status RemoveOutdatedImages(uint32_t job_id, uint32_t frame_index);
  absl::Status RemoveJob(uint32_t job_id);

  // Creates the job's directory, and deletes stale temporary files from it.
  absl::Status PrepareJobDirectory(uint32_t job_id);
  std::filesystem::path GetJobDirectory(uint32_t job_id) const {
    return jobs_directory_ / std::to_string(job_id);
  }
  std::filesystem::path GetImagePath(uint32_t job_id, const proto::ImageBegin& image) const;
  // Returns the paths of a few of the images with `digest` in the jobs of `owner_id`, newest first.
  absl::StatusOr<std::vector<std::filesystem::path>> FindImagesByDigest(job::UserId owner_id,
                                                                        const std::string& digest);

  // Replaces any earlier entry for the same image, frame or warning text.
  absl::Status AppendLogEntry(uint32_t job_id, const proto::JobEvent& event,
                              uint64_t file_bytes = 0);
  // Returns, in order, a limited number of the entries that follow `after_position`.
  absl::StatusOr<std::vector<LogEntry>> ReadLog(uint32_t job_id, int64_t after_position);
  absl::StatusOr<job::IntervalSet> ReadEndedFrames(uint32_t job_id);
  // Returns a position that no entry so far exceeds.
  absl::StatusOr<int64_t> ReadLastLogPosition();
  // Visits the job's warnings, and the FrameEnd of each failed frame.
  absl::Status ReadDiagnostics(uint32_t job_id,
                               absl::FunctionRef<void(const proto::JobEvent&)> visit);
  // Returns up to `max_count` complete images in key order: the first ones from `start` on or, if
  // `reverse` is set, the last ones before `start`.
  absl::StatusOr<std::vector<proto::ImageBegin>> ReadImages(uint32_t job_id, ImageKey start,
                                                            int max_count, bool reverse);

  // History and users, in job_store_history.cc.
  absl::Status AppendAction(uint32_t job_id, const proto::JobHistory::Action& action);
  absl::StatusOr<std::vector<proto::JobHistory::Action>> ReadActions(uint32_t job_id);
  absl::StatusOr<UsageByWorkerName> ReadWorkerUsage(uint32_t job_id);
  absl::StatusOr<std::map<job::UserId, double>> ReadThreadSecondsByOwner();
  absl::StatusOr<std::vector<UserRecord>> ReadUsers();
  // Adds the user, or replaces the record with the same ID.
  absl::Status WriteUser(const UserRecord& record);

 private:
  JobStore(std::filesystem::path jobs_directory, std::filesystem::path asset_directory,
           std::unique_ptr<SqliteDatabase> database)
      : jobs_directory_(std::move(jobs_directory)),
        assets_(std::move(asset_directory)),
        database_(std::move(database)) {}

  std::filesystem::path GetImagePath(uint32_t job_id, ImageKey key) const;
  absl::StatusOr<JobRecord::Totals> SumLog(uint32_t job_id) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status WriteState(const JobRecord& record) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<bool> HasUnloggedImage(uint32_t job_id, uint32_t frame_index)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status ReadEvents(const char* query, SqliteDatabase::Parameters parameters,
                          absl::FunctionRef<void(const proto::JobEvent&)> visit);
  template <typename Message>
  absl::StatusOr<Message> ReadMessage(const char* query, uint32_t job_id);

  const std::filesystem::path jobs_directory_;
  AssetStore assets_;
  absl::Mutex mutex_;
  const std::unique_ptr<SqliteDatabase> database_ ABSL_PT_GUARDED_BY(mutex_);
};

}  // namespace tessera::store
