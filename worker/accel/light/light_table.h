// Collects a scene's lights into the tables that the kernel reads.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/model/triangle_mesh.h"
#include "common/scene/scene.h"
#include "worker/accel/light/importance_map.h"
#include "worker/accel/light/light_bvh_builder.h"
#include "worker/kernel/light/light_tables.h"
#include "worker/kernel/material.h"

namespace tessera::accel {

kernel::CompiledLight CompileLight(const scene::Light& light,
                                   const math::Affine& render_from_world);

// Each Add function returns a light index for hits to carry, or kInvalidIndex if the surface is not
// sampled. Paths still find its emission then, by hitting it.
class LightTable {
 public:
  // Adds a CSG primitive of `type`, of whose surface any part may be visible.
  int32_t AddSolid(scene::CsgNodeType type, const math::Affine& render_from_object,
                   math::Vector3 radiance);

  // Gives `triangles` consecutive light indices, and returns the first. `material` is null if a
  // shader replaces it. `radiance` is that of an `emission` operator, and replaces the material's
  // unless it is 0.
  int32_t AddMesh(std::span<const model::Float3> positions,
                  std::span<const model::Triangle> triangles, const math::Affine& render_from_mesh,
                  const kernel::KernelMaterial* material, math::Vector3 radiance);

  // Must be called once, after all emitters are added. The result points into the table, and into
  // `scene`. For the Whitted integrator, it has only the environment map.
  kernel::KernelLights Build(const scene::Scene& scene, const math::Affine& render_from_world,
                             ArrayView<kernel::CompiledLight> delta_lights);

 private:
  int32_t AddEmitter(const kernel::Emitter& emitter, const kernel::LightBounds& bounds);
  // Returns the number of them that are not emitters.
  int32_t AddDeltaLights(ArrayView<kernel::CompiledLight> delta_lights);
  void BuildBvh();

  std::vector<kernel::CompiledLight> delta_lights_;
  std::vector<kernel::Emitter> emitters_;  // indexed by light until BuildBvh
  std::vector<LightRef> refs_;
  std::vector<int32_t> emitter_indices_;
  LightBvh bvh_;
  ImportanceMap importance_map_;
};

}  // namespace tessera::accel
