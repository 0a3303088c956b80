#include "worker/kernel/cpu/csg/csg_intersector.h"

#include <array>
#include <cstddef>

#include "worker/kernel/cpu/bvh/traversal_packet.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {
namespace {

// The result of a search in one precision. Where `is_ambiguous` is set, which happens only in
// float, the search stopped at `distance` without a hit.
template <typename Real>
struct PartialHit {
  Real distance;
  HitId id;
  VMask is_valid;
  VMask is_ambiguous;
  VMask is_entering;  // set only by SearchForBoundary
};

// Whether float cannot order the `surface_count` surfaces near `point`. Surfaces at the ray's
// origin are not ambiguous, since the origin is not exact either.
template <typename Real>
SIMD_INLINE VMask IsAmbiguous(const ToleranceInterval<Real>& point, VInt surface_count) {
  return kIsDouble<Real> ? VMask::None() : (surface_count > 1) & (point.t_before > 0);
}

// Advances from `start` to the first point before `t_exit`, where the minuend ends, at which the
// ray is outside all subtrahends. `classify(point, lanes, t_max)` classifies against their union.
template <typename Real, typename Classify>
SIMD_INLINE PartialHit<Real> FindSubtrahendExit(const BasicRayPacket<Real>& ray,
                                                const PartialHit<Real>& start, VMask lanes,
                                                Real t_exit, Real t_max, const Classify& classify) {
  PartialHit<Real> hit = {start.distance, start.id, VMask::None(), start.is_ambiguous,
                          VMask::None()};
  VMask enters_minuend = start.is_valid;
  Real t = start.distance;
  auto point = ToleranceInterval<Real>::FromDistance(ray, t);
  // Rounding can start a ray inside the solid. Only such a ray needs the distance to the next
  // subtrahend.
  VMask is_inside_solid = VMask::None();
  while (lanes.Any()) {
    PointClassification<Real> subtrahends =
        classify(point, lanes, Select(is_inside_solid, t_exit, point.t_after));
    VMask is_ambiguous = lanes & IsAmbiguous(point, subtrahends.surface_count +
                                                        SelectOrZero(enters_minuend, VInt(1)));
    const VMask is_hit =
        lanes & ~subtrahends.is_inside & (enters_minuend | subtrahends.was_inside) & ~is_ambiguous;
    HitId id = Select(enters_minuend & (start.id.primitive < subtrahends.boundary_id.primitive),
                      start.id, subtrahends.boundary_id);
    hit.distance = Select(is_hit | is_ambiguous, t, hit.distance);
    hit.id = Select(is_hit, id, hit.id);
    hit.is_valid |= is_hit;
    hit.is_ambiguous |= is_ambiguous;
    lanes &= ~(is_hit | is_ambiguous);
    if (!lanes.Any()) break;

    t = Abs(subtrahends.signed_t_next);
    enters_minuend = VMask::None();
    is_inside_solid = ~subtrahends.is_inside;
    point = point.AdvanceTo(ray, t);
    lanes &= t <= t_max;
    // A subtrahend that ends near the minuend's exit is either flush with it or leaves a thin wall.
    is_ambiguous = lanes & subtrahends.is_inside & point.IsNear(t_exit) & (point.t_before > 0);
    hit.distance = Select(is_ambiguous, t, hit.distance);
    hit.is_ambiguous |= is_ambiguous;
    lanes &= ~is_ambiguous & (point.t_after < t_exit);
  }
  return hit;
}

template <typename Real>
SIMD_INLINE PartialHit<Real> SearchForEntry(TermClassifier<Real>& classifier,
                                            const KernelSolids& solids, int32_t term,
                                            const BasicRayPacket<Real>& ray, VMask lanes,
                                            Real t_near, Real t_max) {
  using Point = ToleranceInterval<Real>;
  const Primitive& primitive = solids.primitives[term];
  BoundaryInterval<Real> convex = IntersectConvexTerm(solids, term, ray, lanes);
  Real t_min = 0;
  Real t_exit = Min(convex.interval.t_exit, kMaxRayDistance);
  if (primitive.shape.type == ShapeType::kUniverse) {
    t_min = t_near;
    t_exit = Min(Real(IntersectSlabs(primitive.shape, RoundRay(ray)).t_exit), t_exit);
  }
  const Real t = Max(convex.interval.t_enter, t_min);
  lanes &= t <= t_max;
  PartialHit<Real> start = {
      t, {convex.enter_primitive, kInvalidIndex}, VMask::None(), VMask::None(), VMask::None()};
  if (!lanes.Any()) return start;

  Point entry = Point::FromDistance(ray, t);
  start.is_ambiguous = lanes & IsAmbiguous(entry, convex.CountSurfacesNear(entry));
  // The intersection of primitives that only touch is empty, but one primitive may be arbitrarily
  // thin.
  lanes &= ~start.is_ambiguous &
           (t_exit > (primitive.next_in_term == kInvalidIndex ? t : entry.t_after));
  start.is_valid = lanes & (convex.interval.t_enter > t_min);
  if (primitive.subtrahend_list == kInvalidIndex) return start;
  lanes &= start.is_valid | (t_exit > entry.t_after);
  if (!lanes.Any()) return start;

  const SubtrahendList& list = solids.subtrahend_lists[primitive.subtrahend_list];
  if (!list.all_convex) {
    return FindSubtrahendExit(ray, start, lanes, t_exit, t_max,
                              [&](const Point& point, VMask active_lanes, Real search_t_max)
                                  SIMD_LAMBDA {
                                    return classifier.ClassifySubtrahends(
                                        solids, term, ray, point, active_lanes, search_t_max);
                                  });
  }

  // In the usual case each subtrahend is one interval, which serves every step.
  std::array<BoundaryInterval<Real>, SubtrahendList::kMaxListed> intervals;
  size_t interval_count = 0;
  const RayPacket& float_ray = RoundRay(ray);
  const VFloat t_end = Select(lanes, RoundToFloat(ray.AddEpsilon(t_exit)), kInactiveRay);
  const auto visit_leaf = [&](int32_t subtrahend, VMask hit_lanes, VFloat /*t_near*/) SIMD_LAMBDA {
    intervals[interval_count++] =
        IntersectConvexTerm(solids, solids.subtrahends[subtrahend].term, ray, hit_lanes);
  };
  PacketTraverser(float_ray, RoundToFloat(Max(entry.t_before, 0)), t_end, visit_leaf)
      .Traverse(GetListedSubtrahends(solids, list));
  if (interval_count == 0) return start;
  return FindSubtrahendExit(ray, start, lanes, t_exit, t_max,
                            [&](const Point& point, VMask /*lanes*/, Real /*t_max*/) SIMD_LAMBDA {
                              PointClassification<Real> total = ClassifyPoint(intervals[0], point);
                              for (size_t i = 1; i < interval_count; ++i)
                                CombineUnion(total, ClassifyPoint(intervals[i], point));
                              return ClearHitIdIfNoBoundary(total);
                            });
}

template <typename Real>
SIMD_INLINE PartialHit<Real> SearchForBoundary(TermClassifier<Real>& classifier,
                                               const KernelSolids& solids,
                                               const DielectricVolume& volume,
                                               const BasicRayPacket<Real>& ray, VMask lanes,
                                               Real t_max, const BoundaryHitFilter& filter) {
  const int32_t term = volume.term;
  const Real t_min(filter.t_min);
  BoundaryInterval<Real> convex = IntersectConvexTerm(solids, term, ray, lanes);
  Interval box = IntersectAabb(volume.bounds, RoundRay(ray));
  Real t = Max(Max(convex.interval.t_enter, Real(box.t_enter)), 0);
  const Real t_exit = Min(Min(convex.interval.t_exit, Real(box.t_exit)), kMaxRayDistance);
  const Real t_last =
      Min(t_max, kIsDouble<Real> ? t_exit : t_exit + ray.ComputeAmbiguityRadius(t_exit));
  // The first point extends behind the origin, for a surface that rounding has put there.
  auto point = ToleranceInterval<Real>::FromDistance(ray, t);
  point.t_before = Select(t == 0, -t_min, point.t_before);

  PartialHit<Real> hit = {t, {term, kInvalidIndex}, VMask::None(), VMask::None(), VMask::None()};
  // Once a ray has made the crossing that it starts from, `t_min` no longer applies, so that it
  // finds the far side of a thin pane, or the other face of a corner.
  VMask has_departed = VMask::None();
  for (lanes &= t <= t_last; lanes.Any(); lanes &= t <= t_last) {
    PointClassification<Real> result = ClassifyPoint(convex, point);
    if (solids.primitives[term].subtrahend_list != kInvalidIndex) {
      result =
          CombineDifference(result, classifier.ClassifySubtrahends(solids, term, ray, point, lanes,
                                                                   Max(t_exit, point.t_after)));
    }
    const VMask is_ambiguous = lanes & (IsAmbiguous(point, result.surface_count) |
                                        (filter.StartsOnVolume() & (result.surface_count > 1)));
    const VMask enters = result.is_inside & ~result.was_inside;
    const VMask exits = result.was_inside & ~result.is_inside;
    const VMask is_past_origin = has_departed | (t > t_min);
    const VMask is_hit =
        lanes & ~is_ambiguous &
        ((enters & filter.accept_entries & (is_past_origin | filter.accept_entries_at_origin)) |
         (exits & filter.accept_exits & is_past_origin));
    has_departed |= (enters & ~filter.accept_entries) | (exits & ~filter.accept_exits);
    hit = {Select(is_hit | is_ambiguous, t, hit.distance),
           Select(is_hit, result.boundary_id, hit.id), hit.is_valid | is_hit,
           hit.is_ambiguous | is_ambiguous, hit.is_entering | (is_hit & enters)};
    lanes &= ~(is_hit | is_ambiguous) & (point.t_after < t_exit);
    t = Abs(result.signed_t_next);
    point = point.AdvanceTo(ray, t);
  }
  return hit;
}

// Returns a limit for the double search that covers every hit that rounds to `t_max` or less.
SIMD_INLINE WideDouble ExtendRange(VFloat t_max) { return WideDouble(t_max * 1.001F); }

[[gnu::noinline]] PartialHit<WideDouble> SearchForEntryInDouble(
    TermClassifier<WideDouble>& classifier, const KernelSolids& solids, int32_t term,
    const RayPacket& ray, VMask lanes, VFloat t_near, VFloat t_max) {
  return SearchForEntry(classifier, solids, term, WidenRay(ray), lanes, WideDouble(t_near),
                        ExtendRange(t_max));
}

[[gnu::noinline]] PartialHit<WideDouble> SearchForBoundaryInDouble(
    TermClassifier<WideDouble>& classifier, const KernelSolids& solids,
    const DielectricVolume& volume, const RayPacket& ray, VMask lanes, VFloat t_max,
    BoundaryHitFilter filter) {
  // Starting further back orders the surfaces around the origin too.
  const VFloat shift = Select(filter.StartsOnVolume(), filter.t_min, 0);
  DoubleRayPacket shifted_ray = WidenRay(ray);
  shifted_ray.origin = shifted_ray.origin - shifted_ray.direction * WideDouble(shift);
  filter.t_min = filter.t_min + shift;
  PartialHit<WideDouble> hit = SearchForBoundary(classifier, solids, volume, shifted_ray, lanes,
                                                 ExtendRange(t_max + shift), filter);
  hit.distance = hit.distance - WideDouble(shift);
  return hit;
}

// Replaces the ambiguous lanes of `hit`. The distance never decreases, so it cannot matter whether
// the float search reached the ambiguity before another leaf's hit shortened the ray.
SIMD_INLINE void MergeDoubleHit(const PartialHit<WideDouble>& refined, PartialHit<VFloat>& hit) {
  const VMask is_valid = hit.is_ambiguous & refined.is_valid;
  hit.distance = Select(is_valid, Max(RoundToFloat(refined.distance), hit.distance), hit.distance);
  hit.id = Select(is_valid, refined.id, hit.id);
  hit.is_valid |= is_valid;
  hit.is_entering |= is_valid & refined.is_entering;
}

}  // namespace

Hit CsgIntersector::FindEntry(const KernelSolids& solids, int32_t term, const RayPacket& ray,
                              VMask lanes, VFloat t_near, VFloat t_max) {
  PartialHit<VFloat> hit =
      SearchForEntry(float_classifier_, solids, term, ray, lanes, t_near, t_max);
  if (hit.is_ambiguous.Any()) [[unlikely]] {
    MergeDoubleHit(SearchForEntryInDouble(double_classifier_, solids, term, ray, hit.is_ambiguous,
                                          t_near, t_max),
                   hit);
  }
  return {hit.distance, hit.id, hit.is_valid & (hit.distance <= t_max)};
}

BoundaryHit CsgIntersector::FindBoundary(const KernelSolids& solids, const DielectricVolume& volume,
                                         const RayPacket& ray, VMask lanes, VFloat t_max,
                                         const BoundaryHitFilter& filter) {
  PartialHit<VFloat> hit =
      SearchForBoundary(float_classifier_, solids, volume, ray, lanes, t_max, filter);
  if (hit.is_ambiguous.Any()) [[unlikely]] {
    MergeDoubleHit(SearchForBoundaryInDouble(double_classifier_, solids, volume, ray,
                                             hit.is_ambiguous, t_max, filter),
                   hit);
  }
  return {{hit.distance, hit.id, hit.is_valid}, hit.is_entering};
}

VMask CsgIntersector::ContainsOrigin(const KernelSolids& solids, int32_t term, const RayPacket& ray,
                                     VMask lanes) {
  PointClassification<VFloat> origin = float_classifier_.ClassifyTerm(
      solids, term, ray, {-kMinDivisor, kMinDivisor, 0, 0}, lanes, kMinDivisor);
  return origin.is_inside & origin.was_inside;
}

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
