// Boxes for the mesh BVH builder, whose time goes into merging them: each corner is one vector.
#pragma once

#include <bit>
#include <cstdint>

#include "common/math/aabb.h"

namespace tessera::accel {

// The compiler's own vectors, which need no dispatch: every target has 128 bits.
using Float32x4 = float __attribute__((vector_size(16)));
using Int32x4 = int32_t __attribute__((vector_size(16)));

inline Float32x4 Min(Float32x4 a, Float32x4 b) { return a < b ? a : b; }
inline Float32x4 Max(Float32x4 a, Float32x4 b) { return a > b ? a : b; }

inline Float32x4 ToVector(const Array<float, 3>& point) {
  return Float32x4{point[0], point[1], point[2], 0};
}

// Only the first three lanes are coordinates.
struct VectorBox {
  static VectorBox MakeEmpty() {
    return {Float32x4{} + math::kInfinity, Float32x4{} - math::kInfinity};
  }

  void Extend(const VectorBox& other) {
    lower = Min(lower, other.lower);
    upper = Max(upper, other.upper);
  }
  void Extend(Float32x4 point) { Extend({point, point}); }

  float ComputeHalfArea() const {
    const Float32x4 size = upper - lower;
    const Float32x4 faces = size * __builtin_shufflevector(size, size, 1, 2, 0, 3);
    return faces[0] + faces[1] + faces[2];
  }

  int FindLongestAxis() const {
    const Float32x4 size = upper - lower;
    if (size[0] >= size[1] && size[0] >= size[2]) return 0;
    return size[1] >= size[2] ? 1 : 2;
  }

  Float32x4 lower;
  Float32x4 upper;
};

// A box with an index, whose bits are the fourth lane of the upper corner.
struct BuildItem {
  static BuildItem Create(VectorBox bounds, uint32_t index) {
    bounds.lower[3] = 0;
    bounds.upper[3] = std::bit_cast<float>(index);
    return {bounds};
  }

  uint32_t GetIndex() const { return std::bit_cast<Int32x4>(box.upper)[3]; }

  // Returns twice the center, with 0 in the fourth lane.
  Float32x4 GetCentroid() const {
    return box.lower +
           std::bit_cast<Float32x4>(std::bit_cast<Int32x4>(box.upper) & Int32x4{-1, -1, -1, 0});
  }

  VectorBox box;
};

}  // namespace tessera::accel
