// The shutter steps of a scene after its first, for motion blur.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "worker/accel/compiled_scene.h"

namespace tessera::runtime {

class ShutterSteps {
 public:
  struct Step {
    std::shared_ptr<const scene::Scene> scene;
    scene::InstancingPlan instancing_plan;
    accel::CompiledScene compiled_scene;
  };

  // Plans the steps of `scene`, which the caller then compiles.
  explicit ShutterSteps(const scene::Scene& scene);

  uint64_t EstimateMaxCompiledBytes() const;

  // Equal steps are listed once.
  std::span<const std::unique_ptr<Step>> distinct_steps() { return distinct_steps_; }
  // Indexed as Scene::shutter_steps.
  std::span<const accel::CompiledScene* const> compiled_scenes() const { return compiled_scenes_; }

 private:
  std::vector<std::unique_ptr<Step>> distinct_steps_;
  std::vector<const accel::CompiledScene*> compiled_scenes_;
};

}  // namespace tessera::runtime
