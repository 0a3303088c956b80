// Samples directions from a point toward a shape. Positions are relative to that point, and
// densities are with respect to solid angle.
#pragma once

#include "common/base/array.h"
#include "worker/kernel/bvh.h"
#include "worker/kernel/sampler/warp.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

struct Triangle {
  VFloat3 vertex;
  VFloat3 first_edge;
  VFloat3 second_edge;
};

SIMD_INLINE Triangle Select(VMask mask, const Triangle& if_true, const Triangle& if_false) {
  return {Select(mask, if_true.vertex, if_false.vertex),
          Select(mask, if_true.first_edge, if_false.first_edge),
          Select(mask, if_true.second_edge, if_false.second_edge)};
}

// Samples a triangle by solid angle where it looks large, and otherwise by area, which is then as
// good, cheaper and more accurate.
class TriangleSampler {
 public:
  SIMD_INLINE TriangleSampler(const Triangle& triangle, VMask lanes)
      : triangle_(triangle),
        area_normal_(Cross(triangle.first_edge, triangle.second_edge) * 0.5F),
        height_times_area_(Abs(Dot(area_normal_, triangle.vertex))) {
    constexpr float kMinSolidAngle = 0.02F;
    VFloat3 centroid = triangle.vertex + (triangle.first_edge + triangle.second_edge) * (1.0F / 3);
    const VFloat distance_squared = Dot(centroid, centroid);
    is_large_ =
        lanes & (height_times_area_ > distance_squared * Sqrt(distance_squared) * kMinSolidAngle);
    if (!is_large_.Any()) return;
    projection_ = {Normalize(triangle.vertex), Normalize(triangle.vertex + triangle.first_edge),
                   Normalize(triangle.vertex + triangle.second_edge)};
    solid_angle_ = projection_.ComputeSolidAngle();
  }

  SIMD_INLINE VFloat3 Sample(VFloat u, VFloat v) const {
    // Heitz 2019, "A Low-Distortion Map Between Triangle and Square".
    const VFloat shift = Min(u, v) * 0.5F;
    VFloat3 direction = Normalize(triangle_.vertex + triangle_.first_edge * (u - shift) +
                                  triangle_.second_edge * (v - shift));
    if (!is_large_.Any()) return direction;
    return Select(is_large_, projection_.Sample(solid_angle_, u, v), direction);
  }

  // `direction` must point at the triangle.
  SIMD_INLINE VFloat ComputePdf(const VFloat3& direction) const {
    const VFloat inverse_projected_area = VFloat(1) / Abs(Dot(area_normal_, direction));
    const VFloat pdf = Square(height_times_area_ * inverse_projected_area) * inverse_projected_area;
    return is_large_.Any() ? Select(is_large_, VFloat(1) / solid_angle_, pdf) : pdf;
  }

  // Returns the distance along `direction` to a plane that is `margin` in front of the triangle.
  SIMD_INLINE VFloat ComputeDistance(const VFloat3& direction, VFloat margin) const {
    return (height_times_area_ - margin * Sqrt(Dot(area_normal_, area_normal_))) /
           Abs(Dot(area_normal_, direction));
  }

 private:
  Triangle triangle_;
  VFloat3 area_normal_;
  VFloat height_times_area_;
  VMask is_large_;
  // These are set only if some lane is large.
  SphericalTriangle projection_;
  VFloat solid_angle_;
};

// Samples the cone that a sphere subtends, or all directions from within it.
class SphereSampler {
 public:
  SIMD_INLINE SphereSampler(const VFloat3& center, VFloat radius) : center_(center) {
    const VFloat sine_squared = Square(radius) / Dot(center, center);
    cap_height_ =
        Select(sine_squared < 1, sine_squared / (SafeSqrt(VFloat(1) - sine_squared) + 1), 2);
  }

  SIMD_INLINE VFloat3 Sample(VFloat u, VFloat v) const {
    return Frame::FromZ(Select(cap_height_ < 2, Normalize(center_), VFloat3{0, 0, 1}))
        .FromLocal(SampleSphericalCap(cap_height_, ComputeSinCosOfTurns(v), u));
  }

  SIMD_INLINE VFloat GetPdf() const { return VFloat(kInversePi / 2) / cap_height_; }

 private:
  VFloat3 center_;
  VFloat cap_height_;
};

// Divides the directions toward a parallelepiped among the halves of the faces through which they
// leave it. That works from inside as well as from outside.
class BoxSampler {
 public:
  struct FaceChoice {
    Triangle triangle;
    VFloat probability;
  };

  BoxSampler(const VFloat3& corner, const Array<VFloat3, 3>& edges)
      : corner_(corner), edges_(edges) {
    const VFloat inverse_volume = VFloat(1) / Dot(edges[0], Cross(edges[1], edges[2]));
    VFloat3 center = corner + (edges[0] + edges[1] + edges[2]) * 0.5F;
    total_weight_ = 0;
    for (int axis = 0; axis < 3; ++axis) {
      VFloat3 area_normal = Cross(edges[(axis + 1) % 3], edges[(axis + 2) % 3]);
      gradients_[axis] = area_normal * inverse_volume;
      coordinates_[axis] = -Dot(gradients_[axis], corner);
      for (int side = 0; side < 2; ++side) {
        // The weight is roughly proportional to the face's solid angle.
        VFloat3 face_center = center + edges[axis] * (side == 0 ? -0.5F : 0.5F);
        const VFloat distance_squared =
            Dot(face_center, face_center) + Sqrt(Dot(area_normal, area_normal)) * 0.125F;
        const VFloat height = side == 0 ? coordinates_[axis] : VFloat(1) - coordinates_[axis];
        weights_[2 * axis + side] = Max(height, 0) / (distance_squared * Sqrt(distance_squared));
        total_weight_ = total_weight_ + weights_[2 * axis + side];
      }
    }
  }

  // Makes `u` uniform again.
  SIMD_INLINE FaceChoice ChooseTriangle(VFloat& u) const {
    const VFloat target = u * total_weight_;
    VInt face = 0;
    VFloat cumulative = 0;
    for (int candidate = 0; candidate < kFaceCount; ++candidate) {
      const VMask is_reached = (target >= cumulative) & (weights_[candidate] > 0);
      face = Select(is_reached, VInt(candidate), face);
      u = Select(is_reached, RemapSample(target, cumulative, weights_[candidate]), u);
      cumulative = cumulative + weights_[candidate];
    }
    const VMask is_far_half = u >= 0.5F;
    u = u * 2 - SelectOrZero(is_far_half, VFloat(1));
    return GetTriangle(face, is_far_half);
  }

  // Returns the choice that can generate `direction`, which must point at the box.
  SIMD_INLINE FaceChoice FindTriangle(const VFloat3& direction) const {
    VInt face = 0;
    VFloat exit_distance = kInfinity;
    for (int axis = 0; axis < 3; ++axis) {
      const VFloat slope = Dot(gradients_[axis], direction);
      const VFloat distance = (SelectOrZero(slope > 0, VFloat(1)) - coordinates_[axis]) / slope;
      const VMask is_nearer = (slope != 0) & (distance < exit_distance);
      face = Select(is_nearer, Select(slope > 0, VInt(2 * axis + 1), 2 * axis), face);
      exit_distance = Select(is_nearer, distance, exit_distance);
    }
    VFloat coordinate_sum = -Convert<float>(face & 1);
    for (int axis = 0; axis < 3; ++axis) {
      coordinate_sum =
          coordinate_sum + coordinates_[axis] + Dot(gradients_[axis], direction) * exit_distance;
    }
    return GetTriangle(face, coordinate_sum > 1);
  }

 private:
  // Face 2·axis + side is where that coordinate equals `side`.
  static constexpr int kFaceCount = 6;

  FaceChoice GetTriangle(VInt face, VMask is_far_half) const {
    const auto get_edge = [&](int shift) SIMD_LAMBDA {
      return Select(face < 2, edges_[shift],
                    Select(face < 4, edges_[(shift + 1) % 3], edges_[(shift + 2) % 3]));
    };
    Triangle near_half = {corner_ + get_edge(0) * Convert<float>(face & 1), get_edge(1),
                          get_edge(2)};
    Triangle far_half = {near_half.vertex + near_half.first_edge + near_half.second_edge,
                         -near_half.first_edge, -near_half.second_edge};
    VFloat weight = 0;
    for (int candidate = 0; candidate < kFaceCount; ++candidate)
      weight = Select(face == candidate, weights_[candidate], weight);
    return {Select(is_far_half, far_half, near_half), weight * 0.5F / total_weight_};
  }

  VFloat3 corner_;
  Array<VFloat3, 3> edges_;
  // The coordinates in which the box is the unit cube: their gradients, and those of the origin.
  Array<VFloat3, 3> gradients_;
  Array<VFloat, 3> coordinates_;
  Array<VFloat, kFaceCount> weights_;
  VFloat total_weight_;
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
