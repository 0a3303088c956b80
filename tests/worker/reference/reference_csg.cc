#include "tests/worker/reference/reference_csg.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace tessera::test {
namespace {

constexpr double kInfiniteDistance = 1e30;

bool ContainsPoint(scene::CsgNodeType type, math::Vector3 p) {
  const auto is_in_unit_interval = [](double x) { return x >= 0 && x <= 1; };
  switch (type) {
    case scene::CsgNodeType::kSphere:
      return Dot(p, p) <= 1;
    case scene::CsgNodeType::kCube:
      return is_in_unit_interval(p.x) && is_in_unit_interval(p.y) && is_in_unit_interval(p.z);
    case scene::CsgNodeType::kCylinder:
      return p.x * p.x + p.z * p.z <= 1 && is_in_unit_interval(p.y);
    case scene::CsgNodeType::kCone:
      return p.x * p.x + p.z * p.z <= p.y * p.y && is_in_unit_interval(p.y);
    default:
      return p.y <= 0;
  }
}

gml::ShaderArguments ComputeShaderArguments(scene::CsgNodeType type, int face, math::Vector3 p) {
  if (type == scene::CsgNodeType::kPlane) return {0, p.x, p.z};
  const auto clamp_uv = [face](double u, double v) {
    return gml::ShaderArguments{face, std::clamp(u, 0.0, 1 - 1e-12), std::clamp(v, 0.0, 1 - 1e-12)};
  };
  if (type == scene::CsgNodeType::kCube) {
    return clamp_uv(face / 2 == 1 ? p.z : p.x, face / 2 == 2 ? p.z : p.y);
  }
  if (face != 0) return clamp_uv((p.x + 1) / 2, (p.z + 1) / 2);
  const double revolutions = std::atan2(p.x, p.z) / (2 * std::numbers::pi);
  return clamp_uv(revolutions - std::floor(revolutions),
                  type == scene::CsgNodeType::kSphere ? (p.y + 1) / 2 : p.y);
}

// Returns the intersections of the line `o + t·d` with the unbounded surfaces that contain the
// primitive's faces.
std::vector<ReferenceHit> ComputeCandidateHits(scene::CsgNodeType type, math::Vector3 o,
                                               math::Vector3 d) {
  std::vector<ReferenceHit> hits = {{-kInfiniteDistance}, {kInfiniteDistance}};
  const auto intersect_plane = [&](int face, math::Vector3 normal, double offset) {
    if (Dot(normal, d) == 0) return;
    const double t = (offset - Dot(normal, o)) / Dot(normal, d);
    hits.push_back({t, normal, 0, ComputeShaderArguments(type, face, o + d * t)});
  };
  // x² + y_weight·y² + z² = constant
  const auto intersect_quadric = [&](double y_weight, double constant) {
    const auto apply_weight = [&](math::Vector3 p) {
      return math::Vector3{p.x, y_weight * p.y, p.z};
    };
    const double a = Dot(apply_weight(d), d);
    const double b = Dot(apply_weight(o), d);
    const double discriminant = b * b - a * (Dot(apply_weight(o), o) - constant);
    if (discriminant < 0 || a == 0) return;
    for (const double sign : {-1, 1}) {
      const double t = (-b + sign * std::sqrt(discriminant)) / a;
      hits.push_back({t, apply_weight(o + d * t), 0, ComputeShaderArguments(type, 0, o + d * t)});
    }
  };
  if (type == scene::CsgNodeType::kSphere) intersect_quadric(1, 1);
  if (type == scene::CsgNodeType::kPlane) intersect_plane(0, {0, 1, 0}, 0);
  if (type == scene::CsgNodeType::kCylinder || type == scene::CsgNodeType::kCone) {
    type == scene::CsgNodeType::kCone ? intersect_quadric(-1, 0) : intersect_quadric(0, 1);
    intersect_plane(1, {0, 1, 0}, 1);
    if (type == scene::CsgNodeType::kCylinder) intersect_plane(2, {0, 1, 0}, 0);
  }
  for (int side = 0; side < 2 && type == scene::CsgNodeType::kCube; ++side) {
    intersect_plane(side, {0, 0, 1}, side);
    intersect_plane(2 + side, {1, 0, 0}, side);
    intersect_plane(5 - side, {0, 1, 0}, side);
  }
  return hits;
}

// Returns the candidates at which `is_inside(t)` changes. It is evaluated midway between them.
template <typename Predicate>
std::vector<ReferenceHit> SelectBoundaryHits(std::vector<ReferenceHit> candidates,
                                             Predicate is_inside) {
  std::ranges::sort(candidates, {}, &ReferenceHit::t);
  std::vector<ReferenceHit> boundary_hits;
  for (size_t i = 0; i < candidates.size(); ++i) {
    const double t = candidates[i].t;
    const bool is_last = i + 1 == candidates.size();
    if (!is_last && candidates[i + 1].t - t < kReferenceTolerance) continue;
    const bool is_inside_after = !is_last && is_inside((t + candidates[i + 1].t) / 2);
    if (is_inside_after != (boundary_hits.size() % 2 == 1)) boundary_hits.push_back(candidates[i]);
  }
  return boundary_hits;
}

bool IsInside(const std::vector<ReferenceHit>& hits, double t) {
  return std::ranges::count_if(hits, [t](const ReferenceHit& hit) { return hit.t < t; }) % 2 == 1;
}

ReferenceHits CombineHits(scene::CsgNodeType type, const ReferenceHits& left,
                          const ReferenceHits& right) {
  ReferenceHits candidates = left;
  candidates.insert(candidates.end(), right.begin(), right.end());
  return SelectBoundaryHits(candidates, [&](double t) {
    if (type == scene::CsgNodeType::kUnion) return IsInside(left, t) || IsInside(right, t);
    return IsInside(left, t) && IsInside(right, t) == (type == scene::CsgNodeType::kIntersection);
  });
}

RayIntervals CombineIntervals(scene::CsgNodeType type, RayIntervals left,
                              const RayIntervals& right) {
  left.all_hits = CombineHits(type, left.all_hits, right.all_hits);
  left.opaque_hits =
      CombineHits(type, left.opaque_hits,
                  type == scene::CsgNodeType::kUnion ? right.opaque_hits : right.all_hits);
  if (type == scene::CsgNodeType::kUnion) {
    left.dielectrics.insert(left.dielectrics.end(), right.dielectrics.begin(),
                            right.dielectrics.end());
  } else {
    for (ReferenceDielectric& volume : left.dielectrics) {
      volume.hits = CombineHits(type, volume.hits, right.all_hits);
    }
  }
  return left;
}

template <typename Update>
RayIntervals UpdateHits(RayIntervals intervals, Update update) {
  std::ranges::for_each(intervals.all_hits, update);
  std::ranges::for_each(intervals.opaque_hits, update);
  for (ReferenceDielectric& volume : intervals.dielectrics) {
    std::ranges::for_each(volume.hits, update);
  }
  return intervals;
}

}  // namespace

RayIntervals IntersectSolid(const scene::Scene& scene, uint32_t node_index, math::Vector3 origin,
                            math::Vector3 direction) {
  const scene::CsgNodeType type = scene.csg_nodes[node_index].type;
  const uint32_t first_operand = scene.csg_nodes[node_index].first_operand;
  const uint32_t second_operand = scene.csg_nodes[node_index].second_operand;
  if (type == scene::CsgNodeType::kEmpty) return {};
  if (scene::IsPrimitive(type)) {
    ReferenceHits candidates = ComputeCandidateHits(type, origin, direction);
    for (ReferenceHit& hit : candidates) hit.shader_index = first_operand;
    const ReferenceHits hits = SelectBoundaryHits(
        candidates, [&](double t) { return ContainsPoint(type, origin + direction * t); });
    return {hits, hits};
  }
  if (type == scene::CsgNodeType::kTransformed) {
    const math::Affine child_from_parent =
        scene.transforms[second_operand].Inverse().value_or(math::Affine());
    return UpdateHits(IntersectSolid(scene, first_operand, child_from_parent * origin,
                                     child_from_parent.TransformVector(direction)),
                      [&](ReferenceHit& hit) {
                        const auto& [x, y, z] = child_from_parent.rows;
                        hit.normal = x.gradient * hit.normal.x + y.gradient * hit.normal.y +
                                     z.gradient * hit.normal.z;
                      });
  }

  const RayIntervals child = IntersectSolid(scene, first_operand, origin, direction);
  if (scene::IsBooleanOperation(type)) {
    return CombineIntervals(type, child, IntersectSolid(scene, second_operand, origin, direction));
  }
  if (type == scene::CsgNodeType::kGlass) {
    return {child.all_hits,
            {},
            {{child.all_hits, scene.dielectrics[second_operand].transmission,
              scene.dielectrics[second_operand].ior}}};
  }
  if (type == scene::CsgNodeType::kFinish) {
    return UpdateHits(
        child, [&](ReferenceHit& hit) { hit.material_override = scene.finishes[second_operand]; });
  }
  return UpdateHits(child, [&](ReferenceHit& hit) {
    const math::Vector3 point = origin + direction * hit.t;
    hit.shader_index = second_operand;
    hit.shader_arguments = {0, point.x, point.y, point.z};
  });
}

}  // namespace tessera::test
