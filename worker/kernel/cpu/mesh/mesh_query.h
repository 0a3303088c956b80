// The input and the result of a query on a scene's triangles, which its traversals share.
#pragma once

#include <cstdint>
#include <limits>

#include "worker/kernel/kernel_scene.h"
#include "worker/kernel/ray_stream.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

// Greater than every instance index, so that it loses every tie.
inline constexpr int32_t kNoInstance = std::numeric_limits<int32_t>::max();

// Non-negative floats are ordered as their bits are. A box is culled only if a ray enters it this
// many units in the last place after it leaves it or ends, which covers the rounding of both.
inline constexpr int32_t kBoxToleranceUlps = 24;

// The closest hit so far of each ray: the least (distance, instance, triangle).
struct MeshHits {
  SoaArray<float> distances;    // before any hit, the ray's t_max
  SoaArray<int32_t> instances;  // kNoInstance before any hit
  // These are valid only after a hit, and not in an any-hit query.
  SoaArray<int32_t> triangles;
  SoaArray<int32_t> placements;
  Array<SoaArray<float>, 2> barycentrics;
  SoaArray3 normals;  // the cross product of two edges, in the placement's object space
};

struct MeshQuery {
  // Whether every hit in `placement` counts, so that AcceptsHit need not be called.
  SIMD_INLINE bool AcceptsAll(const MeshPlacement& placement) const {
    return (placement.surface_kinds & ~surface_kinds) == 0 && skipped_hits == nullptr;
  }
  SIMD_INLINE bool AcceptsAny(const MeshPlacement& placement) const {
    return (placement.surface_kinds & surface_kinds) != 0;
  }

  SIMD_INLINE int32_t GetPlacementIndex(const MeshPlacement& placement) const {
    return static_cast<int32_t>(&placement - scene.triangles.placements.data());
  }

  // Whether the triangle is of a kind that the query asks for, and opaque to the ray at `ray_index`
  // at the point with these barycentric coordinates.
  bool AcceptsHit(int ray_index, int32_t instance_index, int32_t triangle,
                  Array<float, 2> barycentrics) const;

  const KernelScene& scene;
  const RayStream& stream;
  uint8_t surface_kinds;  // kOpaqueSurface, kDielectricSurface or both
  bool stops_at_any_hit;
  MeshHits& hits;
  const MeshHits* skipped_hits = nullptr;  // If set, each ray ignores its triangle in these.
};

// One triangle of a leaf of a bottom level.
struct LeafTriangle {
  static SIMD_INLINE LeafTriangle FromLeaf(const BottomLevelBvh& bvh, MeshNodeRef leaf, int slot) {
    return {bvh.coordinates + size_t{kCoordinatesPerTriangle} * leaf.GetFirstItem() + slot,
            leaf.GetItemCount()};
  }

  SIMD_INLINE const float* GetCoordinate(int vertex, size_t axis) const {
    return first_coordinate + (3 * vertex + axis) * row_length;
  }

  // `axes` has the axes that become x, y and z.
  template <typename Real>
  SIMD_INLINE Vec3<Real> LoadVertex(int vertex, const Array<uint8_t, 3>& axes) const {
    return {Real(*GetCoordinate(vertex, axes[0])), Real(*GetCoordinate(vertex, axes[1])),
            Real(*GetCoordinate(vertex, axes[2]))};
  }

  // In double, since the products nearly cancel for a thin triangle.
  SIMD_INLINE Array<float, 3> ComputeNormal() const {
    constexpr Array<uint8_t, 3> kAxes = {0, 1, 2};
    const Vec3<double> first = LoadVertex<double>(0, kAxes);
    const Vec3<double> normal =
        Cross(LoadVertex<double>(1, kAxes) - first, LoadVertex<double>(2, kAxes) - first);
    return {static_cast<float>(normal.x), static_cast<float>(normal.y),
            static_cast<float>(normal.z)};
  }

  const float* first_coordinate;
  size_t row_length;
};

// Prefetches a node, or most of a leaf's coordinates.
SIMD_INLINE void PrefetchChild(const void* child) {
#pragma GCC unroll 4
  for (int offset = 0; offset < 256; offset += 64)
    __builtin_prefetch(static_cast<const char*>(child) + offset);
}

// Returns the axes that ShearedRay takes as x, y and z.
constexpr Array<uint8_t, 3> GetShearAxes(int dominant_axis) {
  const auto z = static_cast<uint8_t>(dominant_axis);
  return {static_cast<uint8_t>(z == 2 ? 0 : z + 1), static_cast<uint8_t>(z == 0 ? 2 : z - 1), z};
}

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
