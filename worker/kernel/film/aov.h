// Arbitrary output variables: what camera rays record about the first surface, besides radiance.
#pragma once

#include "worker/kernel/film/film.h"
#include "worker/kernel/geometry/transform.h"
#include "worker/kernel/hit_queue.h"
#include "worker/kernel/ray_queue.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

// Adds one sample of the normal, position, uv and albedo, which are averaged over a pixel. Adds the
// coverage too if `adds_alpha`, which is for when no integrator runs.
inline void AccumulateFilteredAovs(const KernelScene& scene, const RayQueue& rays,
                                   const HitQueue& hits, bool adds_alpha, Film& film) {
  for (int index = 0; index < rays.count; index += kSimdWidth) {
    const VMask is_hit = hits.GetHitMask(index);
    if (!is_hit.Any()) continue;
    VFloat3 normal = TransformVector(scene.world_from_render, hits.normals.Load(index));
    VFloat3 position = TransformPoint(
        scene.world_from_render,
        rays.origins.Load(index) + rays.directions.Load(index) * hits.distances.Load(index));
    VFloat3 uv = scene.needs_uv ? hits.uv_and_faces.Load(index) : VFloat3{0, 0, 0};
    VFloat3 albedo = hits.LoadColor(index);
    const int32_t* const pixel_indices = &rays.pixel_indices.values[index];
    film.AddSample<11>(Channel::kNormalX, pixel_indices, rays.count - index, is_hit,
                       {normal.x, normal.y, normal.z, position.x, position.y, position.z, uv.x,
                        uv.y, albedo.x, albedo.y, albedo.z});
    if (adds_alpha)
      film.AddSample<1>(Channel::kAlpha, pixel_indices, rays.count - index, is_hit, {1.0F});
  }
}

// Sets the depth, whose average would be meaningless.
inline void WriteDepths(const KernelScene& scene, const RayQueue& rays, const HitQueue& hits,
                        Film& film) {
  SoaArray<float> depths;
  for (int index = 0; index < rays.count; index += kSimdWidth) {
    depths.Store(index, hits.distances.Load(index) * Dot(rays.directions.Load(index),
                                                         VFloat3::Broadcast(scene.camera.axes[2])));
  }
  for (int ray = 0; ray < rays.count; ++ray)
    film[Channel::kDepth].values[rays.pixel_indices.values[ray]] = depths.values[ray];
}

// Returns the display color, at `index`, of the AOV that starts at channel `aov`.
SIMD_INLINE VFloat3 ComputeAovColor(const Film& film, Channel aov, int index) {
  const auto load = [&](int offset)
                        SIMD_LAMBDA { return film[image::OffsetChannel(aov, offset)].Load(index); };
  const auto fraction = [](VFloat x) SIMD_LAMBDA { return x - Floor(x); };
  switch (aov) {
    case Channel::kDepth: {
      const VFloat gray = VFloat(5) / (load(0) + 5);
      return {gray, gray, gray};
    }
    case Channel::kNormalX: {
      const VFloat coverage = film[Channel::kAlpha].Load(index);
      return VFloat3{load(0) + coverage, load(1) + coverage, load(2) + coverage} * 0.5F;
    }
    case Channel::kPositionX: {
      // The bias keeps a surface at an integer coordinate from flickering between 0 and 1.
      constexpr float kBias = 0x1p-10F;
      return {fraction(load(0) + kBias), fraction(load(1) + kBias), fraction(load(2) + kBias)};
    }
    case Channel::kU:
      return {fraction(load(0)), fraction(load(1)), 0};
    case Channel::kId: {
      const VInt id = Convert<int32_t>(load(0));
      const auto hash = [&](int32_t multiplier) SIMD_LAMBDA {
        return Select(id == 0, VFloat(0),
                      Convert<float>((id * multiplier >> 24) & 0xFF) * (0.8F / 255) + 0.2F);
      };
      return {hash(0x61C88647), hash(0x3F5B2A17), hash(0x7A2D39C5)};
    }
    default:
      return {load(0), load(1), load(2)};
  }
}

// Replaces the color of `block` by a visualization of the AOV that starts at channel `aov`.
inline void VisualizeAov(Channel aov, const image::Rect& block, Film& film) {
  for (int index = 0; index < Film::GetPaddedPixelCount(block); index += kSimdWidth) {
    film.StoreVector(Channel::kRed, index, ComputeAovColor(film, aov, index));
  }
}

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
