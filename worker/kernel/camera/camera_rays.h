// Generates the rays of a perspective or orthographic camera, with a pinhole or a thin lens.
#pragma once

#include "worker/kernel/camera/kernel_camera.h"
#include "worker/kernel/film/film.h"
#include "worker/kernel/kernel_scene.h"
#include "worker/kernel/ray_queue.h"
#include "worker/kernel/sampler/pixel_sampler.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

// Appends the ray of `sample` for each of `lanes`, whose pixels in the image are (x, y). Each ray
// gets `pixel_index`, at which the film receives its radiance.
SIMD_INLINE void AppendCameraRays(const KernelCamera& camera, VMask lanes, VInt x, VInt y,
                                  const CameraSample& sample, VInt pixel_index, RayQueue& rays) {
  const auto to_render_space = [&](VFloat right, VFloat up) SIMD_LAMBDA {
    return VFloat3::Broadcast(camera.axes[0]) * right + VFloat3::Broadcast(camera.axes[1]) * up;
  };
  VFloat3 screen_point = to_render_space(
      (Convert<float>(x) - camera.center_x + sample.pixel_offset.x) * camera.pixel_size,
      (VFloat(camera.center_y) - Convert<float>(y) - sample.pixel_offset.y) * camera.pixel_size);
  VFloat3 origin = VFloat3::Broadcast(camera.origin);
  VFloat3 direction = VFloat3::Broadcast(camera.axes[2]);
  if (camera.is_orthographic) {
    origin = origin + screen_point;
  } else {
    direction = direction + screen_point;
  }
  if (camera.has_lens()) {
    // The ray still passes through the point that the pinhole's ray has at the focus distance.
    VFloat3 lens_point = to_render_space(sample.lens.x, sample.lens.y) * camera.lens_radius;
    origin = origin + lens_point;
    direction = direction - lens_point * (1 / camera.focus_distance);
  }
  rays.Append(lanes, {origin, pixel_index, kInvalidIndex, kInvalidIndex}, Normalize(direction),
              {1, 1, 1});
}

// Fills `rays` with sample `sample_index` of each pixel of `block`. `camera` is a copy, so that the
// stores in the loop cannot alias it.
SIMD_INLINE void GenerateCameraRays(KernelCamera camera, const PixelSampler& sampler,
                                    int sample_index, const image::Rect& block, RayQueue& rays) {
  rays.count = 0;
  rays.depth = 0;
  for (int first_pixel = 0; first_pixel < Film::GetPaddedPixelCount(block);
       first_pixel += kSimdWidth) {
    auto [column, row] = Film::GetPixelCoordinates(first_pixel);
    const VInt x = column + block.x;
    const VInt y = row + block.y;
    AppendCameraRays(camera, (column < block.width) & (row < block.height), x, y,
                     sampler.GetCameraSample(sample_index, x, y, camera.has_lens()),
                     VInt::Iota() + first_pixel, rays);
  }
}

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
