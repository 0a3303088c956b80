// A bounding volume hierarchy with 16 children to a node, so that one or two vectors test them all.
// accel/bvh_builder_sah.h builds it, and cpu/bvh/ traverses it.
//
// Each leaf is one item, and its box is part of what defines a hit: a ray visits a leaf exactly
// when it intersects that box within its t_max. So neither the shape of the tree nor the traversal
// algorithm can change a pixel.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/base/array.h"
#include "common/base/array_view.h"
#include "common/math/aabb.h"

namespace tessera::kernel {

using math::Aabb;
using math::kInfinity;
using math::kMaxRayDistance;

inline constexpr int kBvhWidth = 16;
inline constexpr int kMaxBvhDepth = 32;

// An item and its bounds. What `index` refers to depends on the BVH; see KernelScene.
struct PrimRef {
  Aabb bounds;
  int32_t index;
};

// A child of a node: an inner node, a leaf, or nothing. The root is no node's child, so 0 is free
// to mean an unused slot.
struct NodeRef {
  static NodeRef FromNodeIndex(int32_t node_index) { return {node_index}; }
  static NodeRef FromLeafIndex(int32_t leaf_index) { return {~leaf_index}; }

  bool IsInner() const { return bits > 0; }
  bool IsLeaf() const { return bits < 0; }
  int32_t GetNodeIndex() const { return bits; }
  int32_t GetLeafIndex() const { return ~bits; }

  int32_t bits = 0;
};

class alignas(64) BvhNode {
 public:
  // Identifies one side of the children's boxes on one axis, for GetPlanes.
  static int32_t GetPlaneOffset(int axis, bool is_upper) {
    return (3 * static_cast<int>(is_upper) + axis) * kBvhWidth;
  }

  // These return the values of all slots from `slot` on, for vector loads.
  const float* GetPlanes(int32_t plane_offset, int slot) const {
    return &planes_[plane_offset + slot];
  }
  const int32_t* GetChildBits(int slot) const { return &children_[slot]; }

  NodeRef GetChild(int slot) const { return {children_[slot]}; }

  Aabb GetChildBounds(int slot) const {
    const auto get = [&](int axis, bool is_upper) {
      return planes_[GetPlaneOffset(axis, is_upper) + slot];
    };
    return {{get(0, false), get(1, false), get(2, false)},
            {get(0, true), get(1, true), get(2, true)}};
  }

  void SetChild(int slot, NodeRef child) { children_[slot] = child.bits; }

  // An unused slot must have empty bounds.
  void SetChildBounds(int slot, const Aabb& bounds) {
    for (int axis = 0; axis < 3; ++axis) {
      planes_[GetPlaneOffset(axis, false) + slot] = bounds.lower[axis];
      planes_[GetPlaneOffset(axis, true) + slot] = bounds.upper[axis];
    }
  }

 private:
  Array<float, size_t{6} * kBvhWidth> planes_;
  Array<int32_t, kBvhWidth> children_;
};

struct Bvh {
  // Items outside the tree, which every ray tests: the unbounded ones, or the only one.
  ArrayView<PrimRef> unbounded_refs;
  // The root is the first. Empty if there is no tree.
  ArrayView<BvhNode> nodes;
  // The bounds of the tree.
  Aabb bounds;
};

}  // namespace tessera::kernel
