#include "coordinator/viewer/camera_setup.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "common/gml/vm/scene_operators.h"
#include "common/math/light_falloff.h"
#include "common/math/projection.h"
#include "worker/runtime/scene_query.h"

namespace tessera::viewer {
namespace {

// Returns half the field of view along the image's shorter axis, in radians.
double ComputeMinHalfAngle(const scene::Scene& scene) {
  const double aspect =
      static_cast<double>(scene.options.height) / static_cast<double>(scene.options.width);
  return std::atan(math::ComputeScreenWidth(scene.camera.fov_degrees) / 2 * std::min(aspect, 1.0));
}

// Returns GML's default camera if the scene's bounding sphere is inside its frustum, or no part of
// the scene is bounded. Otherwise returns a camera whose frustum just contains the sphere.
LookAt FitCameraToScene(const scene::Scene& scene) {
  const math::Vector3 eye = {0, 0, -1};
  const math::Vector3 up = {0, 1, 0};
  const std::optional<runtime::BoundingSphere> sphere = runtime::ComputeBoundingSphere(scene);
  if (!sphere) return {eye, {0, 0, 3}, up};
  const double half_angle = ComputeMinHalfAngle(scene);
  const math::Vector3 offset = sphere->center - eye;
  const double clearance =
      offset.z * std::sin(half_angle) - std::hypot(offset.x, offset.y) * std::cos(half_angle);
  if (clearance >= sphere->radius) return {eye, {0, 0, sphere->center.z}, up};
  // An oblique view shows three faces of an axis-aligned solid.
  const math::Vector3 to_eye = math::Normalize({0.4, 0.5, -1});
  return {sphere->center + to_eye * (sphere->radius / std::sin(half_angle)), sphere->center, up};
}

// Returns the orbit axis: a world axis that is vertical in the image, which is probably the `up`
// operand of the scene's camera, or else the camera's y axis.
math::Vector3 InferUpAxis(const math::Affine& camera_from_world) {
  for (const math::Vector3 axis : {math::Vector3{0, 1, 0}, {0, 0, 1}, {1, 0, 0}}) {
    const math::Vector3 in_camera = camera_from_world.TransformVector(axis);
    if (std::abs(in_camera.x) < 1e-9 && std::abs(in_camera.y) > 1e-3) {
      return in_camera.y > 0 ? axis : -axis;
    }
  }
  return camera_from_world.rows[1].gradient;
}

// Returns the width of a pixel in camera space: on the plane z = 1, or at any depth if the camera
// is orthographic.
double ComputePixelWidth(const scene::Scene& scene) {
  const auto width = static_cast<double>(scene.options.width);
  return math::ComputeScreenWidth(scene.camera.fov_degrees, scene.camera.orthographic_height,
                                  width / static_cast<double>(scene.options.height)) /
         width;
}

// Returns the raster coordinates of the camera's axis.
std::pair<double, double> GetImageCenter(const scene::RenderOptions& options) {
  return {static_cast<double>(options.width - 1) / 2, static_cast<double>(options.height - 1) / 2};
}

// Replaces the lights of `scene` with a point light at the eye. Its intensity cancels the falloff
// at the target, whose brightness therefore does not depend on its distance.
void SetHeadlight(const LookAt& look_at, scene::Scene& scene) {
  const math::Vector3 to_target = look_at.target - look_at.eye;
  const double intensity = 0.75 / math::ComputeLightFalloff(Dot(to_target, to_target));
  scene.ambient = {0.2, 0.2, 0.2};
  scene.lights = {{scene::LightType::kPoint, {intensity, intensity, intensity}, look_at.eye}};
}

}  // namespace

LookAt GetDefaultLookAt(const EvaluatedScene& evaluated) {
  if (evaluated.is_preview) return FitCameraToScene(*evaluated.scene);
  const scene::Camera& camera = evaluated.scene->camera;
  const math::Affine world_from_camera =
      camera.camera_from_world.Inverse().value_or(math::Affine());
  const double distance = camera.target_distance > 0 ? camera.target_distance : 1;
  return {world_from_camera * math::Vector3{}, world_from_camera * math::Vector3{0, 0, distance},
          InferUpAxis(camera.camera_from_world), camera.orthographic_height};
}

absl::StatusOr<scene::Camera> MakeCamera(const EvaluatedScene& evaluated,
                                         const CameraParameters& camera) {
  RETURN_IF_ERROR(scene::CheckFieldOfView(camera.fov_degrees));
  if (camera.lens_radius < 0 || camera.focus_distance <= 0) {
    return InvalidArgumentError(
        "the lens radius {} is negative, or the focus distance {} is not positive",
        camera.lens_radius, camera.focus_distance);
  }
  scene::Camera result = evaluated.scene->camera;
  result.fov_degrees = camera.fov_degrees;
  result.lens_radius = camera.lens_radius;
  result.focus_distance = camera.focus_distance;
  if (!camera.look_at && !evaluated.is_preview) return result;
  const LookAt look_at = camera.look_at ? *camera.look_at : GetDefaultLookAt(evaluated);
  ASSIGN_OR_RETURN(result.camera_from_world,
                   gml::MakeLookAtTransform(look_at.eye, look_at.target, look_at.up));
  result.orthographic_height = look_at.orthographic_height;
  return result;
}

absl::StatusOr<scene::Scene> SetUpCamera(const EvaluatedScene& evaluated,
                                         const CameraParameters& camera,
                                         const scene::RenderOptions& options) {
  RETURN_IF_ERROR(scene::CheckLimits(options));
  scene::Scene scene = *evaluated.scene;
  scene.options = options;
  ASSIGN_OR_RETURN(scene.camera, MakeCamera(evaluated, camera));
  if (evaluated.is_preview)
    SetHeadlight(camera.look_at ? *camera.look_at : GetDefaultLookAt(evaluated), scene);
  return scene;
}

math::Affine ComputeRasterFromCamera(const scene::Scene& scene) {
  const double scale = 1 / ComputePixelWidth(scene);
  const auto [center_x, center_y] = GetImageCenter(scene.options);
  if (scene.camera.orthographic_height > 0) {
    return {{{{{scale, 0, 0}, center_x}, {{0, -scale, 0}, center_y}, {{0, 0, 0}, 1}}}};
  }
  return {{{{{scale, 0, center_x}}, {{0, -scale, center_y}}, {{0, 0, 1}}}}};
}

math::Vector3 UnprojectPixel(const scene::Scene& scene, int x, int y, double depth) {
  const double scale =
      ComputePixelWidth(scene) * (scene.camera.orthographic_height > 0 ? 1 : depth);
  const auto [center_x, center_y] = GetImageCenter(scene.options);
  return scene.camera.camera_from_world.Inverse().value_or(math::Affine()) *
         math::Vector3{(x - center_x) * scale, (center_y - y) * scale, depth};
}

}  // namespace tessera::viewer
