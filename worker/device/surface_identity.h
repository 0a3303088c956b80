// Identifies the surface that a camera ray hits, for the id AOV and for Cryptomatte.
#pragma once

#include <absl/container/inlined_vector.h>

#include <array>
#include <cstdint>

#include "common/image/channel.h"
#include "worker/accel/compiled_scene.h"

namespace tessera::device {

// The fields are as in kernel::HitQueue.
struct SurfaceIdentity {
  bool operator==(const SurfaceIdentity&) const = default;

  int32_t label = kernel::kInvalidIndex;
  int32_t mesh_instance = kernel::kInvalidIndex;
  uint32_t object_id = 0;
};

// Returns the value of the id AOV: a positive integer that a float represents exactly.
float ComputeSurfaceId(const accel::CompiledScene& scene, const SurfaceIdentity& surface);

// Counts the samples of one pixel by name. The counts do not depend on the order of the samples.
class CryptomatteCoverage {
 public:
  struct Entry {
    uint32_t id = 0;
    int sample_count = 0;
  };

  void AddSample(const accel::CompiledScene& scene, const SurfaceIdentity& surface);

  // Returns the entries of `layer` that have the most samples, in descending order. Unused ranks
  // are 0.
  std::array<Entry, image::kCryptomatteRankCount> GetRanks(int layer) const;

 private:
  std::array<absl::InlinedVector<Entry, 2>, image::kCryptomatteLayerCount> layers_;
};

}  // namespace tessera::device
