#include "worker/kernel/cpu/closest_hit.h"

#include "worker/kernel/cpu/csg/point_classification.h"
#include "worker/kernel/geometry/instance.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

// NOLINTNEXTLINE(misc-no-recursion): instances nest no deeper than kMaxInstanceNesting.
WideDouble RefineDistance(const KernelSolids& solids, const InstanceHitStack& instance_hits,
                          const HitId& id, const DoubleRayPacket& ray, WideDouble distance,
                          VMask lanes) {
  WideDouble refined = distance;
  for (UniqueValueIterator primitive(id.primitive, lanes); primitive.Next();) {
    if (solids.primitives[primitive.value].shape.type != ShapeType::kInstance) {
      const auto [t_enter, t_exit] = IntersectPrimitive(solids, primitive.value, ray);
      // Both sides of a thin primitive are at `distance`, and its entry is the visible one.
      const VMask is_entry =
          Abs(t_enter - distance) <= Abs(t_exit - distance) + ray.ComputeAmbiguityRadius(distance);
      const WideDouble t = Select(is_entry, t_enter, t_exit);
      // A ray that touches the silhouette in float may miss it in double.
      refined = Select(primitive.lanes & (Abs(t) < kMaxRayDistance), t, refined);
      continue;
    }
    VMask valid_lanes = primitive.lanes;
    const auto [object_ray, t_scale] =
        TransformRayToObjectSpace(GetShape<WideDouble>(solids, primitive.value), ray, valid_lanes);
    for (UniqueValueIterator inner(id.instance_hit_index, valid_lanes); inner.Next();) {
      const WideDouble object_t =
          RefineDistance(solids.GetPrototype(primitive.value), instance_hits,
                         instance_hits[inner.value], object_ray, distance * t_scale, inner.lanes);
      refined = Select(inner.lanes, object_t / t_scale, refined);
    }
  }
  return refined;
}

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
