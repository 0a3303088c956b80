// The coordinator's model of the scenes that each worker has in memory. A scene stays resident
// while any image uses it, unless the worker needs the capacity. The caller sends the uploads and
// evictions to the workers. Not thread-safe.
#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "coordinator/job/render_request.h"
#include "coordinator/schedule/scheduler.h"

namespace tessera::dispatch {

class SceneResidency {
 public:
  // The capacity of one worker. Only pinned scenes can make a worker exceed it.
  static constexpr size_t kMaxResidentScenes = 8;
  static constexpr size_t kMaxResidentBytes = size_t{256} << 20;

  // Records that one more image uses `scene`.
  void AddReference(const job::HashedScene& scene);
  // Undoes AddReference. After the last reference, returns the workers that must evict the scene.
  std::set<schedule::WorkerId> RemoveReference(const std::string& digest);

  // These two require that the scene is referenced.
  bool IsResident(schedule::WorkerId worker_id, const std::string& digest) const;
  // Records an upload. Returns the digests of the scenes that the worker must evict before it:
  // the oldest that are not in `pinned_digests`.
  std::vector<std::string> MakeResident(schedule::WorkerId worker_id, const std::string& digest,
                                        const std::set<std::string>& pinned_digests);
  // Records that the worker has no scenes. Returns the digests of those that it had, newest first.
  std::vector<std::string> EvictAll(schedule::WorkerId worker_id);

 private:
  struct SceneEntry {
    size_t size_bytes;
    int reference_count = 0;
    std::set<schedule::WorkerId> worker_ids;
  };

  std::map<std::string, SceneEntry> scenes_;
  // The digests of each worker's scenes, oldest first.
  std::map<schedule::WorkerId, std::vector<std::string>> resident_digests_;
};

}  // namespace tessera::dispatch
