// Converts a scene's CSG primitives to kernel primitives, and links them into convex intersections.
#pragma once

#include <vector>

#include "worker/accel/analytic_shape.h"
#include "worker/accel/compiled_scene.h"
#include "worker/accel/inherited_attributes.h"

namespace tessera::accel {

// An intersection of primitives, as a list linked by kernel::Primitive::next_in_term.
struct ConvexIntersection {
  int32_t last_primitive = kernel::kInvalidIndex;
  bool has_half_space = false;
  math::Aabb bounds = math::Aabb::Infinite();
};

class PrimitiveBuilder {
 public:
  // The scene and the shaders of `compiled` must be set.
  explicit PrimitiveBuilder(CompiledScene& compiled);

  int32_t primitive_count() const { return static_cast<int32_t>(solids_->primitives.size()); }
  bool always_needs_uv() const { return always_needs_uv_; }

  // Directs the primitives from now on to `solids`. Only those of the root can be area lights.
  void BeginSolids(SolidStorage& solids, bool is_root) {
    solids_ = &solids;
    adds_lights_ = is_root && scene_.integrator == scene::IntegratorType::kPath;
  }

  // Adds the primitives of the convex node `node_index` to `term`. With `is_complement` the node
  // must be a half-space, and its complement is added. Returns false if `term` is then empty.
  bool AddConvexNode(uint32_t node_index, bool is_complement, const InheritedAttributes& attributes,
                     ConvexIntersection& term);
  // Adds a primitive that contains all of space, which gives `term` an index of its own.
  void AddUniverse(uint32_t node_index, ConvexIntersection& term);
  // Adds an instance of `node_index`, which is the prototype at `prototype_index`. Returns false if
  // its transform is singular.
  bool AddInstance(uint32_t node_index, int32_t prototype_index,
                   const InheritedAttributes& attributes, ConvexIntersection& term);

  // Returns bounds that are tighter than `term.bounds` if `term` has half-spaces.
  math::Aabb ComputeBounds(const ConvexIntersection& term) const;

 private:
  struct Operand {
    uint32_t node_index;
    bool is_complement;
    InheritedAttributes attributes;
  };

  void AppendPrimitive(const kernel::DoubleAnalyticShape& shape, int32_t shader_index,
                       const kernel::PrimitiveShadingData& shading_data, ConvexIntersection& term);
  // Returns false if `operand` is empty or its transform is singular.
  bool AddPrimitive(const Operand& operand, ConvexIntersection& term);
  // Returns the leftmost leaf under `node_index`, whose source location diagnostics report.
  uint32_t FindLeftmostLeaf(uint32_t node_index);

  CompiledScene& compiled_scene_;
  const scene::Scene& scene_;
  // Whether every primitive needs uv coordinates, whatever its own shader is.
  bool always_needs_uv_;
  SolidStorage* solids_ = nullptr;
  bool adds_lights_ = false;
  std::vector<Operand> operands_;
  std::vector<uint32_t> leftmost_leaves_;  // indexed by node; extended on demand
};

}  // namespace tessera::accel
