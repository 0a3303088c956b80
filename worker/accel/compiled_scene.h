// Compiles a Scene into the arrays that the kernel reads; kernel/kernel_scene.h describes them.
#pragma once

#include <cstdint>
#include <memory>
#include <stop_token>
#include <vector>

#include "common/scene/instancing_plan.h"
#include "common/scene/scene.h"
#include "worker/accel/light/light_table.h"
#include "worker/accel/material/material_table.h"
#include "worker/accel/mesh/mesh_storage.h"
#include "worker/accel/solid/solid_storage.h"
#include "worker/kernel/kernel_scene.h"
#include "worker/shader/shader_compiler.h"

namespace tessera::accel {

// Locates a kernel::MeshInstance in the Scene.
struct MeshInstanceSource {
  uint32_t csg_node;
  uint32_t instance_index;  // in the node's model
};

// Owns the arrays that `kernel_scene` points to, so it can be moved but not copied.
struct CompiledScene {
  // Removes all geometry and the background, so that the scene renders black.
  void HideEverything();

  std::shared_ptr<const scene::Scene> scene;
  math::Affine render_from_world;
  shader::ShaderTable shaders;
  MaterialTable material_table;
  LightTable light_table;
  std::vector<kernel::CompiledLight> lights;
  std::vector<kernel::MaterialOverride> material_overrides;
  SolidStorage solids;
  MeshStorage mesh_storage;
  // Indexed by mesh instance, in depth-first order of the CSG graph.
  std::vector<MeshInstanceSource> mesh_instance_sources;

  kernel::KernelScene kernel_scene;
};

// Returns an upper bound on the memory that CompileScene needs, measured on scenes with glass,
// paint and nested differences, and on meshes that need much splitting.
inline uint64_t EstimateMaxCompiledSceneBytes(const scene::InstancingPlan& plan) {
  return 460 * plan.primitive_count + 320 * plan.operator_count + 640 * plan.mesh_instance_count +
         90 * plan.triangle_count;
}

// After a request on `stop` it returns soon, and the result must be discarded.
CompiledScene CompileScene(std::shared_ptr<const scene::Scene> scene,
                           const scene::InstancingPlan& plan,
                           shader::ShaderProgramCache& program_cache,
                           const std::stop_token& stop = {});

}  // namespace tessera::accel
