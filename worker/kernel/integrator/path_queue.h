// The state that a path carries from one vertex to the next, beside its ray.
#pragma once

#include <cstdint>

#include "worker/kernel/sampler/sobol.h"
#include "worker/kernel/soa.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

struct PathState {
  SobolSampler sampler;
  // With which the previous vertex sampled the ray. It is infinite if light sampling could not have
  // generated the ray: from the camera, or from a perfectly specular lobe.
  VFloat bsdf_pdf;
  VFloat3 receiver_normal;  // of the previous vertex; see Receiver
};

// Is indexed as the RayQueue of the paths is.
class PathQueue {
 public:
  SIMD_INLINE PathState Load(int index) const {
    return {{pixel_seeds_.Load(index), sample_indices_.Load(index)},
            bsdf_pdfs_.Load(index),
            receiver_normals_.Load(index)};
  }

  // Stores the selected `lanes` consecutively from `index`.
  SIMD_INLINE void CompressStore(int index, VMask lanes, const PathState& state) {
    pixel_seeds_.CompressStore(index, lanes, state.sampler.pixel_seed);
    sample_indices_.CompressStore(index, lanes, state.sampler.sample_index);
    bsdf_pdfs_.CompressStore(index, lanes, state.bsdf_pdf);
    receiver_normals_.CompressStore(index, lanes, state.receiver_normal);
  }

  // Calls `permute(arrays...)` for all its arrays.
  template <typename Permutation>
  SIMD_INLINE void Permute(const Permutation& permute) {
    permute(pixel_seeds_, sample_indices_, bsdf_pdfs_, receiver_normals_);
  }

 private:
  SoaArray<int32_t> pixel_seeds_;
  SoaArray<int32_t> sample_indices_;
  SoaArray<float> bsdf_pdfs_;
  SoaArray3 receiver_normals_;
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
