#include "worker/accel/solid/solid_compiler.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <span>
#include <utility>

#include "worker/accel/build_cache.h"
#include "worker/accel/render_space.h"
#include "worker/accel/solid/csg_normalizer.h"
#include "worker/accel/solid/prototype_keys.h"
#include "worker/accel/solid/term_splitting.h"
#include "worker/kernel/cpu/bvh/traverse.h"

namespace tessera::accel {
namespace {

using kernel::kInvalidIndex;
using kernel::PrimRef;
using kernel::SIMD_NAMESPACE::VisitOverlappingLeaves;

// Gives `minuend` a list of its subtrahends, which are in the last BVH. Most terms overlap no
// subtrahend, or so few that a list is faster than that BVH.
void AddSubtrahendList(const PrimRef& minuend, SolidStorage& solids) {
  std::vector<PrimRef>& listed = solids.listed_subtrahends;
  const size_t first_listed = listed.size();
  int remaining_visits = 64;
  const bool is_listed =
      VisitOverlappingLeaves(solids.term_bvhs.back(), minuend.bounds, [&](const PrimRef& ref) {
        if (solids.subtrahends[ref.index].AppliesTo(minuend.index)) listed.push_back(ref);
        return --remaining_visits > 0 &&
               listed.size() - first_listed <= kernel::SubtrahendList::kMaxListed;
      });
  if (!is_listed) listed.resize(first_listed);
  const size_t listed_count = listed.size() - first_listed;
  if (is_listed && listed_count == 0) return;

  const auto is_convex = [&](const PrimRef& ref) {
    const kernel::Primitive& primitive = solids.primitives[solids.subtrahends[ref.index].term];
    return primitive.subtrahend_list == kInvalidIndex &&
           primitive.shape.type != kernel::ShapeType::kInstance;
  };
  solids.primitives[minuend.index].subtrahend_list =
      static_cast<int32_t>(solids.subtrahend_lists.size());
  solids.subtrahend_lists.push_back(
      {is_listed ? kInvalidIndex : static_cast<int32_t>(solids.term_bvhs.size() - 1),
       static_cast<uint32_t>(first_listed), static_cast<uint32_t>(listed_count),
       is_listed && std::ranges::all_of(std::span(listed).subspan(first_listed), is_convex)});
  solids.traits.has_subtrahends = true;
}

// Returns whether any of `boxes` overlaps a leaf of `bvh` that has another index.
bool HasOverlappingLeaves(const kernel::Bvh& bvh, std::span<const PrimRef> boxes) {
  return std::ranges::any_of(boxes, [&](const PrimRef& box) {
    return !VisitOverlappingLeaves(bvh, box.bounds,
                                   [&](const PrimRef& leaf) { return leaf.index == box.index; });
  });
}

void BuildBvhs(BvhBuildInput input, const std::stop_token& stop, SolidStorage& solids) {
  const auto add_bvh = [&](std::vector<PrimRef> prim_refs) {
    return solids.bvh_storage
        .emplace_back(std::make_unique<BvhStorage>(BuildBvh(std::move(prim_refs), stop)))
        ->GetView();
  };
  solids.dielectric_bvh = add_bvh(input.dielectric_refs);
  solids.traits.has_adjacent_dielectrics |=
      HasOverlappingLeaves(solids.dielectric_bvh, input.dielectric_refs);
  SplitSlenderTerms(solids, input.term_refs);
  solids.term_bvhs = {add_bvh(std::move(input.term_refs))};
  // A list depends on those of its subtrahends.
  for (SubtrahendSet& set : std::views::reverse(input.subtrahend_sets)) {
    const bool needs_bvh = set.subtrahend_refs.size() > kernel::SubtrahendList::kMaxListed;
    solids.term_bvhs.push_back(needs_bvh ? add_bvh(std::move(set.subtrahend_refs))
                                         : kernel::Bvh{.unbounded_refs = set.subtrahend_refs});
    for (const PrimRef& minuend : set.minuend_refs) {
      if (stop.stop_requested()) return;
      AddSubtrahendList(minuend, solids);
    }
    if (!needs_bvh) solids.term_bvhs.pop_back();
  }
}

// Returns whether a surface of `solids` may be within `radius` of `point`.
bool HasSurfaceNear(const SolidStorage& solids, math::Vector3 point, double radius) {
  const math::Vector3 extent = {radius, radius, radius};
  const math::Aabb box = math::Aabb::FromPaddedCorners(point - extent, point + extent);
  // A plane's box is infinite, unlike that of the other shapes.
  const auto is_distant_plane = [&](const PrimRef& term) {
    const kernel::Primitive& primitive = solids.primitives[term.index];
    const auto& [normal, low, high] = primitive.shape.slabs[0];
    return primitive.shape.type == kernel::ShapeType::kHalfSpace &&
           low - Dot(point, {normal[0], normal[1], normal[2]}) > radius;
  };
  return !VisitOverlappingLeaves(solids.term_bvhs[0], box, is_distant_plane) ||
         !VisitOverlappingLeaves(solids.dielectric_bvh, box, [](const PrimRef&) { return false; });
}

class SolidCompiler {
 public:
  // Treats `groups`, which ascend, as instanced too.
  SolidCompiler(const scene::InstancingPlan& plan, std::span<const uint32_t> groups,
                const std::stop_token& stop, CompiledScene& compiled)
      : compiled_(compiled), scene_(*compiled.scene), stop_(stop), groups_(groups) {
    source_.is_instanced = plan.is_instanced;
    for (const uint32_t group : groups) source_.is_instanced[group] = true;
    source_.traits = ComputeNodeTraits(scene_.csg_nodes, source_.is_instanced);
    reserved_count_ = plan.primitive_count;
  }

  // Returns false, and adds nothing to the scene, if the camera is too near a group.
  bool Compile() {
    PrimitiveBuilder builder(compiled_);
    CsgNormalizer normalizer(scene_, source_, builder, stop_);
    CompilePrototypes(normalizer, builder.always_needs_uv());
    if (stop_.stop_requested()) return true;
    SolidStorage& solids = compiled_.solids;
    if (source_.prototypes.empty()) ReservePrimitives(reserved_count_, solids);
    BuildBvhs(normalizer.NormalizeRoot(compiled_.render_from_world, solids), stop_, solids);
    if (stop_.stop_requested() || !IsCameraNearGroup()) return true;
    solids = {};
    compiled_.light_table = {};
    return false;
  }

 private:
  static void ReservePrimitives(size_t count, SolidStorage& solids) {
    solids.primitives.reserve(count);
    solids.shading_data.reserve(count);
    solids.residuals.reserve(count);
  }

  void CompilePrototypes(CsgNormalizer& normalizer, bool always_needs_uv) {
    std::vector<uint32_t> nodes;
    for (uint32_t node_index = 0; node_index < scene_.csg_nodes.size(); ++node_index) {
      if (source_.is_instanced[node_index]) nodes.push_back(node_index);
    }
    if (nodes.empty()) return;
    const std::vector<PrototypeKey> keys =
        ComputePrototypeKeys(compiled_, source_, nodes, always_needs_uv, stop_);
    if (stop_.stop_requested()) return;
    std::vector<std::string> cache_keys;
    cache_keys.reserve(nodes.size());
    for (size_t index = 0; index < nodes.size(); ++index)
      cache_keys.push_back(keys[index].digest + (IsGroup(nodes[index]) ? " group" : ""));
    const auto entries = BuildCache<Prototype>::AcquireEntries(cache_keys);
    for (size_t index = 0; index < nodes.size() && !stop_.stop_requested(); ++index) {
      source_.prototypes[nodes[index]] = entries[index]->GetOrBuild(stop_, [&] {
        return BuildPrototype(nodes[index], keys[index].primitive_count, normalizer);
      });
    }
  }

  bool IsGroup(uint32_t node_index) const {
    return std::ranges::binary_search(groups_, node_index);
  }

  Prototype BuildPrototype(uint32_t node_index, size_t primitive_count, CsgNormalizer& normalizer) {
    math::Affine prototype_from_node;
    if (IsGroup(node_index)) {
      if (primitive_counts_.empty()) primitive_counts_ = scene::CountPrimitivesPerNode(scene_);
      prototype_from_node = ChooseGroupSpace(scene_, primitive_counts_, node_index);
    }
    Prototype prototype = {.node_from_prototype =
                               prototype_from_node.Inverse().value_or(math::Affine())};
    prototype.solids.is_shared = !IsGroup(node_index);
    ReservePrimitives(primitive_count, prototype.solids);
    BvhBuildInput input =
        normalizer.NormalizePrototype(node_index, prototype_from_node, prototype.solids);
    prototype.opaque_bounds = BoundingVolume::FromPrimRefs(input.term_refs);
    prototype.dielectric_bounds = BoundingVolume::FromPrimRefs(input.dielectric_refs);
    BuildBvhs(std::move(input), stop_, prototype.solids);
    return prototype;
  }

  // In a group's space, a ray's origin is rounded in proportion to its distance from the center.
  // That must stay far below a pixel on the nearest surface.
  bool IsCameraNearGroup() const {
    constexpr double kMaxCenterToSurfaceRatio = 256;
    const SolidStorage& solids = compiled_.solids;
    for (size_t index = 0; !groups_.empty() && index < solids.primitives.size(); ++index) {
      const int32_t prototype_index = solids.shading_data[index].prototype;
      if (prototype_index == kInvalidIndex) continue;
      const auto& prototype = solids.prototypes[prototype_index];
      const auto is_its_group = [&](uint32_t group) {
        return source_.prototypes.at(group) == prototype;
      };
      const auto& [x, y, z] = solids.primitives[index].shape.slabs.elements;
      const math::Vector3 camera = {-x.low, -y.low, -z.low};
      if (std::ranges::any_of(groups_, is_its_group) &&
          HasSurfaceNear(prototype->solids, camera, Length(camera) / kMaxCenterToSurfaceRatio)) {
        return true;
      }
    }
    return false;
  }

  CompiledScene& compiled_;
  const scene::Scene& scene_;
  const std::stop_token& stop_;
  const std::span<const uint32_t> groups_;
  CsgSource source_;
  size_t reserved_count_;
  std::vector<uint64_t> primitive_counts_;  // indexed by node; computed on first use
};

}  // namespace

void CompileSolids(const scene::InstancingPlan& plan, const std::stop_token& stop,
                   CompiledScene& compiled) {
  if (!SolidCompiler(plan, plan.rigid_groups, stop, compiled).Compile())
    SolidCompiler(plan, {}, stop, compiled).Compile();
}

}  // namespace tessera::accel
