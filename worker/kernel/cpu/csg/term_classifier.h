// Classifies a point against nested subtrahends and instances, with an explicit stack, since
// subtrahends nest as deeply as the scene does.
#pragma once

#include <cstddef>
#include <cstdint>

#include "worker/kernel/cpu/csg/point_classification.h"
#include "worker/kernel/cpu/traversal_budget.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

inline ArrayView<PrimRef> GetListedSubtrahends(const KernelSolids& solids,
                                               const SubtrahendList& list) {
  return solids.listed_subtrahends.Slice(list.first_listed, list.listed_count);
}

// `Real` is VFloat or WideDouble. Where a point is outside, each function looks for the next solid
// only up to `t_max`.
template <typename Real>
class TermClassifier {
 public:
  using Ray = BasicRayPacket<Real>;
  using Point = ToleranceInterval<Real>;
  using Classification = PointClassification<Real>;

  TermClassifier(InstanceHitStack& instance_hits, TraversalBudget& budget)
      : instance_hits_(instance_hits), budget_(budget) {}

  // Classifies `point` against `term`, subtrahends included.
  Classification ClassifyTerm(const KernelSolids& solids, int32_t term, const Ray& ray,
                              const Point& point, VMask lanes, Real t_max);

  // Classifies `point` against the union of the subtrahends of `term`, which must have some.
  Classification ClassifySubtrahends(const KernelSolids& solids, int32_t term, const Ray& ray,
                                     const Point& point, VMask lanes, Real t_max);

 private:
  // A term whose subtrahends are being classified, and the state of the union that it is in.
  struct StackFrame {
    Classification minuend;
    Classification outer_union;
    Real outer_t_max;
    size_t outer_first_pending;
  };
  struct PendingTerm {
    VMask lanes;
    int32_t term;
  };

  Classification ClassifyInstance(const KernelSolids& solids, int32_t instance, const Ray& ray,
                                  const Point& point, VMask lanes, Real t_max);
  // Classifies against the union of the pending terms from `first_pending` on, and removes them. No
  // other operand of that union starts before `t_next_box`.
  Classification ClassifyPendingTerms(const KernelSolids& solids, const Ray& ray,
                                      const Point& point, size_t first_pending, Real t_next_box,
                                      Real t_max);
  // Makes the terms of `list` whose boxes contain `point` pending, and returns the distance to the
  // next box. They are subtrahends of `minuend`, or with kInvalidIndex the terms of an instance.
  Real EnqueueTerms(const KernelSolids& solids, const SubtrahendList& list, int32_t minuend,
                    const Ray& ray, const Point& point, VMask lanes, Real t_max);

  InstanceHitStack& instance_hits_;
  TraversalBudget& budget_;
  WorkList<StackFrame, 6> stack_frames_;
  WorkList<PendingTerm, 32> pending_terms_;
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
