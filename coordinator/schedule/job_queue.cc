#include "coordinator/schedule/job_queue.h"

#include <algorithm>
#include <vector>

namespace tessera::schedule {

void JobQueue::SetJob(uint32_t job_id, const JobPolicy& policy) {
  RemoveJob(job_id);
  policies_[job_id] = policy;
  jobs_by_user_[policy.user_id].insert(MakeSortKey(job_id, policy));
}

void JobQueue::RemoveJob(uint32_t job_id) {
  const auto entry = policies_.find(job_id);
  if (entry == policies_.end()) return;
  const auto user_jobs = jobs_by_user_.find(entry->second.user_id);
  user_jobs->second.erase(MakeSortKey(job_id, entry->second));
  if (user_jobs->second.empty()) jobs_by_user_.erase(user_jobs);
  policies_.erase(entry);
}

std::set<uint32_t> JobQueue::SelectActiveJobs(
    uint64_t memory_bytes, absl::FunctionRef<uint64_t(uint32_t)> get_memory_bytes) const {
  // The negated global priority, the job's index among its user's jobs, and the job ID.
  std::vector<std::tuple<int64_t, size_t, uint32_t>> candidates;
  for (const auto& [user_id, keys] : jobs_by_user_) {
    auto key = keys.begin();
    for (size_t turn = 0; turn < std::min(keys.size(), kTargetActiveJobs); ++turn, ++key) {
      candidates.emplace_back(std::get<0>(*key), turn, std::get<2>(*key));
    }
  }
  std::ranges::sort(candidates);

  std::set<uint32_t> job_ids;
  uint64_t total_bytes = 0;
  for (const auto& [negated_priority, turn, job_id] : candidates) {
    if (job_ids.size() >= (turn == 0 ? kMaxActiveJobs : kTargetActiveJobs)) continue;
    const uint64_t job_bytes = get_memory_bytes(job_id);
    if (!job_ids.empty() && job_bytes > memory_bytes - std::min(total_bytes, memory_bytes))
      continue;
    total_bytes += job_bytes;
    job_ids.insert(job_id);
  }
  return job_ids;
}

}  // namespace tessera::schedule
