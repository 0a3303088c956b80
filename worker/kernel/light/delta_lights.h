// The directional, point and spot lights of GML and glTF.
#pragma once

#include "common/math/light_falloff.h"
#include "common/simd/transcendental-inl.h"
#include "worker/kernel/base.h"
#include "worker/kernel/bvh.h"
#include "worker/kernel/light/light_tables.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

struct LightSample {
  VFloat3 to_light;  // of unit length
  VFloat distance;
  VFloat attenuation;  // multiplies the light's color
};

// Returns the light that would arrive at `position` with no occluder. Only `lanes` are valid.
SIMD_INLINE LightSample SampleLight(const CompiledLight& light, const VFloat3& position,
                                    VMask lanes) {
  VFloat3 reverse_direction = VFloat3::Broadcast(light.reverse_direction);
  if (light.type == LightType::kDirectional) return {reverse_direction, kMaxRayDistance, 1};

  VFloat3 offset = VFloat3::Broadcast(light.position) - position;
  const VFloat distance_squared = Dot(offset, offset);
  const VFloat distance = Sqrt(distance_squared);
  VFloat3 to_light = offset * (VFloat(1) / distance);
  const VFloat attenuation =
      VFloat(light.is_physical ? 1 : math::kLightFalloffScale) /
      (distance_squared + (light.is_physical ? 0 : math::kLightFalloffOffset));
  if (light.type == LightType::kPoint) return {to_light, distance, attenuation};

  const VFloat cosine = Dot(to_light, reverse_direction);
  if (light.is_physical) {
    const VFloat fade = Clamp((cosine - light.cutoff_cosine) /
                                  Max(VFloat(light.inner_cosine - light.cutoff_cosine), 1e-6F),
                              0, 1);
    return {to_light, distance, attenuation * fade * fade};
  }
  lanes &= cosine >= light.cutoff_cosine;
  return {to_light, distance,
          Select(lanes, attenuation * PowCosineLobe(cosine, light.spot_exponent, lanes), 0)};
}

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
