// The face, normal and uv coordinates of an analytic shape at a hit.
#pragma once

#include "common/base/array.h"
#include "common/simd/transcendental-inl.h"
#include "worker/kernel/geometry/quadric_intersect.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

struct FaceNormal {
  VInt face;       // as GML numbers the faces
  VFloat3 normal;  // of any length, toward either side
};

// A hit, and the ray that found it, in the space of the shape's level.
struct HitPoint {
  static SIMD_INLINE HitPoint FromRay(const RayPacket& ray, VFloat distance) {
    return {ray.origin, ray.direction, distance, ray.GetPoint(distance)};
  }

  VFloat3 ray_origin;
  VFloat3 ray_direction;
  VFloat distance;
  VFloat3 position;
};

// Selects the face whose distance along the ray is closest to the hit's. The position alone could
// not distinguish the two sides of a thin sheet.
class ClosestFaceSelector {
 public:
  SIMD_INLINE ClosestFaceSelector(const HitPoint& hit, const FaceNormal& first_face,
                                  VFloat first_distance_error)
      : hit_(hit), closest_face_(first_face), distance_error_(first_distance_error) {}

  SIMD_INLINE void TestSlab(const Slab& slab, int low_face, int high_face) {
    SlabDistances<VFloat> distances = IntersectSlab(slab, hit_.ray_origin, hit_.ray_direction);
    const VFloat low_error = Abs(distances.t_low - hit_.distance);
    const VFloat high_error = Abs(distances.t_high - hit_.distance);
    const VMask is_closer = Min(low_error, high_error) < distance_error_;
    distance_error_ = Min(Min(low_error, high_error), distance_error_);
    // Where float cannot separate the two planes, the one that the ray enters by is selected.
    const VMask is_high =
        (high_error < low_error) |
        ((high_error == low_error) & (ProjectOnNormal(slab, hit_.ray_direction) < 0));
    closest_face_ = {
        Select(is_closer, Select(is_high, VInt(high_face), low_face), closest_face_.face),
        Select(is_closer, VFloat3::Broadcast(slab.normal), closest_face_.normal)};
  }

  SIMD_INLINE const FaceNormal& closest_face() const { return closest_face_; }

 private:
  const HitPoint& hit_;
  FaceNormal closest_face_;
  VFloat distance_error_;
};

SIMD_INLINE FaceNormal ComputeFaceNormal(const AnalyticShape& shape, const HitPoint& hit) {
  const Array<Slab, 3>& slabs = shape.slabs;
  const auto axis = [&](int index) SIMD_LAMBDA { return VFloat3::Broadcast(slabs[index].normal); };
  if (shape.type == ShapeType::kSphere) return {0, hit.position - axis(0)};
  if (shape.type == ShapeType::kHalfSpace) return {0, axis(0)};
  if (shape.type == ShapeType::kCube) {
    ClosestFaceSelector selector(hit, {0, axis(2)}, kInfinity);
    selector.TestSlab(slabs[2], 0, 1);
    selector.TestSlab(slabs[0], 2, 3);
    selector.TestSlab(slabs[1], 5, 4);
    return selector.closest_face();
  }

  VFloat3 local = TransformPoint(slabs, hit.position);
  VFloat3 radial = axis(0) * local.x + axis(2) * local.z;
  if (shape.type == ShapeType::kEllipsoid) return {0, radial + axis(1) * local.y};

  const bool is_cone = shape.type == ShapeType::kCone;
  Interval lateral = IntersectLateralSurface(shape, hit.ray_origin, hit.ray_direction);
  ClosestFaceSelector selector(
      hit, {0, is_cone ? radial - axis(1) * local.y : radial},
      Min(Abs(lateral.t_enter - hit.distance), Abs(lateral.t_exit - hit.distance)));
  selector.TestSlab(slabs[1], is_cone ? 0 : 2, 1);
  return selector.closest_face();
}

// Returns `normal` at unit length, facing against `direction`. A degenerate one, as at a cone's
// apex, becomes the reverse of `direction`.
SIMD_INLINE VFloat3 NormalizeAndFaceForward(const VFloat3& normal, const VFloat3& direction) {
  const VFloat length = Sqrt(Dot(normal, normal));
  const VFloat scale = Select(Dot(normal, direction) > 0, VFloat(-1), 1) / length;
  return Select((length > 1e-18F) & (length < kInfinity), normal * scale, -direction);
}

// Returns the minimum n·l for a shadow ray that leaves a concave surface. Below it, the chord to
// the next intersection is shorter than the rounding error of the hit, and the self-shadowing would
// be missed. Returns 0 for planar and convex surfaces.
SIMD_INLINE VFloat ComputeMinGrazingSine(ShapeType type, const FaceNormal& face,
                                         const HitPoint& hit) {
  if (type == ShapeType::kHalfSpace || type == ShapeType::kCube) return 0;
  const VMask is_concave = (face.face == 0) & (Dot(face.normal, hit.ray_direction) > 0);
  if (!is_concave.Any()) return 0;
  const VFloat length = Sqrt(Dot(face.normal, face.normal));
  const VFloat curvature =
      type == ShapeType::kSphere || type == ShapeType::kCone ? VFloat(1) / length : length;
  const VFloat rounding_error = (MaxAbsComponent(hit.ray_origin) + hit.distance) * 0x1p-20F;
  return Select(is_concave, Min(Sqrt(rounding_error * curvature), 1.0F / 32), 0);
}

// Returns GML's (u, v, 0) at `position` on `face`. On bounded shapes, both are in [0, 1).
SIMD_INLINE VFloat3 ComputeUv(ShapeType type, const Affine3f& object_from_render, VInt face,
                              const VFloat3& position) {
  VFloat3 local = TransformPoint(object_from_render, position);
  if (type == ShapeType::kHalfSpace) return {local.x, local.z, 0};
  VFloat u;
  VFloat v;
  if (type == ShapeType::kCube) {
    u = Select((face >> 1) == 1, local.z, local.x);
    v = Select(face > 3, local.z, local.y);
  } else {
    const VFloat turns = Atan2(local.x, local.z) * (1.0F / 360);
    const bool is_sphere = type == ShapeType::kSphere || type == ShapeType::kEllipsoid;
    u = Select(face == 0, Select(turns < 0, turns + 1, turns), (local.x + 1) * 0.5F);
    v = Select(face == 0, is_sphere ? (local.y + 1) * 0.5F : local.y, (local.z + 1) * 0.5F);
  }
  constexpr float kOneMinusEpsilon = 1 - 0x1p-24F;
  return {Clamp(u, 0, kOneMinusEpsilon), Clamp(v, 0, kOneMinusEpsilon), 0};
}

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
