#include "coordinator/store/job_store.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "common/base/renderer_revision.h"
#include "common/system/atomic_file.h"
#include "coordinator/store/job_database.h"

namespace tessera::store {
namespace {

namespace fs = std::filesystem;

// `row` has the columns position, frame, call, renderer_revision, event and event_checksum.
JobStore::LogEntry ParseLogEntry(const SqliteDatabase::Row& row) {
  JobStore::LogEntry entry = {.position = row.GetInteger(0),
                              .renderer_revision = static_cast<uint32_t>(row.GetInteger(3))};
  proto::JobEvent::KindCase expected_kind = proto::JobEvent::kWarning;
  if (row.GetInteger(1) >= 0) {
    entry.frame_index = row.GetInteger(1);
    if (row.GetInteger(2) >= 0) entry.call_index = row.GetInteger(2);
    expected_kind = entry.call_index ? proto::JobEvent::kImageBegin : proto::JobEvent::kFrameEnd;
  }
  const std::string serialized_event = row.GetBlob(4);
  proto::JobEvent event;
  if (ComputeEventChecksum(serialized_event) == row.GetInteger(5) &&
      event.ParseFromString(serialized_event) && event.kind_case() == expected_kind) {
    entry.event = std::move(event);
  }
  return entry;
}

std::optional<absl::Time> DecodeTime(int64_t unix_micros) {
  return unix_micros == 0 ? std::nullopt : std::optional(absl::FromUnixMicros(unix_micros));
}

int64_t EncodeTime(std::optional<absl::Time> time) { return time ? absl::ToUnixMicros(*time) : 0; }

}  // namespace

absl::StatusOr<std::unique_ptr<JobStore>> JobStore::Open(const fs::path& state_directory) {
  const fs::path jobs_directory = state_directory / "jobs";
  ASSIGN_OR_RETURN(std::unique_ptr<SqliteDatabase> database,
                   state_directory.empty()
                       ? CreateInMemoryJobDatabase()
                       : OpenJobDatabase(state_directory / "jobs.sqlite", jobs_directory));
  return std::unique_ptr<JobStore>(
      new JobStore(jobs_directory, state_directory.empty() ? "" : state_directory / "assets",
                   std::move(database)));
}

absl::StatusOr<uint32_t> JobStore::ReadLastJobId() {
  const absl::MutexLock lock(&mutex_);
  uint32_t job_id = 0;
  RETURN_IF_ERROR(database_->ExecuteStatement(
      "SELECT seq FROM sqlite_sequence WHERE name = 'jobs'", {},
      [&](const SqliteDatabase::Row& row) { job_id = row.GetInteger(0); }));
  return job_id;
}

absl::StatusOr<std::vector<JobRecord>> JobStore::ReadRecords() {
  const absl::MutexLock lock(&mutex_);
  std::vector<JobRecord> records;
  RETURN_IF_ERROR(database_->ExecuteStatement(
      "SELECT id, owner, name, scene, frames, submission_unix_micros, priority, global_priority,"
      "  state, reason, start_unix_micros, end_unix_micros, progress_millionths, active_micros,"
      "  checkpoint_bytes FROM jobs",
      {}, [&](const SqliteDatabase::Row& row) {
        records.push_back({.id = static_cast<uint32_t>(row.GetInteger(0)),
                           .owner_id = static_cast<job::UserId>(row.GetInteger(1)),
                           .name = row.GetBlob(2),
                           .scene_name = row.GetBlob(3),
                           .frame_count = static_cast<uint32_t>(row.GetInteger(4)),
                           .submission_time = absl::FromUnixMicros(row.GetInteger(5)),
                           .priority = static_cast<int>(row.GetInteger(6)),
                           .global_priority = static_cast<int>(row.GetInteger(7)),
                           .state = static_cast<job::JobState>(row.GetInteger(8)),
                           .reason = row.GetBlob(9),
                           .start_time = DecodeTime(row.GetInteger(10)),
                           .end_time = DecodeTime(row.GetInteger(11)),
                           .progress = static_cast<double>(row.GetInteger(12)) / 1e6,
                           .active_seconds = static_cast<double>(row.GetInteger(13)) / 1e6,
                           .checkpoint_bytes = static_cast<uint64_t>(row.GetInteger(14))});
      }));
  for (JobRecord& record : records) {
    ASSIGN_OR_RETURN(record.totals, SumLog(record.id));
  }
  return records;
}

absl::StatusOr<JobRecord::Totals> JobStore::ReadTotals(uint32_t job_id) {
  const absl::MutexLock lock(&mutex_);
  return SumLog(job_id);
}

absl::StatusOr<JobRecord::Totals> JobStore::SumLog(uint32_t job_id) {
  JobRecord::Totals totals;
  RETURN_IF_ERROR(database_->ExecuteStatement(
      "SELECT sum(call = -1), sum(failed),"
      "  total(bytes) + (SELECT length(bundle) FROM inputs WHERE job = ?1),"
      "  (SELECT event FROM log WHERE job = ?1 AND failed ORDER BY position LIMIT 1) "
      "FROM log WHERE job = ?1",
      {job_id}, [&](const SqliteDatabase::Row& row) {
        totals.frames_ended = row.GetInteger(0);
        totals.frames_failed = row.GetInteger(1);
        totals.file_bytes = row.GetInteger(2);
        if (proto::JobEvent event; event.ParseFromString(row.GetBlob(3))) {
          totals.first_error = GetFirstLine(event.frame_end().error_message());
        }
      }));
  return totals;
}

template <typename Message>
absl::StatusOr<Message> JobStore::ReadMessage(const char* query, uint32_t job_id) {
  const absl::MutexLock lock(&mutex_);
  Message message;
  bool is_parsed = false;
  RETURN_IF_ERROR(database_->ExecuteStatement(query, {job_id}, [&](const SqliteDatabase::Row& row) {
    is_parsed = message.ParseFromString(row.GetBlob(0));
  }));
  if (!is_parsed) {
    return DataLossError("the inputs of job {} are missing or corrupt in the job store", job_id);
  }
  return message;
}

absl::StatusOr<proto::JobOptions> JobStore::ReadOptions(uint32_t job_id) {
  return ReadMessage<proto::JobOptions>("SELECT options FROM inputs WHERE job = ?", job_id);
}

absl::StatusOr<proto::SourceBundle> JobStore::ReadBundle(uint32_t job_id) {
  return ReadMessage<proto::SourceBundle>("SELECT bundle FROM inputs WHERE job = ?", job_id);
}

absl::StatusOr<absl::Time> JobStore::ReadSubmissionTime(uint32_t job_id) {
  const absl::MutexLock lock(&mutex_);
  int64_t unix_micros = 0;
  RETURN_IF_ERROR(database_->ExecuteStatement(
      "SELECT submission_unix_micros FROM jobs WHERE id = ?", {job_id},
      [&](const SqliteDatabase::Row& row) { unix_micros = row.GetInteger(0); }));
  return absl::FromUnixMicros(unix_micros);
}

bool JobStore::HasJobDirectory(uint32_t job_id) const {
  std::error_code error;
  return fs::exists(GetJobDirectory(job_id), error);
}

absl::Status JobStore::AddJob(const JobRecord& record, const proto::Job& job) {
  const absl::MutexLock lock(&mutex_);
  RETURN_IF_ERROR(database_->CheckFileIsLinked());
  const int64_t now_micros = absl::ToUnixMicros(record.submission_time);
  return database_->RunTransaction([&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    // If the clock was set back, earlier jobs move back too, which keeps the submission order.
    int64_t latest_micros = 0;
    RETURN_IF_ERROR(database_->ExecuteStatement(
        "SELECT max(submission_unix_micros) FROM jobs", {},
        [&](const SqliteDatabase::Row& row) { latest_micros = row.GetInteger(0); }));
    if (latest_micros >= now_micros) {
      RETURN_IF_ERROR(database_->ExecuteStatement(
          "UPDATE jobs SET submission_unix_micros = submission_unix_micros - ?",
          {latest_micros - now_micros + 1'000'000}));
    }
    RETURN_IF_ERROR(database_->ExecuteStatement(
        "INSERT INTO jobs (id, owner, name, scene, frames, submission_unix_micros) "
        "VALUES (?, ?, ?, ?, ?, ?)",
        {record.id, record.owner_id, record.name, record.scene_name, record.frame_count,
         now_micros}));
    RETURN_IF_ERROR(WriteState(record));
    return database_->ExecuteStatement(
        "INSERT INTO inputs VALUES (?, ?, ?)",
        {record.id, job.options().SerializeAsString(), job.bundle().SerializeAsString()});
  });
}

absl::Status JobStore::UpdateJob(const JobRecord& record) {
  const absl::MutexLock lock(&mutex_);
  return database_->RunTransaction(
      [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return WriteState(record); });
}

absl::Status JobStore::RequeueFrames(const JobRecord& record,
                                     const std::set<uint32_t>& frame_indices, bool include_failed) {
  const absl::MutexLock lock(&mutex_);
  return database_->RunTransaction([&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (include_failed) {
      RETURN_IF_ERROR(
          database_->ExecuteStatement("DELETE FROM log WHERE job = ? AND failed", {record.id}));
    }
    for (const uint32_t frame_index : frame_indices) {
      RETURN_IF_ERROR(database_->ExecuteStatement(
          "DELETE FROM log WHERE job = ? AND frame = ? AND call = -1", {record.id, frame_index}));
    }
    return WriteState(record);
  });
}

absl::StatusOr<bool> JobStore::HasOutdatedFrames(uint32_t job_id) {
  const absl::MutexLock lock(&mutex_);
  bool has_outdated_frames = false;
  RETURN_IF_ERROR(database_->ExecuteStatement(
      "SELECT 1 FROM log WHERE job = ? AND call = -1 AND renderer_revision != ? LIMIT 1",
      {job_id, kRendererRevision},
      [&](const SqliteDatabase::Row&) { has_outdated_frames = true; }));
  return has_outdated_frames;
}

absl::Status JobStore::RequeueOutdatedFrames(uint32_t job_id) {
  const absl::MutexLock lock(&mutex_);
  return database_->RunTransaction([&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return database_->ExecuteStatement(
        "DELETE FROM log WHERE job = ? AND (call = -1 OR frame = -1) AND renderer_revision != ?",
        {job_id, kRendererRevision});
  });
}

absl::Status JobStore::RemoveOutdatedImages(uint32_t job_id, uint32_t frame_index) {
  const absl::MutexLock lock(&mutex_);
  return database_->ExecuteStatement(
      "DELETE FROM log WHERE job = ? AND frame = ? AND call >= 0 AND renderer_revision != ? "
      "RETURNING call",
      {job_id, frame_index, kRendererRevision}, [&](const SqliteDatabase::Row& row) {
        unlink(
            GetImagePath(job_id, {frame_index, static_cast<uint32_t>(row.GetInteger(0))}).c_str());
      });
}

absl::Status JobStore::WriteState(const JobRecord& record) {
  return database_->ExecuteStatement(
      "UPDATE jobs SET priority = ?, global_priority = ?, state = ?, reason = ?,"
      "  start_unix_micros = ?, end_unix_micros = ?, progress_millionths = ?, active_micros = ?,"
      "  checkpoint_bytes = ? WHERE id = ?",
      {record.priority, record.global_priority, static_cast<int64_t>(record.state), record.reason,
       EncodeTime(record.start_time), EncodeTime(record.end_time),
       std::lround(record.progress * 1e6), std::lround(record.active_seconds * 1e6),
       static_cast<int64_t>(record.checkpoint_bytes), record.id});
}

absl::Status JobStore::RemoveJob(uint32_t job_id) {
  // The images are deleted first, since on a full disk the transaction needs the free space.
  std::error_code error;
  fs::remove_all(GetJobDirectory(job_id), error);
  if (error) {
    return absl::ErrnoToStatus(error.value(),
                               fmt::format("cannot remove {}", GetJobDirectory(job_id).string()));
  }
  // A directory that outlived its row in a power failure would prevent the next start.
  if (fs::exists(jobs_directory_, error)) RETURN_IF_ERROR(sys::SyncDirectory(jobs_directory_));
  const absl::MutexLock lock(&mutex_);
  RETURN_IF_ERROR(database_->RunTransaction([&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return database_->ExecuteStatement("DELETE FROM jobs WHERE id = ?", {job_id});
  }));
  // This frees the job's space now. If it fails, as on a full disk, a later checkpoint does.
  database_->ExecuteScript("PRAGMA wal_checkpoint(TRUNCATE)").IgnoreError();
  return absl::OkStatus();
}

absl::Status JobStore::PrepareJobDirectory(uint32_t job_id) {
  for (const fs::path& directory : {jobs_directory_, GetJobDirectory(job_id)}) {
    if (mkdir(directory.c_str(), 0700) != 0 && errno != EEXIST) {
      return SystemError("cannot create the directory {}", directory.string());
    }
  }
  sys::AtomicFile::RemoveStaleTempFiles(GetJobDirectory(job_id));
  return sys::SyncDirectory(jobs_directory_);
}

fs::path JobStore::GetImagePath(uint32_t job_id, const proto::ImageBegin& image) const {
  return GetImagePath(job_id, {image.frame_index(), image.call_index()});
}

fs::path JobStore::GetImagePath(uint32_t job_id, ImageKey key) const {
  return GetJobDirectory(job_id) / fmt::format("{}-{}", key.frame_index, key.call_index);
}

absl::StatusOr<std::vector<fs::path>> JobStore::FindImagesByDigest(job::UserId owner_id,
                                                                   const std::string& digest) {
  const absl::MutexLock lock(&mutex_);
  std::vector<fs::path> paths;
  RETURN_IF_ERROR(database_->ExecuteStatement(
      "SELECT job, frame, call FROM log JOIN jobs ON job = id "
      "WHERE image_digest = ? AND owner = ? ORDER BY position DESC LIMIT 3",
      {digest, owner_id}, [&](const SqliteDatabase::Row& row) {
        paths.push_back(GetImagePath(
            row.GetInteger(0),
            {static_cast<uint32_t>(row.GetInteger(1)), static_cast<uint32_t>(row.GetInteger(2))}));
      }));
  return paths;
}

absl::Status JobStore::AppendLogEntry(uint32_t job_id, const proto::JobEvent& event,
                                      uint64_t file_bytes) {
  const std::string serialized_event = event.SerializeAsString();
  const int64_t checksum = ComputeEventChecksum(serialized_event);
  int64_t frame = -1;
  int64_t call = -1;
  if (event.has_image_begin()) {
    RETURN_IF_ERROR(sys::SyncDirectory(GetJobDirectory(job_id)));
    frame = event.image_begin().frame_index();
    call = event.image_begin().call_index();
  } else if (event.has_frame_end()) {
    frame = event.frame_end().frame_index();
  } else {
    call = checksum;
  }
  // If a power failure loses the entry, the next run reuses the image file by its digest.
  const absl::MutexLock lock(&mutex_);
  return database_->ExecuteStatement(
      "INSERT OR REPLACE INTO log VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      {job_id, frame, call, event.frame_end().status_code() == 0 ? 0 : 1,
       static_cast<int64_t>(file_bytes), serialized_event, kRendererRevision, checksum,
       event.image_begin().digest()});
}

absl::StatusOr<std::vector<JobStore::LogEntry>> JobStore::ReadLog(uint32_t job_id,
                                                                  int64_t after_position) {
  const absl::MutexLock lock(&mutex_);
  std::vector<LogEntry> entries;
  RETURN_IF_ERROR(database_->ExecuteStatement(
      "SELECT position, frame, call, renderer_revision, event, event_checksum FROM log "
      "WHERE job = ? AND position > ? ORDER BY position LIMIT 64",
      {job_id, after_position},
      [&](const SqliteDatabase::Row& row) { entries.push_back(ParseLogEntry(row)); }));
  for (LogEntry& entry : entries) {
    if (!entry.event || !entry.event->has_frame_end() ||
        entry.event->frame_end().status_code() != 0) {
      continue;
    }
    ASSIGN_OR_RETURN(const bool is_incomplete, HasUnloggedImage(job_id, *entry.frame_index));
    if (is_incomplete) entry.event.reset();
  }
  return entries;
}

// The call indices of a successful frame are consecutive from 0. A FrameEnd does not record their
// count, so a missing last entry is detected by its image file.
absl::StatusOr<bool> JobStore::HasUnloggedImage(uint32_t job_id, uint32_t frame_index) {
  uint32_t entry_count = 0;
  uint32_t end_call_index = 0;
  RETURN_IF_ERROR(
      database_->ExecuteStatement("SELECT count(*), ifnull(max(call) + 1, 0) FROM log WHERE job = "
                                  "? AND frame = ? AND call >= 0",
                                  {job_id, frame_index}, [&](const SqliteDatabase::Row& row) {
                                    entry_count = row.GetInteger(0);
                                    end_call_index = row.GetInteger(1);
                                  }));
  std::error_code error;
  return entry_count != end_call_index ||
         fs::exists(GetImagePath(job_id, {frame_index, entry_count}), error);
}

absl::StatusOr<job::IntervalSet> JobStore::ReadEndedFrames(uint32_t job_id) {
  const absl::MutexLock lock(&mutex_);
  job::IntervalSet ended_frames;
  RETURN_IF_ERROR(database_->ExecuteStatement(
      "SELECT frame FROM log WHERE job = ? AND call = -1", {job_id},
      [&](const SqliteDatabase::Row& row) { ended_frames.Insert(row.GetInteger(0)); }));
  return ended_frames;
}

absl::StatusOr<int64_t> JobStore::ReadLastLogPosition() {
  const absl::MutexLock lock(&mutex_);
  int64_t position = 0;
  RETURN_IF_ERROR(database_->ExecuteStatement(
      "SELECT max(position) FROM log", {},
      [&](const SqliteDatabase::Row& row) { position = row.GetInteger(0); }));
  return position;
}

absl::Status JobStore::ReadDiagnostics(uint32_t job_id,
                                       absl::FunctionRef<void(const proto::JobEvent&)> visit) {
  return ReadEvents(
      "SELECT event FROM log WHERE job = ? AND (failed OR frame = -1) ORDER BY position", {job_id},
      visit);
}

absl::StatusOr<std::vector<proto::ImageBegin>> JobStore::ReadImages(uint32_t job_id, ImageKey start,
                                                                    int max_count, bool reverse) {
  std::vector<proto::ImageBegin> images;
  RETURN_IF_ERROR(ReadEvents(
      reverse ? "SELECT event FROM log WHERE job = ? AND (frame, call) < (?, ?) AND +frame >= 0"
                "  AND call >= 0 ORDER BY frame DESC, call DESC LIMIT ?"
              : "SELECT event FROM log WHERE job = ? AND (frame, call) >= (?, ?)"
                "  AND call >= 0 ORDER BY frame, call LIMIT ?",
      {job_id, start.frame_index, start.call_index, max_count},
      [&](const proto::JobEvent& event) { images.push_back(event.image_begin()); }));
  if (reverse) std::ranges::reverse(images);
  return images;
}

absl::Status JobStore::ReadEvents(const char* query, SqliteDatabase::Parameters parameters,
                                  absl::FunctionRef<void(const proto::JobEvent&)> visit) {
  const absl::MutexLock lock(&mutex_);
  proto::JobEvent event;
  return database_->ExecuteStatement(query, parameters, [&](const SqliteDatabase::Row& row) {
    if (event.ParseFromString(row.GetBlob(0))) visit(event);
  });
}

}  // namespace tessera::store
