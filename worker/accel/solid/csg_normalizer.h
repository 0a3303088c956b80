// Normalizes a CSG graph to the terms and subtrahends that kernel/kernel_solids.h describes.
#pragma once

#include <cstdint>
#include <stop_token>
#include <vector>

#include "worker/accel/solid/csg_source.h"
#include "worker/accel/solid/primitive_builder.h"

namespace tessera::accel {

// The subtrahends of a difference, and of all the differences in its left operand.
struct SubtrahendSet {
  std::vector<kernel::PrimRef> subtrahend_refs;
  std::vector<kernel::PrimRef> minuend_refs;  // the terms of that operand
};

struct BvhBuildInput {
  std::vector<kernel::PrimRef> term_refs;
  // A subtrahend's own subtrahends are in a later set.
  std::vector<SubtrahendSet> subtrahend_sets;
  std::vector<kernel::PrimRef> dielectric_refs;
};

class CsgNormalizer {
 public:
  // The arguments must outlive it.
  CsgNormalizer(const scene::Scene& scene, const CsgSource& source, PrimitiveBuilder& builder,
                const std::stop_token& stop)
      : scene_(scene), source_(source), builder_(builder), stop_(stop) {}

  // Each fills in the primitives of `solids` and all that they refer to, except the subtrahend
  // lists. The source must have the prototypes of the instanced nodes below the one that is
  // normalized. After a stop request, the result is incomplete.
  BvhBuildInput NormalizeRoot(const math::Affine& render_from_world, SolidStorage& solids);
  BvhBuildInput NormalizePrototype(uint32_t node_index, const math::Affine& prototype_from_node,
                                   SolidStorage& solids);

 private:
  // The state that a node inherits from its ancestors. The operands of a union share one context.
  struct Context {
    InheritedAttributes attributes;
    ConvexIntersection term;
    // The number of times that this node is subtracted, and unless that is 0, the set that it goes
    // to and the range of terms that it is subtracted from.
    int32_t level = 0;
    int32_t subtrahend_set = kernel::kInvalidIndex;
    int32_t minuend_begin = 0;
    int32_t minuend_end = 0;
    // Whether a kGlass descendant takes effect, and the index in Scene::dielectrics of the one that
    // has.
    bool allows_dielectric = false;
    int32_t dielectric_index = kernel::kInvalidIndex;
    // The fraction of this node that the intersections and differences since the last union reach,
    // and its sum over the unions above, on this level.
    float coverage = 0;
    float distributed_coverage = 0;
  };
  enum class TaskType : uint8_t { kAdd, kSubtract, kSubtractComplement };
  struct Task {
    TaskType type;
    uint32_t node_index;
    size_t context_index;
    uint32_t id_offset = 0;  // of the edge from the node's parent
  };
  // The left operand of a difference, while its terms are being added.
  struct Minuend {
    int32_t first_primitive;
    int32_t subtrahend_set;
    math::Aabb bounds;
  };

  BvhBuildInput NormalizeSubtree(uint32_t node_index, const math::Affine& transform,
                                 SolidStorage& solids);

  void PushTask(TaskType type, uint32_t node_index, const Context& context);
  // These take child `child_index` of the node `parent_index`. A task runs in the current context,
  // or in `context`.
  void PushChildTask(TaskType type, uint32_t parent_index, int child_index);
  void PushChildTask(uint32_t parent_index, int child_index, const Context& context);
  bool AddConvexChild(uint32_t parent_index, int child_index, bool is_complement, Context& context);

  bool HasEffectiveDielectric(uint32_t node_index, const Context& context) const;
  void AddNode(uint32_t node_index);
  const math::Aabb& GetNodeBounds(uint32_t node_index);
  // Estimates the fraction of its left operand that an intersection or a difference must test.
  float EstimateCoverage(const scene::CsgNode& node);
  void AddUnion(uint32_t node_index, Context& context);
  void AddIntersectionOrDifference(uint32_t node_index, Context& context);
  void AddInstance(uint32_t node_index, Context& context);
  // Returns the index of `prototype` in the solids, which get it if they lack it.
  int32_t AddPrototype(const std::shared_ptr<const Prototype>& prototype);
  void AddAsSingleTerm(uint32_t node_index, Context& context);
  void SubtractFromUniverse(TaskType type, uint32_t node_index, Context& context);
  void BeginMinuend(int32_t level);
  void SubtractNode(uint32_t node_index, bool is_complement);
  void AddTerm(const Context& context);
  void AddDielectricVolume(const kernel::DielectricVolume& volume, int32_t count);

  const scene::Scene& scene_;
  const CsgSource& source_;
  PrimitiveBuilder& builder_;
  const std::stop_token& stop_;
  std::vector<math::Aabb> node_bounds_;  // indexed by node; computed on first use

  // The state of one subtree's normalization.
  SolidStorage* solids_ = nullptr;
  BvhBuildInput result_;
  std::vector<Task> tasks_;
  std::vector<Context> contexts_;
  // For each level, the minuends that contain the current node.
  std::vector<std::vector<Minuend>> minuends_;
  absl::flat_hash_map<const Prototype*, int32_t> prototype_indices_;
};

}  // namespace tessera::accel
