// The states of a job, and their names in tables, JSON and metrics.
#pragma once

#include <array>
#include <cstdint>

#include "proto/job.pb.h"

namespace tessera::job {

// The job store contains these values, except kQueued: a queued job is stored as kRunning.
enum class JobState : uint8_t {
  kQueued = 0,
  kRunning = 1,
  kPaused = 2,
  kDone = 3,
  kFailed = 4,
  kCancelled = 5,
};

inline constexpr std::array kJobStates = {JobState::kQueued, JobState::kRunning,
                                          JobState::kPaused, JobState::kDone,
                                          JobState::kFailed, JobState::kCancelled};

// Returns false if `state` is queued, running or paused.
inline bool IsFinished(JobState state) { return state >= JobState::kDone; }

// Returns "failed" for a value that is not an enumerator.
inline const char* GetJobStateName(JobState state) {
  switch (state) {
    case JobState::kQueued:
      return "queued";
    case JobState::kRunning:
      return "running";
    case JobState::kPaused:
      return "paused";
    case JobState::kDone:
      return "done";
    case JobState::kCancelled:
      return "cancelled";
    default:
      return "failed";
  }
}

// Decodes `job.state()`, which is a name because `tessera jobs --json` prints the message.
inline JobState GetJobState(const proto::JobList::Job& job) {
  for (const JobState state : kJobStates) {
    if (job.state() == GetJobStateName(state)) return state;
  }
  return JobState::kFailed;
}

}  // namespace tessera::job
