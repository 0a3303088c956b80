// The inputs and results of the paths that the path integrator traces together.
#pragma once

#include <cstdint>

#include "worker/kernel/sampler/sobol.h"
#include "worker/kernel/soa.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

// A path is one sample of one pixel. The arrays are indexed by the path's camera ray.
struct PathBatch {
  SIMD_INLINE void StoreSampler(int index, const SobolSampler& sampler) {
    pixel_seeds.Store(index, sampler.pixel_seed);
    sample_indices.Store(index, sampler.sample_index);
  }
  SIMD_INLINE SobolSampler LoadSampler(int index) const {
    return {pixel_seeds.Load(index), sample_indices.Load(index)};
  }

  // The inputs.
  SoaArray<int32_t> pixel_seeds;
  SoaArray<int32_t> sample_indices;
  bool needs_aovs = false;
  bool is_background_transparent = false;

  // The radiance that was scattered zero times, once, and more often. Each is finite.
  SoaArray3 emission;
  SoaArray3 direct;
  SoaArray3 indirect;
  SoaArray<float> alpha;
  // Of the first hit, and 0 for a miss. Set only with `needs_aovs`.
  SoaArray3 albedo;
  SoaArray3 normal;  // the shading normal, in render space
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
