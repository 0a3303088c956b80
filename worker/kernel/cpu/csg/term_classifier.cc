#include "worker/kernel/cpu/csg/term_classifier.h"

#include <utility>

#include "worker/kernel/cpu/bvh/traversal_packet.h"
#include "worker/kernel/geometry/instance.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

template <typename Real>
PointClassification<Real> TermClassifier<Real>::ClassifyTerm(const KernelSolids& solids,
                                                             int32_t term, const Ray& ray,
                                                             const Point& point, VMask lanes,
                                                             Real t_max) {
  pending_terms_.push_back({lanes, term});
  return ClassifyPendingTerms(solids, ray, point, pending_terms_.size() - 1, t_max, t_max);
}

template <typename Real>
PointClassification<Real> TermClassifier<Real>::ClassifySubtrahends(const KernelSolids& solids,
                                                                    int32_t term, const Ray& ray,
                                                                    const Point& point, VMask lanes,
                                                                    Real t_max) {
  if (budget_.is_stop_requested()) return MakeOutside<Real>(kInfinity);
  const size_t first_pending = pending_terms_.size();
  const SubtrahendList& list = solids.subtrahend_lists[solids.primitives[term].subtrahend_list];
  const Real t_next_box = EnqueueTerms(solids, list, term, ray, point, lanes, t_max);
  return pending_terms_.size() == first_pending
             ? MakeOutside(t_next_box)
             : ClassifyPendingTerms(solids, ray, point, first_pending, t_next_box, t_max);
}

// NOLINTBEGIN(misc-no-recursion): instances nest no deeper than kMaxInstanceNesting.

template <typename Real>
PointClassification<Real> TermClassifier<Real>::ClassifyInstance(const KernelSolids& solids,
                                                                 int32_t instance, const Ray& ray,
                                                                 const Point& point, VMask lanes,
                                                                 Real t_max) {
  if (budget_.skips_instances()) return MakeOutside<Real>(kInfinity);
  auto [object_ray, t_scale] =
      TransformRayToObjectSpace(GetShape<Real>(solids, instance), ray, lanes);
  Point object_point = point.Scale(t_scale);
  const Real object_t_max = Min(t_max * t_scale, kMaxRayDistance);
  // Beyond the maximum distance, the search would advance by only one epsilon at a time.
  lanes &= object_point.t_after < kMaxRayDistance;

  const KernelSolids& prototype = solids.GetPrototype(instance);
  const size_t first_pending = pending_terms_.size();
  const Real t_next_box = EnqueueTerms(prototype, {.bvh_index = 0}, kInvalidIndex, object_ray,
                                       object_point, lanes, object_t_max);
  budget_.CountLeafTests(static_cast<int64_t>(pending_terms_.size() - first_pending));
  Classification result = ClassifyPendingTerms(prototype, object_ray, object_point, first_pending,
                                               t_next_box, object_t_max);

  const Real object_t_next = Abs(result.signed_t_next);
  const Real t_next =
      Select(object_t_next == object_t_max, t_max, Max(object_t_next / t_scale, point.t_after));
  result.signed_t_next = Select(result.is_inside, t_next, -Select(lanes, t_next, kInfinity));
  if ((result.is_inside ^ result.was_inside).Any())
    result.boundary_id = PushInstanceHit(instance, result.boundary_id, instance_hits_);
  return ClearHitIdIfNoBoundary(result);
}

template <typename Real>
PointClassification<Real> TermClassifier<Real>::ClassifyPendingTerms(const KernelSolids& solids,
                                                                     const Ray& ray,
                                                                     const Point& point,
                                                                     size_t first_pending,
                                                                     Real t_next_box, Real t_max) {
  const size_t first_frame = stack_frames_.size();
  Classification total = MakeOutside(t_next_box);
  while (true) {
    if (pending_terms_.size() == first_pending) {
      total = ClearHitIdIfNoBoundary(total);
      if (stack_frames_.size() == first_frame) return total;
      // `total` is now the union of the top frame's subtrahends.
      const StackFrame& frame = stack_frames_.back();
      Classification difference = CombineDifference(frame.minuend, total);
      total = frame.outer_union;
      CombineUnion(total, difference);
      t_max = frame.outer_t_max;
      first_pending = frame.outer_first_pending;
      stack_frames_.pop_back();
      continue;
    }

    const PendingTerm pending = pending_terms_.back();
    pending_terms_.pop_back();
    const Primitive& primitive = solids.primitives[pending.term];
    if (primitive.shape.type == ShapeType::kInstance) {
      CombineUnion(total, ClassifyInstance(solids, pending.term, ray, point, pending.lanes, t_max));
      continue;
    }
    BoundaryInterval<Real> convex = IntersectConvexTerm(solids, pending.term, ray, pending.lanes);
    Classification minuend = ClassifyPoint(convex, point);
    const VMask touches_minuend = minuend.is_inside | minuend.was_inside;
    if (primitive.subtrahend_list == kInvalidIndex || !touches_minuend.Any()) {
      CombineUnion(total, minuend);
      continue;
    }
    stack_frames_.push_back(
        {minuend, total, t_max, std::exchange(first_pending, pending_terms_.size())});
    t_max = Max(Min(convex.interval.t_exit, kMaxRayDistance), point.t_after);
    total = MakeOutside(EnqueueTerms(solids, solids.subtrahend_lists[primitive.subtrahend_list],
                                     pending.term, ray, point, touches_minuend, t_max));
  }
}

// NOLINTEND(misc-no-recursion)

template <typename Real>
Real TermClassifier<Real>::EnqueueTerms(const KernelSolids& solids, const SubtrahendList& list,
                                        int32_t minuend, const Ray& ray, const Point& point,
                                        VMask lanes, Real t_max) {
  const VFloat t_after = RoundToFloat(point.t_after);
  VFloat t_next_box = Select(lanes, RoundToFloat(t_max), kInactiveRay);
  const auto visit_leaf = [&](int32_t leaf_index, VMask hit_lanes, VFloat t_near) SIMD_LAMBDA
      __attribute__((flatten)) {
        if (minuend != kInvalidIndex && !solids.subtrahends[leaf_index].AppliesTo(minuend)) return;
        const VMask is_ahead = t_near > t_after;
        t_next_box = Select(hit_lanes & is_ahead, t_near, t_next_box);
        if (const VMask contains_point = hit_lanes & ~is_ahead; contains_point.Any()) {
          pending_terms_.push_back({contains_point, minuend == kInvalidIndex
                                                        ? leaf_index
                                                        : solids.subtrahends[leaf_index].term});
        }
      };
  const RayPacket& float_ray = RoundRay(ray);
  const PacketTraverser traverser(float_ray, RoundToFloat(Max(point.t_before, 0)), t_next_box,
                                  visit_leaf);
  if (list.bvh_index == kInvalidIndex) {
    traverser.Traverse(GetListedSubtrahends(solids, list));
  } else {
    traverser.Traverse(solids.term_bvhs[list.bvh_index]);
  }
  // A rounded `t_max` could be behind `point`, which would stall the search.
  return Select(lanes, Select(t_next_box < RoundToFloat(t_max), Real(t_next_box), t_max),
                kInfinity);
}

template class TermClassifier<VFloat>;
template class TermClassifier<WideDouble>;

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
