// Intersects rays with a CSG term. There are no interval lists: the term is classified at one
// distance, and the search advances as far as that classification is certain to last.
//
// The search runs in float. Lanes that come to surfaces too close for float to order repeat it in
// double.
#pragma once

#include <cstdint>

#include "worker/kernel/cpu/csg/term_classifier.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

struct BoundaryHit {
  Hit hit;
  VMask is_entering;
};

// Selects the crossings of a dielectric's boundary that count, in each lane.
struct BoundaryHitFilter {
  // Only a ray that starts on the volume knows which kind of crossing comes next.
  SIMD_INLINE VMask StartsOnVolume() const { return accept_entries ^ accept_exits; }

  VMask accept_entries;
  VMask accept_exits;
  // Before this distance only entries count, and only in the lanes of `accept_entries_at_origin`.
  VFloat t_min;
  VMask accept_entries_at_origin;
};

// Holds one thread's working memory.
class CsgIntersector {
 public:
  CsgIntersector(InstanceHitStack& instance_hits, TraversalBudget& budget)
      : float_classifier_(instance_hits, budget), double_classifier_(instance_hits, budget) {}

  // Returns the first point in (0, t_max] where `lanes` enter `term`, whose box they enter at
  // `t_near`.
  Hit FindEntry(const KernelSolids& solids, int32_t term, const RayPacket& ray, VMask lanes,
                VFloat t_near, VFloat t_max);

  // Returns the first entry to or exit from `volume`, up to about `t_max`, that `filter` accepts.
  BoundaryHit FindBoundary(const KernelSolids& solids, const DielectricVolume& volume,
                           const RayPacket& ray, VMask lanes, VFloat t_max,
                           const BoundaryHitFilter& filter);

  // Returns the `lanes` whose origin is inside `term`.
  VMask ContainsOrigin(const KernelSolids& solids, int32_t term, const RayPacket& ray, VMask lanes);

 private:
  TermClassifier<VFloat> float_classifier_;
  TermClassifier<WideDouble> double_classifier_;
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
