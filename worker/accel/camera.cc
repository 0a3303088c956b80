#include "worker/accel/camera.h"

#include "common/math/projection.h"
#include "worker/accel/analytic_shape.h"

namespace tessera::accel {

kernel::KernelCamera CompileCamera(const scene::Camera& camera, const scene::RenderOptions& options,
                                   const math::Affine& render_from_camera) {
  const auto width = static_cast<double>(options.width);
  const double screen_width = math::ComputeScreenWidth(
      camera.fov_degrees, camera.orthographic_height, width / static_cast<double>(options.height));
  return {.origin = ToFloats(render_from_camera * math::Vector3()),
          .axes = {ToFloats(render_from_camera.TransformVector({1, 0, 0})),
                   ToFloats(render_from_camera.TransformVector({0, 1, 0})),
                   ToFloats(render_from_camera.TransformVector({0, 0, 1}))},
          .pixel_size = static_cast<float>(screen_width / width),
          .center_x = static_cast<float>(options.width - 1) / 2,
          .center_y = static_cast<float>(options.height - 1) / 2,
          .is_orthographic = camera.orthographic_height > 0,
          .lens_radius = static_cast<float>(camera.lens_radius),
          .focus_distance = static_cast<float>(camera.focus_distance)};
}

}  // namespace tessera::accel
