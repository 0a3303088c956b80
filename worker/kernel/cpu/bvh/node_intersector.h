// The three tests of BVH boxes: against rays, against a frustum and against a box. Each takes a
// vector of boxes, so it serves both for many queries on one box and for one query on a node's
// children.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "worker/kernel/bvh.h"
#include "worker/kernel/ray.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

// A box in each lane.
struct VAabb {
  static SIMD_INLINE VAabb Broadcast(const Aabb& box) {
    return {VFloat3::Broadcast(box.lower), VFloat3::Broadcast(box.upper)};
  }

  // Loads the bounds of the children from `slot` on.
  static SIMD_INLINE VAabb LoadChildren(const BvhNode& node, int slot) {
    const auto load = [&](int axis, bool is_upper) SIMD_LAMBDA {
      return VFloat::Load(node.GetPlanes(BvhNode::GetPlaneOffset(axis, is_upper), slot));
    };
    return {{load(0, false), load(1, false), load(2, false)},
            {load(0, true), load(1, true), load(2, true)}};
  }

  VFloat3 lower;
  VFloat3 upper;
};

// A NodeRef in each lane.
struct VNodeRef {
  static SIMD_INLINE VNodeRef LoadChildren(const BvhNode& node, int slot) {
    return {VInt::Load(node.GetChildBits(slot))};
  }

  SIMD_INLINE VMask IsInner() const { return bits > 0; }
  SIMD_INLINE VMask IsLeaf() const { return bits < 0; }

  VInt bits;
};

// The slab test. If `kIsSorted`, the rays cross `box.lower` before `box.upper` on each axis, and an
// empty box is rejected.
template <bool kIsSorted>
SIMD_INLINE Interval IntersectSlabs(const VAabb& box, const VFloat3& origin,
                                    const VFloat3& inverse_direction) {
  VFloat3 t_lower = (box.lower - origin) * inverse_direction;
  VFloat3 t_upper = (box.upper - origin) * inverse_direction;
  const auto make_interval = [](VFloat a, VFloat b) SIMD_LAMBDA {
    return kIsSorted ? Interval{a, b} : MakeSortedInterval(a, b);
  };
  return make_interval(t_lower.x, t_upper.x)
      .Intersect(make_interval(t_lower.y, t_upper.y))
      .Intersect(make_interval(t_lower.z, t_upper.z));
}

SIMD_INLINE Interval IntersectAabb(const Aabb& box, const RayPacket& ray) {
  return IntersectSlabs<false>(VAabb::Broadcast(box), ray.origin, ray.inverse_direction);
}

// One ray in every lane. The signs of its direction select a node's near and far planes, which
// saves sorting their distances.
class BroadcastRay {
 public:
  SIMD_INLINE BroadcastRay(const RayPacket& packet, int lane)
      : origin_(BroadcastLane(packet.origin, lane)),
        inverse_direction_(BroadcastLane(packet.inverse_direction, lane)),
        near_offsets_{ComputeNearOffset(packet.inverse_direction.x, lane),
                      ComputeNearOffset(packet.inverse_direction.y, lane),
                      ComputeNearOffset(packet.inverse_direction.z, lane)} {}

  // Returns the distances between which the ray is inside each child from `slot` on.
  SIMD_INLINE Interval IntersectChildren(const BvhNode& node, int slot) const {
    const auto load = [&](int axis, bool is_far) SIMD_LAMBDA {
      return VFloat::Load(node.GetPlanes(BvhNode::GetPlaneOffset(axis, is_far), slot) +
                          (is_far ? -near_offsets_[axis] : near_offsets_[axis]));
    };
    return IntersectSlabs<true>({{load(0, false), load(1, false), load(2, false)},
                                 {load(0, true), load(1, true), load(2, true)}},
                                origin_, inverse_direction_);
  }

 private:
  // Returns the offset from a node's lower planes to those that the ray crosses first.
  static SIMD_INLINE ptrdiff_t ComputeNearOffset(const VFloat& inverse_direction, int lane) {
    const ptrdiff_t sign_mask = std::bit_cast<int32_t>(ExtractLane(inverse_direction, lane)) >> 31;
    return sign_mask & BvhNode::GetPlaneOffset(0, true);
  }

  static SIMD_INLINE VFloat3 BroadcastLane(const VFloat3& vector, int lane) {
    return {ExtractLane(vector.x, lane), ExtractLane(vector.y, lane), ExtractLane(vector.z, lane)};
  }

  VFloat3 origin_;
  VFloat3 inverse_direction_;
  std::array<ptrdiff_t, 3> near_offsets_;
};

SIMD_INLINE VMask OverlapsAabb(const VAabb& a, const VAabb& b) {
  return (a.lower.x <= b.upper.x) & (a.upper.x >= b.lower.x) & (a.lower.y <= b.upper.y) &
         (a.upper.y >= b.lower.y) & (a.lower.z <= b.upper.z) & (a.upper.z >= b.lower.z);
}

// The range of the origins and directions of some packets, for each lane.
struct RayPacketBounds {
  static SIMD_INLINE RayPacketBounds MakeEmpty() {
    return {VAabb::Broadcast({}), VAabb::Broadcast({})};
  }

  SIMD_INLINE void Extend(const RayPacket& ray, VMask lanes) {
    const auto extend = [&](VAabb& box, const VFloat3& p) SIMD_LAMBDA {
      box = {Select(lanes,
                    VFloat3{Min(p.x, box.lower.x), Min(p.y, box.lower.y), Min(p.z, box.lower.z)},
                    box.lower),
             Select(lanes,
                    VFloat3{Max(p.x, box.upper.x), Max(p.y, box.upper.y), Max(p.z, box.upper.z)},
                    box.upper)};
    };
    extend(origins, ray.origin);
    extend(directions, ray.direction);
  }

  VAabb origins;
  VAabb directions;
};

// Bounds a set of rays by interval arithmetic, after Boulos, Wald and Shirley, "Geometric and
// arithmetic culling methods for entire ray packets" (2006). It is conservative, rounding included:
// it never culls a box that IntersectAabb accepts for one of the rays.
class Frustum {
 public:
  SIMD_INLINE void InitFromBounds(const RayPacketBounds& bounds) {
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; ++axis) InitAxis(axis, bounds);
    has_mixed_signs_ =
        axes_[0].has_mixed_signs || axes_[1].has_mixed_signs || axes_[2].has_mixed_signs;
  }

  SIMD_INLINE void InitFromPacket(const RayPacket& ray, VMask lanes) {
    RayPacketBounds bounds = RayPacketBounds::MakeEmpty();
    bounds.Extend(ray, lanes);
    InitFromBounds(bounds);
  }

  // Returns the part of `range` in which a ray may be inside each child from `slot` on.
  SIMD_INLINE Interval IntersectChildren(const BvhNode& node, int slot, Interval range) const {
    return has_mixed_signs_ ? IntersectPlanes<true>(node, slot, range)
                            : IntersectPlanes<false>(node, slot, range);
  }

 private:
  struct Axis {
    // The planes that the rays cross first and last, as BvhNode::GetPlaneOffset identifies them.
    int32_t near_plane_offset;
    int32_t far_plane_offset;
    float near_origin;
    float near_inverse_direction;
    float far_origin;
    float far_inverse_direction;
    // If the rays go both ways, each plane only delays entry to the box, and neither bounds the
    // exit.
    bool has_mixed_signs;
  };

  SIMD_INLINE void InitAxis(int axis, const RayPacketBounds& bounds) {
    const std::array origins = {ReduceMin(bounds.origins.lower[axis]),
                                ReduceMax(bounds.origins.upper[axis])};
    const auto invert = [](float x) { return 1 / (std::abs(x) < kMinDivisor ? kMinDivisor : x); };
    const std::array inverses = {invert(ReduceMin(bounds.directions.lower[axis])),
                                 invert(ReduceMax(bounds.directions.upper[axis]))};
    const int negative = inverses[1] < 0 ? 1 : 0;
    axes_[axis] = {BvhNode::GetPlaneOffset(axis, negative == 1),
                   BvhNode::GetPlaneOffset(axis, negative == 0),
                   origins[negative ^ 1],
                   inverses[negative ^ 1],
                   origins[negative],
                   inverses[negative],
                   inverses[0] < 0 && negative == 0};
  }

  template <bool kMayHaveMixedSigns>
  SIMD_INLINE Interval IntersectPlanes(const BvhNode& node, int slot, Interval range) const {
#pragma GCC unroll 3
    for (int index = 0; index < 3; ++index) {
      const Axis& axis = axes_[index];
      const VFloat near_planes = VFloat::Load(node.GetPlanes(axis.near_plane_offset, slot));
      const VFloat far_planes = VFloat::Load(node.GetPlanes(axis.far_plane_offset, slot));
      const VFloat t_far = (far_planes - axis.far_origin) * axis.far_inverse_direction;
      range.t_enter =
          Max(range.t_enter, (near_planes - axis.near_origin) * axis.near_inverse_direction);
      if (kMayHaveMixedSigns && axis.has_mixed_signs) {
        range.t_enter = Max(range.t_enter, t_far);
      } else {
        range.t_exit = Min(range.t_exit, t_far);
      }
    }
    return range;
  }

  std::array<Axis, 3> axes_;
  bool has_mixed_signs_;
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
