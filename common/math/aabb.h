// An axis-aligned box, which may be empty or unbounded.
#pragma once

#include <algorithm>
#include <limits>

#include "common/base/array.h"
#include "common/math/vector3.h"

namespace tessera::math {

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();
// The length of an unbounded ray. Its square is still a finite float.
inline constexpr float kMaxRayDistance = 1e18F;

struct Aabb {
  static Aabb Infinite() {
    return {{-kInfinity, -kInfinity, -kInfinity}, {kInfinity, kInfinity, kInfinity}};
  }

  // Returns the box from `lower_corner` to `upper_corner`, padded to cover the rounding error of
  // ray tests.
  static Aabb FromPaddedCorners(Vector3 lower_corner, Vector3 upper_corner) {
    double max_magnitude = 0;
    for (const double bound : {lower_corner.x, lower_corner.y, lower_corner.z, upper_corner.x,
                               upper_corner.y, upper_corner.z}) {
      if (std::abs(bound) < kMaxRayDistance)
        max_magnitude = std::max(max_magnitude, std::abs(bound));
    }
    Aabb box = Infinite();
    for (int axis = 0; axis < 3; ++axis) {
      if (lower_corner[axis] > -kMaxRayDistance)
        box.lower[axis] = static_cast<float>(lower_corner[axis] - max_magnitude * 0x1p-16);
      if (upper_corner[axis] < kMaxRayDistance)
        box.upper[axis] = static_cast<float>(upper_corner[axis] + max_magnitude * 0x1p-16);
    }
    return box;
  }

  bool empty() const { return lower[0] > upper[0] || lower[1] > upper[1] || lower[2] > upper[2]; }
  bool is_bounded() const { return ComputeHalfArea() < kInfinity; }
  float GetCenter(int axis) const { return 0.5F * (lower[axis] + upper[axis]); }
  float ComputeHalfArea() const {
    const float x = upper[0] - lower[0];
    const float y = upper[1] - lower[1];
    const float z = upper[2] - lower[2];
    return x * y + y * z + z * x;
  }

  void Extend(const Aabb& other) {
    for (int axis = 0; axis < 3; ++axis) {
      lower[axis] = std::min(lower[axis], other.lower[axis]);
      upper[axis] = std::max(upper[axis], other.upper[axis]);
    }
  }
  void ClipTo(const Aabb& other) {
    for (int axis = 0; axis < 3; ++axis) {
      lower[axis] = std::max(lower[axis], other.lower[axis]);
      upper[axis] = std::min(upper[axis], other.upper[axis]);
    }
  }
  bool Overlaps(Aabb other) const {
    other.ClipTo(*this);
    return !other.empty();
  }

  Array<float, 3> lower = {kInfinity, kInfinity, kInfinity};
  Array<float, 3> upper = {-kInfinity, -kInfinity, -kInfinity};
};

}  // namespace tessera::math
