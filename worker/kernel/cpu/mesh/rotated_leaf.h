// A copy of a leaf's triangles, with the axes rotated as ShearedRay requires. Its rows have a fixed
// length, so a loop over many rays needs one register to address them, and not nine.
#pragma once

#include <cstdint>

#include "worker/kernel/cpu/mesh/mesh_query.h"
#include "worker/kernel/cpu/mesh/slot_vector.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

class RotatedLeaf {
 public:
  SIMD_INLINE RotatedLeaf(const LeafTriangle& first_triangle, const Array<uint8_t, 3>& axes) {
#pragma GCC unroll 9
    for (int row = 0; row < kCoordinatesPerTriangle; ++row) {
      for (int slot = 0; slot < kMaxLeafTriangles; slot += kSlotsPerVector) {
        hn::Store(LoadSlots(first_triangle.GetCoordinate(row / 3, axes[row % 3]) + slot),
                  SlotFloatTag(), &rows_[row][slot]);
      }
    }
  }

  template <typename Real>
  SIMD_INLINE Vec3<Real> LoadVertex(int slot, int vertex) const {
    return {Real(rows_[3 * vertex][slot]), Real(rows_[3 * vertex + 1][slot]),
            Real(rows_[3 * vertex + 2][slot])};
  }

  // Bounds the difference in any coordinate between two vertices of the first `triangle_count`.
  SIMD_INLINE float MeasureExtent(int triangle_count) const {
    SlotFloats radius = BroadcastToSlots(0.0F);
    for (int vector = 0; vector < kSlotVectorCount; ++vector) {
      SlotFloats slot_radius = BroadcastToSlots(0.0F);
#pragma GCC unroll 9
      for (int row = 0; row < kCoordinatesPerTriangle; ++row) {
        const SlotFloats offset =
            LoadSlots(&rows_[row][vector * kSlotsPerVector]) - BroadcastToSlots(rows_[row % 3][0]);
        slot_radius = hn::Max(slot_radius, hn::Abs(offset));
      }
      const auto is_used = GetSlotIndices(vector) < BroadcastToSlots(triangle_count);
      radius =
          hn::Max(radius, hn::IfThenElseZero(hn::RebindMask(SlotFloatTag(), is_used), slot_radius));
    }
    return 2 * hn::GetLane(hn::MaxOfLanes(SlotFloatTag(), radius));
  }

 private:
  alignas(32) Array<Array<float, kMaxLeafTriangles>, kCoordinatesPerTriangle> rows_;
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
