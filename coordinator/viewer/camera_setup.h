// Applies the viewer's camera to a scene, and lights the scene of a `preview` call.
#pragma once

#include <optional>

#include "coordinator/viewer/async_evaluator.h"

namespace tessera::viewer {

// The operands of GML's `camera` and `orthographic`.
struct LookAt {
  math::Vector3 eye;
  math::Vector3 target;
  math::Vector3 up;
  double orthographic_height = 0;

  bool operator==(const LookAt&) const = default;
};

struct CameraParameters {
  std::optional<LookAt> look_at;  // Empty for the default camera.
  double fov_degrees = 0;
  double lens_radius = 0;
  double focus_distance = 1;

  bool operator==(const CameraParameters&) const = default;
};

// For a `render` call, returns the scene's camera, with its target at unit distance if it has none.
// For a `preview` call, returns a camera whose frustum contains the bounded part of the solid.
LookAt GetDefaultLookAt(const EvaluatedScene& evaluated);

// Returns the scene's camera with the values of `camera`. Fails if a value is out of range or the
// camera is degenerate.
absl::StatusOr<scene::Camera> MakeCamera(const EvaluatedScene& evaluated,
                                         const CameraParameters& camera);

// Returns a copy of the scene with `options` and that camera.
absl::StatusOr<scene::Scene> SetUpCamera(const EvaluatedScene& evaluated,
                                         const CameraParameters& camera,
                                         const scene::RenderOptions& options);

// Returns the transform from camera space to homogeneous raster coordinates: the pixel is (x/z,
// y/z).
math::Affine ComputeRasterFromCamera(const scene::Scene& scene);

// Returns the world-space point at the center of pixel (x, y) whose camera-space z is `depth`.
math::Vector3 UnprojectPixel(const scene::Scene& scene, int x, int y, double depth);

}  // namespace tessera::viewer
