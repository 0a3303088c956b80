#include "worker/accel/compiled_scene.h"

#include <utility>

#include "worker/accel/analytic_shape.h"
#include "worker/accel/camera.h"
#include "worker/accel/mesh/mesh_compiler.h"
#include "worker/accel/radiance_estimate.h"
#include "worker/accel/render_space.h"
#include "worker/accel/solid/solid_compiler.h"

namespace tessera::accel {
namespace {

using kernel::kInvalidIndex;

// Marks the shaders of `material` operators, and returns whether there are any.
bool MarkMaterialShaders(CompiledScene& compiled) {
  bool has_material_shaders = false;
  for (const scene::CsgNode& node : compiled.scene->csg_nodes) {
    if (node.type != scene::CsgNodeType::kMaterial) continue;
    compiled.shaders.bindings[node.second_operand].is_metallic_roughness = true;
    has_material_shaders = true;
  }
  return has_material_shaders;
}

// Points the spans of `compiled.kernel_scene` at the arrays, which must not grow afterwards.
void BindArrays(CompiledScene& compiled) {
  kernel::KernelScene& view = compiled.kernel_scene;
  view.lights = compiled.lights;
  view.shaders = compiled.shaders.bindings;
  view.material_overrides = compiled.material_overrides;
  static_cast<kernel::KernelSolids&>(view) = compiled.solids.GetView();
}

}  // namespace

void CompiledScene::HideEverything() {
  solids.term_bvhs[0] = {};
  kernel_scene.dielectric_bvh = {};
  kernel_scene.triangles = {};
  kernel_scene.background_shader = kInvalidIndex;
  kernel_scene.path_lights = {};
}

CompiledScene CompileScene(std::shared_ptr<const scene::Scene> scene,
                           const scene::InstancingPlan& plan,
                           shader::ShaderProgramCache& program_cache, const std::stop_token& stop) {
  const scene::Scene& source = *scene;
  const math::Affine render_from_camera = ChooseRenderSpaceRotation(source);
  CompiledScene compiled = {
      .scene = std::move(scene),
      .render_from_world = render_from_camera * source.camera.camera_from_world,
      .shaders = shader::CompileShaders(source, program_cache),
      .material_table = MaterialTable(source)};
  for (const scene::Light& light : source.lights)
    compiled.lights.push_back(CompileLight(light, compiled.render_from_world));
  for (const auto& [ambient, reflectance] : source.finishes)
    compiled.material_overrides.push_back(
        {static_cast<float>(ambient), static_cast<float>(reflectance)});
  const bool has_material_shaders = MarkMaterialShaders(compiled);
  CompileSolids(plan, stop, compiled);
  if (!stop.stop_requested()) CompileMeshes(stop, compiled);
  if (stop.stop_requested()) return compiled;
  BindArrays(compiled);

  kernel::KernelScene& view = compiled.kernel_scene;
  view.camera = CompileCamera(source.camera, source.options, render_from_camera);
  view.world_from_render =
      MakeAffine3f(compiled.render_from_world.Inverse().value_or(math::Affine()));
  view.max_depth = static_cast<int32_t>(source.options.max_depth);
  view.ambient = ToFloats(source.ambient);
  if (source.background_shader)
    view.background_shader = static_cast<int32_t>(*source.background_shader);
  view.needs_uv = source.needs_uv;
  view.is_path_traced = source.integrator == scene::IntegratorType::kPath;
  view.needs_attributes = view.is_path_traced || !source.id_offsets.empty() ||
                          has_material_shaders || !source.models.empty() ||
                          !source.emissions.empty() || !source.labels.empty();
  view.material_tables = compiled.material_table.GetView();
  view.path_lights = compiled.light_table.Build(source, compiled.render_from_world, view.lights);
  view.has_emitted_radiance |= !view.is_path_traced && !source.emissions.empty();
  view.min_throughput = ComputeMinThroughput(compiled);
  return compiled;
}

}  // namespace tessera::accel
