// The parts of the job store that record who did what: users, actions and the workers' shares.

#include <algorithm>
#include <cmath>

#include "coordinator/store/job_store.h"

namespace tessera::store {
namespace {

int64_t ToMicros(double seconds) { return std::llround(seconds * 1e6); }
double ToSeconds(int64_t micros) { return static_cast<double>(micros) / 1e6; }

}  // namespace

absl::Status JobStore::SaveProgress(const JobRecord& record, const UsageByWorkerName& usage) {
  const absl::MutexLock lock(&mutex_);
  return database_->RunTransaction(
      [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
        for (const auto& [worker_name, worker_usage] : usage) {
          RETURN_IF_ERROR(database_->ExecuteStatement(
              "INSERT INTO worker_usage VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE "
              "SET thread_micros = thread_micros + ?3, pixels = pixels + ?4",
              {record.id, worker_name, ToMicros(worker_usage.thread_seconds),
               worker_usage.pixel_count}));
        }
        return WriteState(record);
      },
      /*is_durable=*/false);
}

absl::Status JobStore::AppendAction(uint32_t job_id, const proto::JobHistory::Action& action) {
  const absl::MutexLock lock(&mutex_);
  return database_->ExecuteStatement(
      "INSERT INTO actions VALUES (?, ?, ?, ?)",
      {job_id, ToMicros(action.time()), action.user(), action.description()});
}

absl::StatusOr<std::vector<proto::JobHistory::Action>> JobStore::ReadActions(uint32_t job_id) {
  const absl::MutexLock lock(&mutex_);
  std::vector<proto::JobHistory::Action> actions;
  RETURN_IF_ERROR(database_->ExecuteStatement(
      "SELECT unix_micros, user_name, description FROM actions WHERE job = ? ORDER BY rowid",
      {job_id}, [&](const SqliteDatabase::Row& row) {
        proto::JobHistory::Action& action = actions.emplace_back();
        action.set_time(ToSeconds(row.GetInteger(0)));
        action.set_user(row.GetBlob(1));
        action.set_description(row.GetBlob(2));
      }));
  return actions;
}

absl::StatusOr<UsageByWorkerName> JobStore::ReadWorkerUsage(uint32_t job_id) {
  const absl::MutexLock lock(&mutex_);
  UsageByWorkerName usage;
  RETURN_IF_ERROR(database_->ExecuteStatement(
      "SELECT worker, thread_micros, pixels FROM worker_usage WHERE job = ?", {job_id},
      [&](const SqliteDatabase::Row& row) {
        usage[row.GetBlob(0)] = {ToSeconds(row.GetInteger(1)), row.GetInteger(2)};
      }));
  return usage;
}

absl::StatusOr<std::map<job::UserId, double>> JobStore::ReadThreadSecondsByOwner() {
  const absl::MutexLock lock(&mutex_);
  std::map<job::UserId, double> seconds_by_owner;
  RETURN_IF_ERROR(database_->ExecuteStatement(
      "SELECT owner, total(thread_micros) FROM worker_usage JOIN jobs ON job = id GROUP BY owner",
      {}, [&](const SqliteDatabase::Row& row) {
        seconds_by_owner[row.GetInteger(0)] = ToSeconds(row.GetInteger(1));
      }));
  return seconds_by_owner;
}

absl::StatusOr<std::vector<UserRecord>> JobStore::ReadUsers() {
  const absl::MutexLock lock(&mutex_);
  std::vector<UserRecord> records;
  RETURN_IF_ERROR(database_->ExecuteStatement(
      "SELECT id, name, secret_version, secret_digest, quota_bytes FROM users", {},
      [&](const SqliteDatabase::Row& row) {
        UserRecord& record = records.emplace_back();
        record.user = {static_cast<job::UserId>(row.GetInteger(0)), row.GetBlob(1),
                       static_cast<uint32_t>(row.GetInteger(2))};
        record.secret_digest = row.GetBlob(3);
        if (row.GetInteger(4) >= 0) record.quota_bytes = row.GetInteger(4);
      }));
  return records;
}

absl::Status JobStore::WriteUser(const UserRecord& record) {
  const absl::MutexLock lock(&mutex_);
  RETURN_IF_ERROR(database_->CheckFileIsLinked());
  const int64_t quota_bytes =
      record.quota_bytes ? static_cast<int64_t>(std::min<uint64_t>(*record.quota_bytes, INT64_MAX))
                         : -1;
  return database_->RunTransaction([&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return database_->ExecuteStatement("INSERT OR REPLACE INTO users VALUES (?, ?, ?, ?, ?)",
                                       {record.user.id, record.user.name, record.secret_digest,
                                        record.user.secret_version, quota_bytes});
  });
}

}  // namespace tessera::store
