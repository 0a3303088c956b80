// Completes the scene of a program whose main file is a model, from the model's cameras and lights.
#pragma once

#include <string>

#include "common/gml/frontend/program.h"
#include "common/scene/scene.h"

namespace tessera::gml {

struct ModelSceneOptions {
  // If it is empty, the model's first camera is used, or else one that shows the whole model.
  std::string camera_name;
  // Whether the command line has set these in the scene, so that the camera must not change them.
  bool has_size = false;
  bool has_fov = false;
  // Whether a model with no light of any kind gets the built-in environment.
  bool allows_default_environment = true;
};

// `scene` must have been built from `program`, and have its final integrator. Returns kNotFound if
// the model has no camera of that name.
absl::Status CompleteModelScene(const Program& program, const ModelSceneOptions& options,
                                scene::Scene& scene);

}  // namespace tessera::gml
