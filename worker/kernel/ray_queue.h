// The rays of one bounce with their path state. Those that are added to a Film must be in ascending
// order of pixel index.
#pragma once

#include "worker/kernel/geometry/volume_stack.h"
#include "worker/kernel/soa.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

struct RayQueue {
  // The state that all rays from one point share.
  struct SpawnPoint {
    VFloat3 origin;
    VInt pixel_index;
    VInt primitive;
    VInt medium;
  };

  // Returns the lanes of the vector at `index` that hold rays.
  SIMD_INLINE VMask GetValidLanes(int index) const { return VMask::FirstN(count - index); }

  SIMD_INLINE void Append(VMask lanes, const SpawnPoint& spawn_point, const VFloat3& direction,
                          const VFloat3& throughput) {
    const int index = count;
    const auto store_all = [&](const auto& store) SIMD_LAMBDA {
#pragma GCC unroll 3
      for (int axis = 0; axis < 3; ++axis) {
        store(origins.components[axis], spawn_point.origin[axis]);
        store(directions.components[axis], direction[axis]);
        store(throughputs.components[axis], throughput[axis]);
      }
      store(pixel_indices, spawn_point.pixel_index);
      store(origin_primitives, spawn_point.primitive);
      store(media, spawn_point.medium);
    };
    if (lanes.All()) {
      store_all([&](auto& array, auto vector) SIMD_LAMBDA { array.Store(index, vector); });
      count += kSimdWidth;
    } else {
      store_all([&](auto& array, auto vector)
                    SIMD_LAMBDA { vector.CompressStore(lanes, &array.values[index]); });
      count += lanes.CountTrue();
    }
  }

  // Returns the volumes that the `lanes` at `index` are in. `ray_depth` is their `depth`.
  SIMD_INLINE VolumeStack LoadVolumeStack(int index, VMask lanes, int ray_depth) const {
    return ray_depth == 0 ? VolumeStack::MakeEmpty() : volume_stacks.Load(index, lanes);
  }

  // Copies only the rays that `other` holds.
  SIMD_INLINE void CopyFrom(const RayQueue& other, bool has_volume_stacks) {
    count = 0;
    for (int index = 0; index < other.count; index += kSimdWidth) {
      const VMask all = VMask::FirstN(kSimdWidth);
      if (has_volume_stacks)
        volume_stacks.CompressStore(index, all, other.volume_stacks.Load(index, all));
      Append(all,
             {other.origins.Load(index), other.pixel_indices.Load(index),
              other.origin_primitives.Load(index), other.media.Load(index)},
             other.directions.Load(index), other.throughputs.Load(index));
    }
    count = other.count;
    depth = other.depth;
  }

  // Calls `permute(arrays...)` for the arrays that rays still need once they have been traced.
  template <typename Permutation>
  SIMD_INLINE void Permute(const Permutation& permute, bool has_volume_stacks) {
    permute(origins, directions, throughputs, pixel_indices);
    if (has_volume_stacks) permute(volume_stacks);
  }

  SoaArray3 origins;
  SoaArray3 directions;
  SoaArray3 throughputs;
  SoaArray<int32_t> pixel_indices;
  SoaArray<int32_t> origin_primitives;  // HitQueue::primitives of the hit that each ray leaves
  SoaArray<int32_t> media;              // see geometry/medium.h
  int depth;                            // the number of bounces before these rays
  int count;
  // Set by an integrator that needs them, before it appends the rays.
  VolumeStackArray volume_stacks;
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
