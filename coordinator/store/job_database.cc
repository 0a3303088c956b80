#include "coordinator/store/job_database.h"

#include <absl/strings/numbers.h>
#include <absl/time/clock.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "common/base/sha256.h"
#include "coordinator/store/asset_migration.h"
#include "proto/job.pb.h"

namespace tessera::store {
namespace {

namespace fs = std::filesystem;

// A new database is created with this schema and then migrated, like an existing one. Blobs are
// serialized messages of proto/job.proto.
constexpr const char* kSchemaVersion1 = R"(
  CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    scene BLOB, frames INTEGER, priority INTEGER, state INTEGER, reason BLOB);
  CREATE TABLE inputs (
    job INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
    options BLOB, bundle BLOB);
  CREATE TABLE log (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    job INTEGER REFERENCES jobs ON DELETE CASCADE,
    frame INTEGER,  -- the frame index; -1 for a warning
    call INTEGER,   -- the index of the `render` call; -1 for a FrameEnd; a hash for a warning
    failed INTEGER, bytes INTEGER, event BLOB,
    UNIQUE (job, frame, call));
  CREATE INDEX log_by_job ON log (job);
)";

constexpr const char* kColumnsOfVersion2 = R"(
  ALTER TABLE jobs ADD COLUMN submission_unix_micros INTEGER;
  ALTER TABLE log ADD COLUMN renderer_revision INTEGER DEFAULT 0;
  ALTER TABLE log ADD COLUMN event_checksum INTEGER;
)";

// The jobs of earlier versions belong to the administrator, whose ID is 0. A time of 0 is unknown.
constexpr const char* kChangesOfVersion3 = R"(
  CREATE TABLE users (
    id INTEGER PRIMARY KEY,
    name BLOB,
    secret_digest BLOB,  -- empty for a removed user
    secret_version INTEGER,
    quota_bytes INTEGER);  -- -1 for the default
  ALTER TABLE jobs ADD COLUMN name BLOB;
  ALTER TABLE jobs ADD COLUMN owner INTEGER DEFAULT 0;
  ALTER TABLE jobs ADD COLUMN global_priority INTEGER DEFAULT 0;
  ALTER TABLE jobs ADD COLUMN start_unix_micros INTEGER DEFAULT 0;
  ALTER TABLE jobs ADD COLUMN end_unix_micros INTEGER DEFAULT 0;
  ALTER TABLE jobs ADD COLUMN progress_millionths INTEGER DEFAULT 0;
  ALTER TABLE jobs ADD COLUMN active_micros INTEGER DEFAULT 0;
  ALTER TABLE jobs ADD COLUMN checkpoint_bytes INTEGER DEFAULT 0;
  UPDATE jobs SET global_priority = priority;
  CREATE INDEX jobs_by_submission ON jobs (submission_unix_micros);
  ALTER TABLE log ADD COLUMN image_digest BLOB;
  CREATE INDEX log_by_image_digest ON log (image_digest);
  CREATE TABLE worker_usage (
    job INTEGER REFERENCES jobs ON DELETE CASCADE,
    worker BLOB, thread_micros INTEGER, pixels INTEGER,
    PRIMARY KEY (job, worker)) WITHOUT ROWID;
  CREATE TABLE actions (
    job INTEGER REFERENCES jobs ON DELETE CASCADE,
    unix_micros INTEGER, user_name BLOB, description BLOB);
  CREATE INDEX actions_by_job ON actions (job);
)";

absl::StatusOr<int64_t> ReadSchemaVersion(SqliteDatabase& database) {
  int64_t version = 0;
  RETURN_IF_ERROR(database.ExecuteStatement(
      "PRAGMA user_version", {},
      [&](const SqliteDatabase::Row& row) { version = row.GetInteger(0); }));
  return version;
}

absl::StatusOr<std::set<uint32_t>> ReadJobIds(SqliteDatabase& database) {
  std::set<uint32_t> job_ids;
  RETURN_IF_ERROR(database.ExecuteStatement(
      "SELECT id FROM jobs", {},
      [&](const SqliteDatabase::Row& row) { job_ids.insert(row.GetInteger(0)); }));
  return job_ids;
}

// Returns the earliest modification time of `directory` and its files, or InfiniteFuture().
absl::Time FindEarliestModificationTime(const fs::path& directory) {
  const auto read_modification_time = [](const fs::path& path) {
    struct stat status = {};
    return stat(path.c_str(), &status) == 0 ? absl::TimeFromTimespec(status.st_mtim)
                                            : absl::InfiniteFuture();
  };
  absl::Time earliest = read_modification_time(directory);
  std::error_code error;
  for (const fs::path& path : fs::directory_iterator(directory, error)) {
    earliest = std::min(earliest, read_modification_time(path));
  }
  return earliest;
}

// Version 1 has no submission times. A job was submitted before any of its files was written, and
// before the next job; the 1 s between jobs keeps their order despite a client's network latency.
absl::Status EstimateSubmissionTimes(SqliteDatabase& database, const fs::path& jobs_directory) {
  ASSIGN_OR_RETURN(const std::set<uint32_t> job_ids, ReadJobIds(database));
  absl::Time submission_time = absl::Now();
  for (const uint32_t job_id : std::vector(job_ids.rbegin(), job_ids.rend())) {
    submission_time =
        std::min(submission_time - absl::Seconds(1),
                 FindEarliestModificationTime(jobs_directory / std::to_string(job_id)));
    RETURN_IF_ERROR(
        database.ExecuteStatement("UPDATE jobs SET submission_unix_micros = ? WHERE id = ?",
                                  {absl::ToUnixMicros(submission_time), job_id}));
  }
  return absl::OkStatus();
}

absl::Status MigrateToVersion2(SqliteDatabase& database, const fs::path& jobs_directory) {
  RETURN_IF_ERROR(database.ExecuteScript(kColumnsOfVersion2));
  absl::Status status;
  RETURN_IF_ERROR(database.ExecuteStatement(
      "SELECT position, event FROM log", {}, [&](const SqliteDatabase::Row& row) {
        if (!status.ok()) return;
        status =
            database.ExecuteStatement("UPDATE log SET event_checksum = ? WHERE position = ?",
                                      {ComputeEventChecksum(row.GetBlob(1)), row.GetInteger(0)});
      }));
  RETURN_IF_ERROR(status);
  // Version 1 keys a warning by std::hash, which differs between standard libraries.
  RETURN_IF_ERROR(database.ExecuteStatement(
      "UPDATE OR REPLACE log SET call = event_checksum WHERE frame = -1"));
  return EstimateSubmissionTimes(database, jobs_directory);
}

absl::Status MigrateToVersion3(SqliteDatabase& database) {
  RETURN_IF_ERROR(database.ExecuteScript(kChangesOfVersion3));
  absl::Status status;
  proto::JobEvent event;
  RETURN_IF_ERROR(database.ExecuteStatement(
      "SELECT position, event FROM log WHERE frame >= 0 AND call >= 0", {},
      [&](const SqliteDatabase::Row& row) {
        if (!status.ok() || !event.ParseFromString(row.GetBlob(1))) return;
        status = database.ExecuteStatement("UPDATE log SET image_digest = ? WHERE position = ?",
                                           {event.image_begin().digest(), row.GetInteger(0)});
      }));
  return status;
}

// `version` is 0 for an empty database.
absl::Status MigrateSchema(SqliteDatabase& database, int64_t version,
                           const fs::path& jobs_directory) {
  if (version == kJobSchemaVersion) return absl::OkStatus();
  // With auto_vacuum, removing a job frees its disk space.
  if (version == 0) RETURN_IF_ERROR(database.ExecuteScript("PRAGMA auto_vacuum = FULL; VACUUM"));
  return database.RunTransaction([&] {
    if (version < 1) RETURN_IF_ERROR(database.ExecuteScript(kSchemaVersion1));
    if (version < 2) RETURN_IF_ERROR(MigrateToVersion2(database, jobs_directory));
    RETURN_IF_ERROR(MigrateToVersion3(database));
    RETURN_IF_ERROR(MoveBundleFilesToAssets(database, jobs_directory.parent_path() / "assets"));
    return database.ExecuteScript(fmt::format("PRAGMA user_version = {}", kJobSchemaVersion));
  });
}

// A job's row is committed before its directory is created, and deleted after its directory is, so
// a directory without a row means that the database has lost jobs.
absl::Status CheckJobDirectories(const fs::path& database_path, const fs::path& jobs_directory,
                                 const std::set<uint32_t>& job_ids) {
  std::set<uint32_t> orphan_ids;
  std::error_code error;
  for (const fs::path& path : fs::directory_iterator(jobs_directory, error)) {
    uint32_t job_id = 0;
    if (absl::SimpleAtoi(path.filename().native(), &job_id) && !job_ids.contains(job_id)) {
      orphan_ids.insert(job_id);
    }
  }
  if (error) {
    return absl::ErrnoToStatus(error.value(),
                               fmt::format("cannot read {}", jobs_directory.string()));
  }
  if (orphan_ids.empty()) return absl::OkStatus();
  return DataLossError(
      "{0} is missing, empty or out of date: it has no record of the jobs with these directories "
      "in {1}: {2}. Restore {0} from a backup that has them; or, to start without those jobs, move "
      "their directories out of {1}",
      database_path.string(), jobs_directory.string(), fmt::join(orphan_ids, ", "));
}

}  // namespace

absl::StatusOr<std::unique_ptr<SqliteDatabase>> OpenJobDatabase(const fs::path& database_path,
                                                                const fs::path& jobs_directory) {
  // Scenes and images are private to the owner, whatever the mode of the state directory.
  if (mkdir(jobs_directory.c_str(), 0700) != 0 && errno != EEXIST) {
    return SystemError("cannot create the directory {}", jobs_directory.string());
  }
  // This precedes opening, since SQLite deletes the write-ahead log of an empty database.
  constexpr uintmax_t kMinDatabaseBytes = 512;
  if (std::error_code error; fs::file_size(database_path, error) < kMinDatabaseBytes || error) {
    RETURN_IF_ERROR(CheckJobDirectories(database_path, jobs_directory, {}));
  }
  const int descriptor = open(database_path.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
  if (descriptor < 0) return SystemError("cannot open {}", database_path.string());
  close(descriptor);

  ASSIGN_OR_RETURN(std::unique_ptr<SqliteDatabase> database, SqliteDatabase::Open(database_path));
  ASSIGN_OR_RETURN(const int64_t version, ReadSchemaVersion(*database));
  if (version > kJobSchemaVersion) {
    return FailedPreconditionError("{} was written by a later version of Tessera",
                                   database_path.string());
  }
  std::set<uint32_t> job_ids;
  if (version > 0) {
    ASSIGN_OR_RETURN(job_ids, ReadJobIds(*database));
  }
  RETURN_IF_ERROR(CheckJobDirectories(database_path, jobs_directory, job_ids));
  RETURN_IF_ERROR(MigrateSchema(*database, version, jobs_directory));
  return database;
}

absl::StatusOr<std::unique_ptr<SqliteDatabase>> CreateInMemoryJobDatabase() {
  ASSIGN_OR_RETURN(std::unique_ptr<SqliteDatabase> database, SqliteDatabase::Open(":memory:"));
  RETURN_IF_ERROR(MigrateSchema(*database, 0, {}));
  return database;
}

int64_t ComputeEventChecksum(std::string_view serialized_event) {
  return std::stoll(ComputeSha256(serialized_event).substr(0, 15), nullptr, 16);
}

}  // namespace tessera::store
