#include "worker/kernel/cpu/mesh/interleaved_traverser.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "common/base/bit_set32.h"
#include "worker/kernel/cpu/mesh/slot_vector.h"
#include "worker/kernel/cpu/mesh/triangle_culling.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {
namespace {

// Lies on the stack below the root of each level. No leaf has these bits.
constexpr int32_t kEndOfLevel = std::numeric_limits<int32_t>::min();

SIMD_INLINE Array<double, 3> ExtractLane(const VFloat3& vector, int lane) {
  return {ExtractLane(vector.x, lane), ExtractLane(vector.y, lane), ExtractLane(vector.z, lane)};
}

SIMD_INLINE PointVector ExtractPoint(const VFloat3& vector, int lane) {
  const auto get = [&](const VFloat& component)
                       SIMD_LAMBDA { return hn::Set(PointTag(), ExtractLane(component, lane)); };
  return hn::ConcatUpperLower(PointTag(), get(vector.z), hn::OddEven(get(vector.y), get(vector.x)));
}

}  // namespace

SIMD_INLINE void InterleavedTraverser::PushLevel(RayState& ray) const {
  int32_t* const top = ray.stack_top;
  top[0] = kEndOfLevel;
  top[1] = 0;
  top[key_offset_] = 0;
  top[key_offset_ + 1] = 0;
  ray.stack_top = top + 2;
}

SIMD_INLINE void InterleavedTraverser::EnterPlacement(const MeshQuery& query,
                                                      const MeshPlacement& placement,
                                                      RayState& ray) const {
  const PointVector origin = TransformToObjectVector<true>(placement, ray.render_origin);
  const PointVector direction = TransformToObjectVector<false>(placement, ray.render_direction);
  ray.box_ray.Set(origin, direction);
  ray.rotated_ray.Set(origin, direction);
  ray.nodes = placement.bvh.nodes;
  ray.coordinates = placement.bvh.coordinates;
  ray.placement = &placement;
  ray.triangle_leaf_floor = kEndOfLevel;
  ray.is_filtered = !query.AcceptsAll(placement);
  PushLevel(ray);
}

SIMD_INLINE void InterleavedTraverser::StartRay(const MeshQuery& query, int32_t ray_index,
                                                RayState& ray) const {
  const RayPacket& packet = query.stream.packets[static_cast<size_t>(ray_index) / kSimdWidth];
  const int lane = ray_index & (kSimdWidth - 1);
  ray.ray_index = ray_index;
  ray.render_origin = ExtractLane(packet.origin, lane);
  ray.render_direction = ExtractLane(packet.direction, lane);
  ray.t_max = query.hits.distances.values[ray_index];
  ray.records[1].placement = nullptr;
  ray.stack_top = ray.stack_bottom;

  const TriangleScene& triangles = query.scene.triangles;
  if (triangles.placements.size() == 1) return EnterPlacement(query, triangles.placements[0], ray);
  ray.render_box_ray.Set(ExtractPoint(packet.origin, lane), ExtractPoint(packet.direction, lane));
  ray.box_ray = ray.render_box_ray;
  ray.nodes = triangles.top_level_nodes;
  ray.triangle_leaf_floor = 0;
  PushLevel(ray);
}

SIMD_INLINE void InterleavedTraverser::PopAndGroupRays() {
  size_t node_count = 0;
  size_t leaf_count = 0;
  size_t level_change_count = 0;
  for (RayState* const ray : active_rays_.GetRays()) {
    const MeshNodeRef current = {*--ray->stack_top};
    ray->current = current;
    const auto is_node = static_cast<size_t>(!current.IsLeaf());
    const size_t is_leaf = static_cast<size_t>(current.bits > ray->triangle_leaf_floor) & ~is_node;
    node_rays_.rays[node_count] = ray;
    leaf_rays_.rays[leaf_count] = ray;
    level_change_rays_.rays[level_change_count] = ray;
    node_count += is_node;
    leaf_count += is_leaf;
    level_change_count += (is_node | is_leaf) ^ 1;

    // The masks select an address without a branch. A change of level prefetches the root again.
    const uintptr_t node_address =
        std::bit_cast<uintptr_t>(ray->nodes) + sizeof(MeshBvhNode) * (current.bits & -is_node);
    const uintptr_t leaf_address = std::bit_cast<uintptr_t>(ray->coordinates) +
                                   sizeof(float) * kCoordinatesPerTriangle * current.GetFirstItem();
    ray->current_data =
        std::bit_cast<const void*>(node_address ^ ((node_address ^ leaf_address) & -is_leaf));
    PrefetchChild(ray->current_data);
  }
  node_rays_.size = node_count;
  leaf_rays_.size = leaf_count;
  level_change_rays_.size = level_change_count;
}

// An any-hit query needs no order: it never shortens a ray, and any occluder will do.
template <bool kIsOrdered>
SIMD_INLINE void InterleavedTraverser::IntersectNodes() {
  const size_t key_offset = key_offset_;
  UnsortedChildren* unsorted = unsorted_children_.data();
  for (RayState* const ray : node_rays_.GetRays()) {
    const auto& node = *static_cast<const MeshBvhNode*>(ray->current_data);
    const BoxRay& box_ray = ray->box_ray;
    int32_t* const top = ray->stack_top;
    uint32_t hit_slots = (1U << kMeshBvhWidth) - 1;
    for (int vector = 0; vector < kSlotVectorCount; ++vector) {
      const int first_slot = vector * kSlotsPerVector;
      SlotInts t_near = BroadcastToSlots(0);
      SlotInts t_far = GetBits(BroadcastToSlots(ray->t_max));
#pragma GCC unroll 3
      for (int axis = 0; axis < 3; ++axis) {
        const auto get_distances = [&](size_t plane_offset) SIMD_LAMBDA {
          return GetBits((LoadSlots(&node.planes[plane_offset + first_slot]) -
                          BroadcastToSlots(box_ray.origin[axis])) *
                         BroadcastToSlots(box_ray.inverse_direction[axis]));
        };
        t_near = hn::Max(t_near, get_distances(box_ray.plane_offsets.near[axis]));
        t_far = hn::Min(t_far, get_distances(box_ray.plane_offsets.far[axis]));
      }
      const auto misses = t_near > t_far + BroadcastToSlots(kBoxToleranceUlps);
      hit_slots ^= GetMaskBits(SlotIntTag(), misses) << first_slot;
      if (kIsOrdered)
        hn::StoreU(MakeChildKeys(t_near, misses, vector), SlotIntTag(),
                   top + key_offset + first_slot);
    }
    ray->stack_top = top + std::popcount(hit_slots);
    if (kIsOrdered) {
      *unsorted++ = {node.children.data(), top};
    } else {
      CompressSlots(node.children.data(), hit_slots, top);
    }
  }
}

// This is a loop of its own, since shorter dependency chains let more iterations overlap.
SIMD_INLINE void InterleavedTraverser::SortChildren() const {
  const size_t key_offset = key_offset_;
  for (const auto [children, position] : std::span(unsorted_children_.data(), node_rays_.size)) {
    SlotKeys keys;
    for (int vector = 0; vector < kSlotVectorCount; ++vector)
      keys.vectors[vector] = LoadSlots(position + key_offset + vector * kSlotsPerVector);
    SortDescending(keys);
    StoreKeysAndValues(keys, children, position + key_offset, position);
  }
}

SIMD_INLINE void InterleavedTraverser::CullLeafTriangles() {
  size_t candidate_count = 0;
  for (RayState* const ray : leaf_rays_.GetRays()) {
    const auto& [origin, direction, slopes, axes] = ray->rotated_ray;
    const SlotFloats z_direction = BroadcastToSlots(direction[2]);
    CullingRay<SlotFloats> culling_ray = {
        {BroadcastToSlots(origin[0]), BroadcastToSlots(origin[1]), BroadcastToSlots(origin[2])},
        BroadcastToSlots(slopes[0]),
        BroadcastToSlots(slopes[1])};
    uint32_t missed_slots = 0;
    for (int slot = 0; slot < kMaxLeafTriangles; slot += kSlotsPerVector) {
      const LeafTriangle triangle = {static_cast<const float*>(ray->current_data) + slot,
                                     ray->current.GetItemCount()};
      const auto load = [&, &axes = axes](int vertex) SIMD_LAMBDA {
        return Vec3<SlotFloats>{LoadSlots(triangle.GetCoordinate(vertex, axes[0])),
                                LoadSlots(triangle.GetCoordinate(vertex, axes[1])),
                                LoadSlots(triangle.GetCoordinate(vertex, axes[2]))};
      };
      missed_slots |=
          GetMaskBits(SlotFloatTag(), culling_ray.Misses(load(0), load(1), load(2), z_direction,
                                                         BroadcastToSlots(ray->t_max)))
          << slot;
    }
    const uint32_t candidate_slots = ~missed_slots & ((1U << ray->current.GetItemCount()) - 1);
    ray->candidate_slots = candidate_slots;
    candidate_rays_.rays[candidate_count] = ray;
    candidate_count += static_cast<size_t>(candidate_slots != 0);
  }
  candidate_rays_.size = candidate_count;
}

// Decides the rare cases: a hit at the distance of the closest one, or in a filtered placement.
[[gnu::noinline]] bool InterleavedTraverser::AcceptsHit(const MeshQuery& query, const RayState& ray,
                                                        const HitRecord& record, float distance) {
  const auto get_rank = [](const HitRecord& hit) {
    return std::pair(hit.placement->first_instance + hit.id->instance_offset, hit.id->triangle);
  };
  const std::pair rank = get_rank(record);
  if (distance == ray.t_max) {
    const std::pair closest_rank = ray.records[1].placement != nullptr
                                       ? get_rank(ray.records[1])
                                       : std::pair(query.hits.instances.values[ray.ray_index],
                                                   query.hits.triangles.values[ray.ray_index]);
    if (rank >= closest_rank) return false;
  }
  return !ray.is_filtered ||
         query.AcceptsHit(ray.ray_index, rank.first, rank.second, record.barycentrics);
}

// Removes the entries that start beyond the ray's end.
SIMD_INLINE void InterleavedTraverser::CullStack(RayState& ray) const {
  const VInt key_limit = std::bit_cast<int32_t>(ray.t_max) + kBoxToleranceUlps + kMeshBvhWidth;
  const size_t key_offset = key_offset_;
  const int32_t* const top = ray.stack_top;
  const int32_t* source = ray.stack_bottom;
  int32_t* destination = ray.stack_bottom;
  do {
    const VInt keys = VInt::Load(source + key_offset);
    const VMask is_kept = (keys < key_limit) & (VInt::Iota() < static_cast<int32_t>(top - source));
    VInt::Load(source).CompressStore(is_kept, destination);
    keys.CompressStore(is_kept, destination + key_offset);
    destination += is_kept.CountTrue();
    source += kSimdWidth;
  } while (source < top);
  ray.stack_top = destination;
}

SIMD_INLINE void InterleavedTraverser::IntersectCandidates(const MeshQuery& query) const {
  const bool stops_at_any_hit = query.stops_at_any_hit;
  for (RayState* const ray : candidate_rays_.GetRays()) {
    const BottomLevelBvh& bvh = ray->placement->bvh;
    const ShearedRay<double> sheared_ray = ray->rotated_ray.Shear();
    for (const int slot : BitSet32(ray->candidate_slots)) {
      const auto triangle = LeafTriangle::FromLeaf(bvh, ray->current, slot);
      auto [weights, exact_distance] =
          IntersectTrianglePlane(sheared_ray, triangle.LoadVertex<double>(0, ray->rotated_ray.axes),
                                 triangle.LoadVertex<double>(1, ray->rotated_ray.axes),
                                 triangle.LoadVertex<double>(2, ray->rotated_ray.axes));
      const auto distance = static_cast<float>(exact_distance);
      const TriangleId* const id = &bvh.triangle_ids[ray->current.GetFirstItem() + slot];
      __builtin_prefetch(id);
      const Array<float, 2> barycentrics = {static_cast<float>(weights.y),
                                            static_cast<float>(weights.z)};
      const auto make_record = [&]() SIMD_LAMBDA {
        return HitRecord{triangle, id, ray->placement, barycentrics};
      };
      size_t is_hit = static_cast<size_t>(std::min({weights.x, weights.y, weights.z}) >= 0) &
                      static_cast<size_t>(distance > 0) &
                      static_cast<size_t>(distance <= ray->t_max);
      if (ray->is_filtered || distance == ray->t_max) [[unlikely]]
        is_hit =
            static_cast<size_t>(is_hit != 0 && AcceptsHit(query, *ray, make_record(), distance));
      ray->records[is_hit] = make_record();
      ray->t_max = Array<float, 2>{ray->t_max, distance}[is_hit];
    }
    if (stops_at_any_hit) {
      const auto is_hit = static_cast<ptrdiff_t>(ray->records[1].placement != nullptr);
      ray->stack_top -= (ray->stack_top - ray->stack_bottom - 1) & -is_hit;
    } else {
      CullStack(*ray);
    }
  }
}

SIMD_INLINE void InterleavedTraverser::StoreHit(const MeshQuery& query, const RayState& ray) {
  const auto& [triangle, id, placement, barycentrics] = ray.records[1];
  MeshHits& hits = query.hits;
  const int32_t index = ray.ray_index;
  if (query.stops_at_any_hit) {
    hits.instances.values[index] = kNoInstance - static_cast<int32_t>(placement != nullptr);
    return;
  }
  if (placement == nullptr) return;
  hits.distances.values[index] = ray.t_max;
  hits.instances.values[index] = placement->first_instance + id->instance_offset;
  hits.triangles.values[index] = id->triangle;
  hits.placements.values[index] = query.GetPlacementIndex(*placement);
  hits.barycentrics[0].values[index] = barycentrics[0];
  hits.barycentrics[1].values[index] = barycentrics[1];
  const Array<float, 3> normal = triangle.ComputeNormal();
#pragma GCC unroll 3
  for (int axis = 0; axis < 3; ++axis) hits.normals.components[axis].values[index] = normal[axis];
}

SIMD_INLINE void InterleavedTraverser::ChangeLevels(const MeshQuery& query,
                                                    std::span<const int32_t>& pending_rays) {
  const TriangleScene& triangles = query.scene.triangles;
  bool has_idle_state = false;
  for (RayState* const ray : level_change_rays_.GetRays()) {
    if (ray->current.bits != kEndOfLevel) {
      const MeshPlacement& placement = triangles.placements[ray->current.GetFirstItem()];
      if (query.AcceptsAny(placement)) EnterPlacement(query, placement, *ray);
    } else if (ray->stack_top - ray->stack_bottom > 1) {
      ray->box_ray = ray->render_box_ray;
      ray->nodes = triangles.top_level_nodes;
      ray->triangle_leaf_floor = 0;
    } else {
      StoreHit(query, *ray);
      if (pending_rays.empty()) {
        ray->ray_index = kInvalidIndex;
        has_idle_state = true;
        continue;
      }
      StartRay(query, pending_rays.front(), *ray);
      pending_rays = pending_rays.subspan(1);
    }
  }
  if (!has_idle_state) return;
  size_t active_count = 0;
  for (RayState* const ray : active_rays_.GetRays()) {
    active_rays_.rays[active_count] = ray;
    active_count += static_cast<size_t>(ray->ray_index != kInvalidIndex);
  }
  active_rays_.size = active_count;
}

void InterleavedTraverser::Traverse(const MeshQuery& query, std::span<const int32_t> ray_indices) {
  // A node replaces itself by its children. The rest is for the ends of levels, and for the stores
  // of full vectors.
  key_offset_ = (query.scene.triangles.max_depth * (kMeshBvhWidth - 1) + 32 + 15) / 16 * 16;
  // An odd number of cache lines spreads the stacks over all cache sets.
  const size_t stack_stride = 2 * key_offset_ + 16;
  stacks_.resize(std::max(stacks_.size(), kMaxRaysInFlight * stack_stride));

  active_rays_.size = std::min<size_t>(ray_indices.size(), kMaxRaysInFlight);
  for (size_t index = 0; index < active_rays_.size; ++index) {
    RayState& ray = states_[index];
    active_rays_.rays[index] = &ray;
    ray.stack_bottom = &stacks_[index * stack_stride];
    ray.coordinates = nullptr;
    StartRay(query, ray_indices[index], ray);
  }
  std::span<const int32_t> pending_rays = ray_indices.subspan(active_rays_.size);
  while (active_rays_.size > 0) {
    PopAndGroupRays();
    if (query.stops_at_any_hit) {
      IntersectNodes<false>();
    } else {
      IntersectNodes<true>();
      SortChildren();
    }
    CullLeafTriangles();
    ChangeLevels(query, pending_rays);
    IntersectCandidates(query);
  }
}

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
