#include "worker/kernel/cpu/mesh/beam_traverser.h"

#include <bit>
#include <limits>
#include <span>
#include <utility>

#include "worker/kernel/cpu/mesh/triangle_culling.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {
namespace {

// Work is counted in tests of a packet against one triangle or box.
constexpr int kMaxWorkPerRay = 32;
constexpr int kMinCoherentRayCount = 3;
constexpr float kMaxDirectionSpread = 1.0F / 16;
constexpr int kSignBitCount = 3;

SIMD_INLINE bool IsCoherent(const RayPacket& ray, VMask lanes) {
  if (lanes.CountTrue() < kMinCoherentRayCount) return false;
  const int lane = std::countr_zero(lanes.ToBits());
  VFloat3 first = {ExtractLane(ray.direction.x, lane), ExtractLane(ray.direction.y, lane),
                   ExtractLane(ray.direction.z, lane)};
  return !(lanes & (MaxAbsComponent(ray.direction - first) > kMaxDirectionSpread)).Any();
}

SIMD_INLINE bool HasEqualLanes(const VFloat3& vector) {
  const auto& [x, y, z] = vector;
  return ((x == x.GetFirstLane()) & (y == y.GetFirstLane()) & (z == z.GetFirstLane())).All();
}

SIMD_INLINE VFloat3 RotateAxes(const VFloat3& vector, const Array<uint8_t, 3>& axes) {
  return {vector[axes[0]], vector[axes[1]], vector[axes[2]]};
}

// Returns the `lanes` in which `query` accepts a hit on the triangle.
[[gnu::noinline]] VMask FilterHits(const MeshQuery& query, int index, VMask lanes, int32_t instance,
                                   int32_t triangle, VFloat second_weights, VFloat third_weights) {
  for (const int lane : BitSet32(lanes.ToBits())) {
    if (!query.AcceptsHit(index + lane, instance, triangle,
                          {ExtractLane(second_weights, lane), ExtractLane(third_weights, lane)})) {
      lanes &= VInt::Iota() != lane;
    }
  }
  return lanes;
}

}  // namespace

SIMD_INLINE void BeamTraverser::AddRays(int packet, VMask lanes, const VFloat3& origin,
                                        const VFloat3& direction, Level& level) {
  VInt keys = FindDominantAxis(direction) << kSignBitCount;
#pragma GCC unroll 3
  for (int axis = 0; axis < 3; ++axis)
    keys = keys | ShiftRightLogical(BitCast<int32_t>(direction[axis]), 31) << axis;
  level.rays[level.ray_count++] = {origin, direction, keys, lanes, packet};
}

SIMD_INLINE void BeamTraverser::AddObjectSpaceRays(const MeshQuery& query,
                                                   const MeshPlacement& placement, int packet,
                                                   VMask lanes) {
  const RayPacket& ray = query.stream.packets[packet];
  AddRays(packet, lanes,
          RoundToFloat(TransformToObjectSpace<true>(placement, WidenToDouble(ray.origin))),
          RoundToFloat(TransformToObjectSpace<false>(placement, WidenToDouble(ray.direction))),
          bottom_level_);
}

// The members are assigned singly, since GCC would copy the structure with a slow string
// instruction.
SIMD_INLINE void BeamTraverser::ShearBeam(const LevelRays& rays, const Array<uint8_t, 3>& axes,
                                          Beam& beam) {
  beam.culling_origin = RotateAxes(rays.origin, axes);
  auto [origin, x_slope, y_slope, z_scale] =
      ShearedRay<WideDouble>::Create({}, WidenToDouble(RotateAxes(rays.direction, axes)));
  beam.culling_slopes = {RoundToFloat(x_slope), RoundToFloat(y_slope)};
  beam.z_direction = RotateAxes(rays.direction, axes).z;
  beam.x_slope = x_slope;
  beam.y_slope = y_slope;
  beam.z_scale = z_scale;
}

bool BeamTraverser::TakeBeams(const MeshQuery& query, Level& level) {
  if (level.ray_count == 0) return false;
  const int32_t key =
      ExtractLane(level.rays[0].beam_keys, std::countr_zero(level.rays[0].lanes.ToBits()));
  Array<float, 3> signs;
  for (int axis = 0; axis < 3; ++axis) {
    const bool is_negative = (key >> axis & 1) != 0;
    signs[axis] = is_negative ? -1 : 1;
    level.near_plane_offsets[axis] = MeshBvhNode::GetPlaneOffset(axis, is_negative);
  }
  level.shear_axes = GetShearAxes(key >> kSignBitCount);

  size_t remaining_count = 0;
  level.beam_count = 0;
  for (LevelRays& rays : std::span(level.rays.data(), level.ray_count)) {
    const VMask lanes = rays.lanes & (rays.beam_keys == key);
    if (lanes.Any()) {
      Beam& beam = level.beams[level.beam_count++];
      beam.packet = rays.packet;
      beam.lanes = lanes;
      beam.t_max = ReduceMax(lanes, query.hits.distances.Load(rays.packet * kSimdWidth));
      beam.origin = rays.origin;
      const bool has_one_origin = HasEqualLanes(rays.origin);
      const auto invert = [&](int axis) SIMD_LAMBDA {
        const float sign = signs[axis];
        const VFloat scale = VFloat(1) / (Abs(rays.direction[axis]) + kMinDivisor);
        AxisInterval& interval = beam.intervals[axis];
        interval.near_scale = sign * ReduceMin(lanes, scale);
        interval.far_scale = sign * ReduceMax(lanes, scale);
        const VFloat origin = rays.origin[axis];
        interval.near_origin =
            has_one_origin ? origin.GetFirstLane() : sign * ReduceMax(lanes, origin * sign);
        interval.far_origin =
            has_one_origin ? origin.GetFirstLane() : sign * ReduceMin(lanes, origin * sign);
        return scale * sign;
      };
      beam.inverse_direction = {invert(0), invert(1), invert(2)};
      if (level.placement != nullptr) ShearBeam(rays, level.shear_axes, beam);
    }
    rays.lanes &= ~lanes;
    if (rays.lanes.Any()) level.rays[remaining_count++] = rays;
  }
  level.ray_count = remaining_count;
  return true;
}

// Pushes the children of a node that any of `beams` may enter, the nearest last. Returns the new
// size of the stack.
SIMD_INLINE size_t BeamTraverser::PushChildren(int32_t node_index, BitSet32 beams,
                                               size_t stack_size, Level& level) {
  const MeshBvhNode& node = level.nodes[node_index];
  Array<int32_t, kMeshBvhWidth> child_beams;
  SlotKeys keys;
  size_t hit_count = kMeshBvhWidth;
  for (int vector = 0; vector < kSlotVectorCount; ++vector) {
    const auto load_planes = [&](int far_offset) SIMD_LAMBDA {
      const float* const planes = &node.planes[vector * kSlotsPerVector];
      return Vec3<SlotFloats>{LoadSlots(planes + (level.near_plane_offsets[0] ^ far_offset)),
                              LoadSlots(planes + (level.near_plane_offsets[1] ^ far_offset)),
                              LoadSlots(planes + (level.near_plane_offsets[2] ^ far_offset))};
    };
    Vec3<SlotFloats> near_planes = load_planes(0);
    Vec3<SlotFloats> far_planes = load_planes(kMeshBvhWidth);
    SlotInts beam_bits = BroadcastToSlots(0);
    SlotInts min_t_near = BroadcastToSlots(std::numeric_limits<int32_t>::max());
    for (const int beam_index : beams) {
      const Beam& beam = level.beams[beam_index];
      SlotInts t_near = BroadcastToSlots(0);
      SlotInts t_far = GetBits(BroadcastToSlots(beam.t_max));
#pragma GCC unroll 3
      for (int axis = 0; axis < 3; ++axis) {
        const auto& [near_origin, near_scale, far_origin, far_scale] = beam.intervals[axis];
        t_near = hn::Max(t_near, GetBits((near_planes[axis] - BroadcastToSlots(near_origin)) *
                                         BroadcastToSlots(near_scale)));
        t_far = hn::Min(t_far, GetBits((far_planes[axis] - BroadcastToSlots(far_origin)) *
                                       BroadcastToSlots(far_scale)));
      }
      const auto misses = t_near > t_far + BroadcastToSlots(kBoxToleranceUlps);
      const SlotInts beam_bit = BroadcastToSlots(static_cast<int32_t>(1U << beam_index));
      beam_bits = hn::Or(beam_bits, hn::IfThenZeroElse(misses, beam_bit));
      min_t_near = hn::Min(min_t_near, t_near);
    }
    hn::StoreU(beam_bits, SlotIntTag(), &child_beams[vector * kSlotsPerVector]);
    const auto misses = beam_bits == BroadcastToSlots(0);
    hit_count -= std::popcount(GetMaskBits(SlotIntTag(), misses));
    keys.vectors[vector] = MakeChildKeys(min_t_near, misses, vector);
    hn::StoreU(BroadcastToSlots(node_index), SlotIntTag(),
               &level.stack_parents[stack_size + vector * kSlotsPerVector]);
  }
  SortDescending(keys);
  StoreKeysAndValues(keys, child_beams.data(), &level.stack_keys[stack_size],
                     &level.stack_beams[stack_size]);
  return stack_size + hit_count;
}

template <typename VisitLeaf>
SIMD_INLINE void BeamTraverser::TraverseLevel(const MeshQuery& query, Level& level,
                                              const VisitLeaf& visit_leaf) {
  while (TakeBeams(query, level)) {
    const BitSet32 all_beams(~0U >> (kMaxBeams - level.beam_count));
    for (size_t stack_size = PushChildren(0, all_beams, 0, level); stack_size > 0;) {
      --stack_size;
      const MeshBvhNode& parent = level.nodes[level.stack_parents[stack_size]];
      const int slot = level.stack_keys[stack_size] & (kMeshBvhWidth - 1);
      const BitSet32 beams(level.stack_beams[stack_size]);
      if (level.placement != nullptr && stack_size > 0) {
        const MeshNodeRef next = {
            level.nodes[level.stack_parents[stack_size - 1]]
                .children[level.stack_keys[stack_size - 1] & (kMeshBvhWidth - 1)]};
        const void* const coordinates =
            LeafTriangle::FromLeaf(level.placement->bvh, next, 0).first_coordinate;
        PrefetchChild(next.IsLeaf() ? coordinates : &level.nodes[next.bits]);
      }
      if (const MeshNodeRef child = {parent.children[slot]}; child.IsLeaf()) {
        visit_leaf(parent, slot, beams);
      } else {
        stack_size = PushChildren(child.bits, beams, stack_size, level);
      }
    }
  }
}

// Returns those of `beams` that have a ray that enters the child at `slot`, and sets their
// `leaf_lanes`.
SIMD_INLINE BitSet32 BeamTraverser::IntersectLeafBounds(const MeshQuery& query,
                                                        const MeshBvhNode& parent, int slot,
                                                        BitSet32 beams, Level& level) {
  const auto load_planes = [&](int far_offset) SIMD_LAMBDA {
    const float* const planes = &parent.planes[slot];
    return VFloat3{planes[level.near_plane_offsets[0] ^ far_offset],
                   planes[level.near_plane_offsets[1] ^ far_offset],
                   planes[level.near_plane_offsets[2] ^ far_offset]};
  };
  VFloat3 near_planes = load_planes(0);
  VFloat3 far_planes = load_planes(kMeshBvhWidth);
  BitSet32 entering_beams;
  for (const int beam_index : beams) {
    Beam& beam = level.beams[beam_index];
    if (--remaining_work_[beam.packet] <= 0) [[unlikely]] {
      beam.t_max = kInactiveRay;
      continue;
    }
    VFloat3 entries = (near_planes - beam.origin) * beam.inverse_direction;
    VFloat3 exits = (far_planes - beam.origin) * beam.inverse_direction;
    VInt t_near = 0;
    VInt t_far = BitCast<int32_t>(query.hits.distances.Load(beam.packet * kSimdWidth));
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; ++axis) {
      t_near = Max(t_near, BitCast<int32_t>(entries[axis]));
      t_far = Min(t_far, BitCast<int32_t>(exits[axis]));
    }
    beam.leaf_lanes = beam.lanes & ~(t_near > t_far + kBoxToleranceUlps);
    entering_beams.InsertIf(beam.leaf_lanes.Any(), beam_index);
  }
  return entering_beams;
}

SIMD_INLINE void BeamTraverser::UpdateEnds(const MeshQuery& query, BitSet32 beams, Level& level) {
  for (const int beam_index : beams) {
    Beam& beam = level.beams[beam_index];
    beam.t_max = ReduceMax(beam.lanes, query.hits.distances.Load(beam.packet * kSimdWidth));
  }
}

SIMD_INLINE void BeamTraverser::IntersectTriangle(const MeshQuery& query, MeshNodeRef leaf,
                                                  const RotatedLeaf& triangles, int slot,
                                                  const Beam& beam) const {
  const MeshPlacement& placement = *bottom_level_.placement;
  auto [weights, exact_distance] = IntersectTrianglePlane(
      ShearedRay<WideDouble>{WidenToDouble(beam.culling_origin), beam.x_slope, beam.y_slope,
                             beam.z_scale},
      triangles.LoadVertex<WideDouble>(slot, 0), triangles.LoadVertex<WideDouble>(slot, 1),
      triangles.LoadVertex<WideDouble>(slot, 2));
  const VFloat distance = RoundToFloat(exact_distance);

  MeshHits& hits = query.hits;
  const int index = beam.packet * kSimdWidth;
  const TriangleId& id = placement.bvh.triangle_ids[leaf.GetFirstItem() + slot];
  const int32_t instance = placement.first_instance + id.instance_offset;
  const VFloat t_max = hits.distances.Load(index);
  const VInt closest_instance = hits.instances.Load(index);
  const VMask wins_tie =
      (closest_instance > instance) |
      ((closest_instance == instance) & (hits.triangles.Load(index) > id.triangle));
  VMask lanes = beam.leaf_lanes & (Min(Min(weights.x, weights.y), weights.z) >= 0) &
                (distance > 0) & ((distance < t_max) | ((distance == t_max) & wins_tie));
  if (!lanes.Any()) return;
  const VFloat second_weights = RoundToFloat(weights.y);
  const VFloat third_weights = RoundToFloat(weights.z);
  if (!query.AcceptsAll(placement))
    lanes = FilterHits(query, index, lanes, instance, id.triangle, second_weights, third_weights);

  hits.instances.MaskedStore(index, lanes, instance);
  if (query.stops_at_any_hit) return hits.distances.MaskedStore(index, lanes, kInactiveRay);
  hits.distances.MaskedStore(index, lanes, distance);
  hits.triangles.MaskedStore(index, lanes, id.triangle);
  hits.placements.MaskedStore(index, lanes, query.GetPlacementIndex(placement));
  hits.barycentrics[0].MaskedStore(index, lanes, second_weights);
  hits.barycentrics[1].MaskedStore(index, lanes, third_weights);
  hits.normals.MaskedStore(
      index, lanes,
      VFloat3::Broadcast(LeafTriangle::FromLeaf(placement.bvh, leaf, slot).ComputeNormal()));
}

// Each step is done for all the beams before the next, which makes its branches more predictable.
SIMD_INLINE void BeamTraverser::IntersectLeaf(const MeshQuery& query, const MeshBvhNode& parent,
                                              int leaf_slot, BitSet32 beams) {
  Level& level = bottom_level_;
  const BottomLevelBvh& bvh = level.placement->bvh;
  const MeshNodeRef leaf = {parent.children[leaf_slot]};
  __builtin_prefetch(&bvh.triangle_ids[leaf.GetFirstItem()]);
  beams = IntersectLeafBounds(query, parent, leaf_slot, beams, level);
  if (beams.empty()) return;

  using Vector = decltype(VFloat::raw);
  const auto unwrap = [](const VFloat3& vector) SIMD_LAMBDA {
    return Vec3<Vector>{vector.x.raw, vector.y.raw, vector.z.raw};
  };
  const auto triangle_count = static_cast<int>(leaf.GetItemCount());
  const RotatedLeaf triangles(LeafTriangle::FromLeaf(bvh, leaf, 0), level.shear_axes);
  const auto load = [&](int slot, int vertex)
                        SIMD_LAMBDA { return unwrap(triangles.LoadVertex<VFloat>(slot, vertex)); };
  const auto get_ray = [&](const Beam& beam) SIMD_LAMBDA {
    return CullingRay<Vector>{unwrap(beam.culling_origin), beam.culling_slopes[0].raw,
                              beam.culling_slopes[1].raw};
  };
  const float first_z = triangles.LoadVertex<float>(0, 0).z;
  const float extent = triangles.MeasureExtent(triangle_count);
  // Each is a beam's index times kMaxLeafTriangles, plus a slot.
  Array<uint32_t, size_t{kMaxBeams} * kMaxLeafTriangles> candidates;
  size_t candidate_count = 0;
  for (const int beam_index : beams) {
    const Beam& beam = level.beams[beam_index];
    remaining_work_[beam.packet] -= triangle_count;
    CullingRay<Vector> ray = get_ray(beam);
    // The bound need hold only for a ray that hits. Its slopes are at most 1, so it passes within
    // twice the extent of each vertex.
    const VFloat depth = Abs(beam.culling_origin.z - first_z) + extent;
    const Vector error =
        CullingRay<Vector>::BoundError((depth * 0x1p-20F + 2 * extent).raw, depth.raw);
    for (int slot = 0; slot < triangle_count; ++slot) {
      const VMask misses = {CullingRay<Vector>::MeasureMiss(ray.Shear(load(slot, 0)),
                                                            ray.Shear(load(slot, 1)),
                                                            ray.Shear(load(slot, 2))) > error};
      candidates[candidate_count] = beam_index * kMaxLeafTriangles + slot;
      candidate_count += static_cast<size_t>((beam.leaf_lanes & ~misses).Any());
    }
  }
  // Most candidates of a shadow ray are the triangles that the beam starts on.
  if (query.stops_at_any_hit) {
    for (const uint32_t candidate :
         std::span(candidates.data(), std::exchange(candidate_count, 0))) {
      const Beam& beam = level.beams[candidate / kMaxLeafTriangles];
      const auto slot = static_cast<int>(candidate % kMaxLeafTriangles);
      const VMask misses = {
          get_ray(beam).Misses(load(slot, 0), load(slot, 1), load(slot, 2), beam.z_direction.raw,
                               query.hits.distances.Load(beam.packet * kSimdWidth).raw)};
      candidates[candidate_count] = candidate;
      candidate_count += static_cast<size_t>((beam.leaf_lanes & ~misses).Any());
    }
  }
  BitSet32 tested_beams;
  for (const uint32_t candidate : std::span(candidates.data(), candidate_count)) {
    const auto beam_index = static_cast<int>(candidate / kMaxLeafTriangles);
    IntersectTriangle(query, leaf, triangles, static_cast<int>(candidate % kMaxLeafTriangles),
                      level.beams[beam_index]);
    tested_beams.Insert(beam_index);
  }
  UpdateEnds(query, tested_beams, level);
}

void BeamTraverser::TraverseBottomLevel(const MeshQuery& query, const MeshPlacement& placement) {
  bottom_level_.nodes = placement.bvh.nodes;
  bottom_level_.placement = &placement;
  TraverseLevel(query, bottom_level_,
                [&](const MeshBvhNode& parent, int slot, BitSet32 beams)
                    SIMD_LAMBDA { IntersectLeaf(query, parent, slot, beams); });
}

void BeamTraverser::TraverseTopLevel(const MeshQuery& query) {
  const TriangleScene& triangles = query.scene.triangles;
  top_level_.nodes = triangles.top_level_nodes;
  TraverseLevel(query, top_level_,
                [&](const MeshBvhNode& parent, int slot, BitSet32 beams) SIMD_LAMBDA {
                  const MeshPlacement& placement =
                      triangles.placements[MeshNodeRef{parent.children[slot]}.GetFirstItem()];
                  if (!query.AcceptsAny(placement)) return;
                  beams = IntersectLeafBounds(query, parent, slot, beams, top_level_);
                  for (const int beam_index : beams) {
                    const Beam& beam = top_level_.beams[beam_index];
                    AddObjectSpaceRays(query, placement, beam.packet, beam.leaf_lanes);
                  }
                  TraverseBottomLevel(query, placement);
                  UpdateEnds(query, beams, top_level_);
                });
}

void BeamTraverser::Traverse(const MeshQuery& query) {
  const TriangleScene& triangles = query.scene.triangles;
  const size_t stack_capacity = (triangles.max_depth + 1) * kMeshBvhWidth;
  for (Level* const level : {&top_level_, &bottom_level_}) {
    for (auto* const stack : {&level->stack_keys, &level->stack_beams, &level->stack_parents})
      stack->resize(stack_capacity);
  }
  const bool has_one_placement = triangles.placements.size() == 1;
  for (int packet = 0; packet < query.stream.packet_count; ++packet) {
    const RayPacket& ray = query.stream.packets[packet];
    const VMask lanes = query.hits.distances.Load(packet * kSimdWidth) > 0;
    remaining_work_[packet] = 0;
    if (IsCoherent(ray, lanes)) {
      remaining_work_[packet] = kMaxWorkPerRay * lanes.CountTrue();
      if (has_one_placement) {
        AddObjectSpaceRays(query, triangles.placements[0], packet, lanes);
      } else {
        AddRays(packet, lanes, ray.origin, ray.direction, top_level_);
      }
    }
    if ((packet + 1) % kMaxBeams != 0 && packet + 1 < query.stream.packet_count) continue;
    if (has_one_placement) {
      TraverseBottomLevel(query, triangles.placements[0]);
    } else {
      TraverseTopLevel(query);
    }
  }
}

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
