#include "worker/runtime/shutter_steps.h"

#include <algorithm>

namespace tessera::runtime {

ShutterSteps::ShutterSteps(const scene::Scene& scene) {
  for (const std::shared_ptr<const scene::Scene>& step_scene : scene.shutter_steps) {
    auto step = std::ranges::find(distinct_steps_, step_scene, &Step::scene);
    if (step == distinct_steps_.end()) {
      step = distinct_steps_.insert(
          step, std::make_unique<Step>(Step{step_scene, scene::PlanInstancing(*step_scene)}));
    }
    compiled_scenes_.push_back(&(*step)->compiled_scene);
  }
}

uint64_t ShutterSteps::EstimateMaxCompiledBytes() const {
  uint64_t bytes = 0;
  for (const std::unique_ptr<Step>& step : distinct_steps_) {
    // Meshes share their bottom levels with the first step, unless they are deformed.
    scene::InstancingPlan plan = step->instancing_plan;
    plan.triangle_count = 0;
    for (const auto& model : step->scene->models) {
      for (const model::MeshInstance& instance : model->instances) {
        if (instance.deformation_index)
          plan.triangle_count += model->meshes[instance.mesh_index]->triangles.size();
      }
    }
    bytes += accel::EstimateMaxCompiledSceneBytes(plan);
  }
  return bytes;
}

}  // namespace tessera::runtime
