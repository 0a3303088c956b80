// What decides a job's share of the workers, of the evaluation threads and of the coordinator's
// memory.
#pragma once

#include <cstdint>
#include <utility>

namespace tessera::schedule {

// The jobs of the highest `global_priority` are served first. Among those, each user gets an equal
// share, which goes to that user's jobs of the highest `priority`.
struct JobPolicy {
  uint32_t user_id = 0;
  int global_priority = 0;
  int priority = 0;
  bool is_paused = false;

  // Jobs with equal keys divide one share.
  using ShareKey = std::pair<int, uint32_t>;
  ShareKey share_key() const { return {global_priority, user_id}; }

  // Returns whether this job is served before `other`, whatever each has consumed.
  bool Outranks(const JobPolicy& other) const {
    return global_priority > other.global_priority ||
           (share_key() == other.share_key() && priority > other.priority);
  }
};

}  // namespace tessera::schedule
