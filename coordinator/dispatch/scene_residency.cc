#include "coordinator/dispatch/scene_residency.h"

#include <algorithm>
#include <utility>

namespace tessera::dispatch {

void SceneResidency::AddReference(const job::HashedScene& scene) {
  const auto entry = scenes_.try_emplace(scene.digest(), SceneEntry{scene.serialized_size()}).first;
  ++entry->second.reference_count;
}

std::set<schedule::WorkerId> SceneResidency::RemoveReference(const std::string& digest) {
  if (--scenes_.at(digest).reference_count > 0) return {};
  std::set<schedule::WorkerId> worker_ids = std::move(scenes_.extract(digest).mapped().worker_ids);
  for (const schedule::WorkerId worker_id : worker_ids) {
    std::erase(resident_digests_.at(worker_id), digest);
  }
  return worker_ids;
}

bool SceneResidency::IsResident(schedule::WorkerId worker_id, const std::string& digest) const {
  return scenes_.at(digest).worker_ids.contains(worker_id);
}

std::vector<std::string> SceneResidency::MakeResident(schedule::WorkerId worker_id,
                                                      const std::string& digest,
                                                      const std::set<std::string>& pinned_digests) {
  std::vector<std::string>& resident_digests = resident_digests_[worker_id];
  size_t total_bytes = scenes_.at(digest).size_bytes;
  for (const std::string& resident : resident_digests) {
    total_bytes += scenes_.at(resident).size_bytes;
  }

  std::vector<std::string> evicted_digests;
  for (const std::string& candidate : std::vector(resident_digests)) {
    if (resident_digests.size() < kMaxResidentScenes && total_bytes <= kMaxResidentBytes) break;
    if (pinned_digests.contains(candidate)) continue;
    SceneEntry& entry = scenes_.at(candidate);
    total_bytes -= entry.size_bytes;
    entry.worker_ids.erase(worker_id);
    std::erase(resident_digests, candidate);
    evicted_digests.push_back(candidate);
  }
  scenes_.at(digest).worker_ids.insert(worker_id);
  resident_digests.push_back(digest);
  return evicted_digests;
}

std::vector<std::string> SceneResidency::EvictAll(schedule::WorkerId worker_id) {
  std::vector<std::string> digests = std::move(resident_digests_[worker_id]);
  resident_digests_.erase(worker_id);
  for (const std::string& digest : digests) scenes_.at(digest).worker_ids.erase(worker_id);
  std::ranges::reverse(digests);
  return digests;
}

}  // namespace tessera::dispatch
