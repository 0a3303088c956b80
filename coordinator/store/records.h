// The rows of jobs.sqlite, as the rest of the coordinator sees them.
#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "coordinator/job/job_state.h"
#include "coordinator/job/user.h"

namespace tessera::store {

struct JobRecord {
  uint32_t id = 0;
  job::UserId owner_id = job::kAdministratorId;
  // Empty if the job is named after its scene.
  std::string name;
  std::string scene_name;
  uint32_t frame_count = 0;
  absl::Time submission_time;

  // See schedule::JobPolicy.
  int priority = 0;
  int global_priority = 0;
  job::JobState state = job::JobState::kRunning;  // never kQueued
  // The error that failed or paused the entire job.
  std::string reason;
  // Of the first run, and of a finished job. Schema version 2 has neither.
  std::optional<absl::Time> start_time;
  std::optional<absl::Time> end_time;

  // The completed fraction, which includes the checkpoints of unfinished images.
  double progress = 0;
  // The time that has counted toward the job's time limit.
  double active_seconds = 0;
  uint64_t checkpoint_bytes = 0;

  // Derived from the job's log.
  struct Totals {
    uint32_t frames_ended = 0;
    uint32_t frames_failed = 0;
    // Of the images and the source bundle.
    uint64_t file_bytes = 0;
    // The first line of the error of the frame that failed first.
    std::string first_error;
  };
  Totals totals;

  uint64_t disk_bytes() const { return totals.file_bytes + checkpoint_bytes; }
};

// The work that one worker did for a job.
struct WorkerUsage {
  double thread_seconds = 0;
  int64_t pixel_count = 0;

  void operator+=(const WorkerUsage& other) {
    thread_seconds += other.thread_seconds;
    pixel_count += other.pixel_count;
  }
};
using UsageByWorkerName = std::map<std::string, WorkerUsage>;

struct UserRecord {
  job::User user;
  // Empty for a removed user, whose jobs may remain.
  std::string secret_digest;
  // Unset for the coordinator's default.
  std::optional<uint64_t> quota_bytes;

  bool is_removed() const { return secret_digest.empty(); }
};

inline std::string GetFirstLine(const std::string& text) { return text.substr(0, text.find('\n')); }

}  // namespace tessera::store
