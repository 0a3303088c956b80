// Decides which of the runnable jobs are active. The others are queued, and hold no memory. Like
// the scheduler, it has no threads, clock or I/O.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <tuple>

#include "coordinator/schedule/job_policy.h"

namespace tessera::schedule {

class JobQueue {
 public:
  // Once this many jobs are active, only a user with no active job gets another.
  static constexpr size_t kTargetActiveJobs = 32;
  static constexpr size_t kMaxActiveJobs = 256;

  // Adds the job, or replaces its policy. Lower IDs are older.
  void SetJob(uint32_t job_id, const JobPolicy& policy);
  // Does nothing if the job is absent.
  void RemoveJob(uint32_t job_id);

  // Returns the jobs that should be active. Users take turns, each with their next job by priority
  // and age. A job is skipped if it would bring the sum of `get_memory_bytes` over `memory_bytes`,
  // unless it is the first. The time does not depend on the number of queued jobs.
  std::set<uint32_t> SelectActiveJobs(uint64_t memory_bytes,
                                      absl::FunctionRef<uint64_t(uint32_t)> get_memory_bytes) const;

 private:
  // The negated global priority, the negated priority, and the job ID.
  using SortKey = std::tuple<int64_t, int64_t, uint32_t>;
  static SortKey MakeSortKey(uint32_t job_id, const JobPolicy& policy) {
    return {-int64_t{policy.global_priority}, -int64_t{policy.priority}, job_id};
  }

  absl::flat_hash_map<uint32_t, JobPolicy> policies_;
  std::map<uint32_t, std::set<SortKey>> jobs_by_user_;
};

}  // namespace tessera::schedule
