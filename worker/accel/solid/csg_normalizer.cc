#include "worker/accel/solid/csg_normalizer.h"

#include <algorithm>
#include <utility>

namespace tessera::accel {

using scene::CsgNodeType;

BvhBuildInput CsgNormalizer::NormalizeRoot(const math::Affine& render_from_world,
                                           SolidStorage& solids) {
  builder_.BeginSolids(solids, true);
  return NormalizeSubtree(scene_.csg_nodes.size() - 1, render_from_world, solids);
}

BvhBuildInput CsgNormalizer::NormalizePrototype(uint32_t node_index,
                                                const math::Affine& prototype_from_node,
                                                SolidStorage& solids) {
  builder_.BeginSolids(solids, false);
  return NormalizeSubtree(node_index, prototype_from_node, solids);
}

BvhBuildInput CsgNormalizer::NormalizeSubtree(uint32_t node_index, const math::Affine& transform,
                                              SolidStorage& solids) {
  solids_ = &solids;
  result_ = {};
  result_.term_refs.reserve(solids.primitives.capacity());
  minuends_.assign(1, {});
  tasks_.clear();
  prototype_indices_.clear();
  PushTask(TaskType::kAdd, node_index, {.attributes = {transform}, .allows_dielectric = true});
  while (!tasks_.empty() && !stop_.stop_requested()) {
    const Task task = tasks_.back();
    tasks_.pop_back();
    contexts_.resize(task.context_index + 1);
    if (task.id_offset != 0) {
      contexts_.push_back(contexts_.back());
      contexts_.back().attributes.surface.object_id += task.id_offset;
    }
    if (task.type == TaskType::kAdd) {
      AddNode(task.node_index);
    } else {
      SubtractNode(task.node_index, task.type == TaskType::kSubtractComplement);
    }
  }
  return std::move(result_);
}

void CsgNormalizer::PushTask(TaskType type, uint32_t node_index, const Context& context) {
  contexts_.push_back(context);
  tasks_.push_back({type, node_index, contexts_.size() - 1});
}

void CsgNormalizer::PushChildTask(TaskType type, uint32_t parent_index, int child_index) {
  tasks_.push_back({type, GetChildren(scene_.csg_nodes[parent_index])[child_index],
                    contexts_.size() - 1, GetIdOffset(scene_, parent_index, child_index)});
}

void CsgNormalizer::PushChildTask(uint32_t parent_index, int child_index, const Context& context) {
  contexts_.push_back(context);
  PushChildTask(TaskType::kAdd, parent_index, child_index);
}

bool CsgNormalizer::AddConvexChild(uint32_t parent_index, int child_index, bool is_complement,
                                   Context& context) {
  InheritedAttributes attributes = context.attributes;
  attributes.surface.object_id += GetIdOffset(scene_, parent_index, child_index);
  return builder_.AddConvexNode(GetChildren(scene_.csg_nodes[parent_index])[child_index],
                                is_complement, attributes, context.term);
}

bool CsgNormalizer::HasEffectiveDielectric(uint32_t node_index, const Context& context) const {
  return context.allows_dielectric && source_.traits[node_index].has_dielectric;
}

void CsgNormalizer::AddNode(uint32_t node_index) {
  if (source_.traits[node_index].is_all_triangles) return;
  const scene::CsgNode& node = scene_.csg_nodes[node_index];
  Context context = contexts_.back();
  if (source_.is_instanced[node_index] && source_.prototypes.contains(node_index)) {
    AddInstance(node_index, context);
  } else if (source_.traits[node_index].convexity != Convexity::kGeneral &&
             !HasEffectiveDielectric(node_index, context)) {
    if (builder_.AddConvexNode(node_index, false, context.attributes, context.term)) {
      AddTerm(context);
    }
  } else if (IsModifier(node.type)) {
    ApplyModifier(node, context.attributes, scene_, solids_->transforms);
    if (node.type == CsgNodeType::kGlass && std::exchange(context.allows_dielectric, false)) {
      context.dielectric_index = static_cast<int32_t>(node.second_operand);
    }
    PushChildTask(node_index, 0, context);
  } else if (node.type == CsgNodeType::kUnion) {
    AddUnion(node_index, context);
  } else {
    AddIntersectionOrDifference(node_index, context);
  }
}

const math::Aabb& CsgNormalizer::GetNodeBounds(uint32_t node_index) {
  if (node_bounds_.empty()) node_bounds_ = ComputeNodeBounds(scene_);
  return node_bounds_[node_index];
}

float CsgNormalizer::EstimateCoverage(const scene::CsgNode& node) {
  if (node.type == CsgNodeType::kIntersection) return 1;
  const math::Aabb& minuend = GetNodeBounds(GetChildren(node)[0]);
  math::Aabb overlap = GetNodeBounds(GetChildren(node)[1]);
  overlap.ClipTo(minuend);
  if (overlap.empty()) return 0;
  return overlap.is_bounded() ? overlap.ComputeHalfArea() / minuend.ComputeHalfArea() : 1;
}

// Each operand of a union gets all the operations above it. If unions alternate with n operations
// that overlap, a ray would test n terms against n subtrahends each, so the rest of such a chain
// becomes one term.
void CsgNormalizer::AddUnion(uint32_t node_index, Context& context) {
  constexpr float kMaxDistributedCoverage = 8;
  if (context.coverage > 0) {
    context.distributed_coverage += std::min(std::exchange(context.coverage, 0), 1.0F);
    contexts_.push_back(context);
  }
  if (context.dielectric_index != kernel::kInvalidIndex ||
      (context.distributed_coverage > kMaxDistributedCoverage &&
       !HasEffectiveDielectric(node_index, context))) {
    return AddAsSingleTerm(node_index, context);
  }
  PushChildTask(TaskType::kAdd, node_index, 1);
  PushChildTask(TaskType::kAdd, node_index, 0);
}

// Adds an intersection or a difference. A convex operand joins the current term, and any other
// becomes subtrahends.
void CsgNormalizer::AddIntersectionOrDifference(uint32_t node_index, Context& context) {
  const scene::CsgNode& node = scene_.csg_nodes[node_index];
  const scene::CsgChildren children = GetChildren(node);
  const bool is_difference = node.type == CsgNodeType::kDifference;
  const bool is_left_opaque = context.dielectric_index == kernel::kInvalidIndex &&
                              !HasEffectiveDielectric(children[0], context);
  if (context.coverage < 1 &&
      (!is_difference || source_.traits[children[0]].convexity == Convexity::kGeneral))
    context.coverage += EstimateCoverage(node);
  if (CanClip(node, source_.traits[children[1]])) {
    if (!AddConvexChild(node_index, 1, is_difference, context)) return;
    PushChildTask(node_index, 0, context);
  } else if (!is_difference && source_.traits[children[0]].convexity != Convexity::kGeneral &&
             is_left_opaque) {
    if (!AddConvexChild(node_index, 0, false, context)) return;
    context.allows_dielectric = false;
    PushChildTask(node_index, 1, context);
  } else {
    BeginMinuend(context.level);
    PushChildTask(is_difference ? TaskType::kSubtract : TaskType::kSubtractComplement, node_index,
                  1);
    PushChildTask(node_index, 0, context);
  }
}

// An instance cannot be clipped, have subtrahends or be a dielectric. In those cases it is
// wrapped in a term that can.
void CsgNormalizer::AddInstance(uint32_t node_index, Context& context) {
  if (context.term.last_primitive != kernel::kInvalidIndex || !minuends_[context.level].empty() ||
      context.dielectric_index != kernel::kInvalidIndex) {
    return AddAsSingleTerm(node_index, context);
  }
  const std::shared_ptr<const Prototype>& prototype = source_.prototypes.at(node_index);
  const math::Affine transform =
      context.attributes.render_from_object * prototype->node_from_prototype;
  context.attributes.render_from_object = transform;
  const int32_t prototype_index = AddPrototype(prototype);
  if (!builder_.AddInstance(node_index, prototype_index, context.attributes, context.term)) return;
  context.term.bounds.ClipTo(prototype->opaque_bounds.ComputeTransformedBounds(transform));
  AddTerm(context);
  // The plan instances dielectrics only where they take effect.
  if (prototype->solids.dielectric_count == 0) return;
  solids_->shading_data.back().first_dielectric = solids_->dielectric_count;
  solids_->traits.has_instanced_dielectrics = true;
  AddDielectricVolume({.term = context.term.last_primitive,
                       .bounds = prototype->dielectric_bounds.ComputeTransformedBounds(transform),
                       .prototype = prototype_index},
                      prototype->solids.dielectric_count);
}

int32_t CsgNormalizer::AddPrototype(const std::shared_ptr<const Prototype>& prototype) {
  const auto [entry, is_new] =
      prototype_indices_.try_emplace(prototype.get(), solids_->prototypes.size());
  if (!is_new) return entry->second;
  solids_->prototypes.push_back(prototype);
  solids_->prototype_views.push_back(prototype->solids.GetView());
  solids_->traits.has_subtrahends |= prototype->solids.traits.has_subtrahends;
  solids_->traits.has_adjacent_dielectrics |= prototype->solids.traits.has_adjacent_dielectrics;
  return entry->second;
}

// Adds the node as universe − (universe − node).
void CsgNormalizer::AddAsSingleTerm(uint32_t node_index, Context& context) {
  context.term.bounds.ClipTo(
      TransformAabb(GetNodeBounds(node_index), context.attributes.render_from_object));
  SubtractFromUniverse(TaskType::kSubtractComplement, node_index, context);
}

void CsgNormalizer::SubtractFromUniverse(TaskType type, uint32_t node_index, Context& context) {
  BeginMinuend(context.level);
  builder_.AddUniverse(node_index, context.term);
  AddTerm(context);
  PushTask(type, node_index, context);
}

void CsgNormalizer::BeginMinuend(int32_t level) {
  if (std::ssize(minuends_) == level + 1) minuends_.emplace_back();
  std::vector<Minuend>& minuends = minuends_[level];
  if (minuends.empty()) result_.subtrahend_sets.emplace_back();
  minuends.push_back({builder_.primitive_count(),
                      minuends.empty() ? static_cast<int32_t>(result_.subtrahend_sets.size() - 1)
                                       : minuends.back().subtrahend_set});
}

// Subtracts the node, or its complement, from the minuend that was just added.
void CsgNormalizer::SubtractNode(uint32_t node_index, bool is_complement) {
  const Context& parent = contexts_.back();
  std::vector<Minuend>& minuends = minuends_[parent.level];
  const Minuend minuend = minuends.back();
  minuends.pop_back();
  if (minuend.bounds.empty()) return;
  if (!minuends.empty()) minuends.back().bounds.Extend(minuend.bounds);

  Context context = {parent.attributes,       {.bounds = minuend.bounds},
                     parent.level + 1,        minuend.subtrahend_set,
                     minuend.first_primitive, builder_.primitive_count()};
  if (is_complement) return SubtractFromUniverse(TaskType::kSubtract, node_index, context);
  PushTask(TaskType::kAdd, node_index, context);
}

void CsgNormalizer::AddTerm(const Context& context) {
  const math::Aabb bounds = builder_.ComputeBounds(context.term);
  if (bounds.empty()) return;
  const int32_t term_index = context.term.last_primitive;
  if (std::vector<Minuend>& minuends = minuends_[context.level]; !minuends.empty()) {
    minuends.back().bounds.Extend(bounds);
    result_.subtrahend_sets[minuends.back().subtrahend_set].minuend_refs.push_back(
        {bounds, term_index});
  }
  if (context.level > 0) {
    result_.subtrahend_sets[context.subtrahend_set].subtrahend_refs.push_back(
        {bounds, static_cast<int32_t>(solids_->subtrahends.size())});
    solids_->subtrahends.push_back({term_index, context.minuend_begin, context.minuend_end});
  } else if (context.dielectric_index != kernel::kInvalidIndex) {
    const auto [transmission, ior] = scene_.dielectrics[context.dielectric_index];
    AddDielectricVolume(
        {term_index, bounds, static_cast<float>(transmission), static_cast<float>(ior)}, 1);
  } else {
    result_.term_refs.push_back({bounds, term_index});
  }
}

void CsgNormalizer::AddDielectricVolume(const kernel::DielectricVolume& volume, int32_t count) {
  if (volume.bounds.empty()) return;
  result_.dielectric_refs.push_back(
      {volume.bounds, static_cast<int32_t>(solids_->dielectric_volumes.size())});
  solids_->AddDielectricVolume(volume, count);
}

}  // namespace tessera::accel
