// One ray in the space of one level of the mesh BVH. It is prepared with a coordinate in each lane
// of a vector, since an incoherent ray enters about as many levels as it visits leaves.
#pragma once

#include <cstdint>

#include "worker/kernel/cpu/mesh/mesh_query.h"
#include "worker/kernel/cpu/mesh/slot_vector.h"
#include "worker/kernel/geometry/triangle_intersect.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

// The lanes are x, y, z and one that is unused.
using PointTag = hn::FixedTag<float, 4>;
using PointVector = hn::Vec<PointTag>;
using StoredPoint = Array<float, 4>;

// Has the result of TransformToObjectSpace, rounded to float.
template <bool kIsPoint>
SIMD_INLINE PointVector TransformToObjectVector(const MeshPlacement& placement,
                                                const Array<double, 3>& vector) {
  const hn::CappedTag<double, 4> tag;
  const hn::Rebind<float, decltype(tag)> float_tag;
  const auto transform_rows = [&](size_t first_row) SIMD_LAMBDA {
    const auto get_term = [&](int column) SIMD_LAMBDA {
      return hn::Load(tag, &placement.object_from_render[column][first_row]) *
             hn::Set(tag, vector[column]);
    };
    auto sum = get_term(0) + get_term(1) + get_term(2);
    if (kIsPoint) sum = sum + hn::Load(tag, &placement.object_from_render[3][first_row]);
    return hn::DemoteTo(float_tag, sum);
  };
  return [&](auto lower) SIMD_LAMBDA {
    if constexpr (hn::MaxLanes(tag) == 4) {
      return lower;
    } else {
      return hn::Combine(PointTag(), decltype(lower)(transform_rows(2)), lower);
    }
  }(transform_rows(0));
}

// What the box test needs.
struct BoxRay {
  struct PlaneOffsets {
    Array<uint8_t, 4> near;
    Array<uint8_t, 4> far;
  };

  SIMD_INLINE void Set(PointVector ray_origin, PointVector direction) {
    // Indexed by the signs of the direction.
    static constexpr auto kPlaneOffsets = [] {
      Array<PlaneOffsets, 8> table{};
      for (int signs = 0; signs < 8; ++signs) {
        for (int axis = 0; axis < 3; ++axis) {
          const bool is_negative = (signs >> axis & 1) != 0;
          table[signs].near[axis] = MeshBvhNode::GetPlaneOffset(axis, is_negative);
          table[signs].far[axis] = MeshBvhNode::GetPlaneOffset(axis, !is_negative);
        }
      }
      return table;
    }();
    const PointTag tag;
    const PointVector divisor = direction + hn::CopySignToAbs(hn::Set(tag, kMinDivisor), direction);
    hn::StoreU(ray_origin, tag, origin.data());
    hn::StoreU(hn::Set(tag, 1.0F) / divisor, tag, inverse_direction.data());
    plane_offsets = kPlaneOffsets[GetMaskBits(tag, divisor < hn::Zero(tag)) & 7];
  }

  StoredPoint origin;
  StoredPoint inverse_direction;
  PlaneOffsets plane_offsets;
};

// What the triangle tests need. Its axes are rotated as ShearedRay requires.
struct RotatedRay {
  SIMD_INLINE void Set(PointVector ray_origin, PointVector ray_direction) {
    struct alignas(32) Rotation {
      Array<int32_t, 4> lanes;
      Array<uint8_t, 3> axes;
    };
    // Indexed by the bits z > x, y > x and z > y, which FindDominantAxis compares too.
    static constexpr auto kRotations = [] {
      Array<Rotation, 8> table{};
      for (int bits = 0; bits < 8; ++bits) {
        const Array<uint8_t, 3> order = GetShearAxes((bits & 5) == 5 ? 2 : bits >> 1 & 1);
        table[bits] = {{order[0], order[1], order[2], order[2]}, order};
      }
      return table;
    }();
    const PointTag tag;
    const auto permute = [&](PointVector vector, const Array<int32_t, 4>& lanes) SIMD_LAMBDA {
      return hn::TableLookupLanes(vector, hn::SetTableIndices(tag, lanes.data()));
    };
    static constexpr Array<int32_t, 4> kGreaterLanes = {2, 1, 2, 0};
    static constexpr Array<int32_t, 4> kLesserLanes = {0, 0, 1, 0};
    const PointVector lengths = hn::Abs(ray_direction);
    const Rotation& rotation = kRotations[GetMaskBits(
        tag, permute(lengths, kGreaterLanes) > permute(lengths, kLesserLanes))];
    const PointVector rotated_direction = permute(ray_direction, rotation.lanes);
    hn::StoreU(permute(ray_origin, rotation.lanes), tag, origin.data());
    hn::StoreU(rotated_direction, tag, direction.data());
    hn::StoreU(rotated_direction / hn::Broadcast<2>(rotated_direction), tag, slopes.data());
    axes = rotation.axes;
  }

  SIMD_INLINE ShearedRay<double> Shear() const {
    return ShearedRay<double>::Create({origin[0], origin[1], origin[2]},
                                      {direction[0], direction[1], direction[2]});
  }

  StoredPoint origin;
  StoredPoint direction;
  StoredPoint slopes;  // the direction over its z
  Array<uint8_t, 3> axes;
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
