// Specular reflection and refraction.
#pragma once

#include "worker/kernel/base.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

// Applies one Newton step, so that rounding errors do not accumulate in a direction's length.
SIMD_INLINE VFloat3 Renormalize(const VFloat3& nearly_unit) {
  return nearly_unit * (VFloat(1.5F) - Dot(nearly_unit, nearly_unit) * 0.5F);
}

SIMD_INLINE VFloat3 Reflect(const VFloat3& direction, const VFloat3& normal) {
  return Renormalize(direction - normal * (Dot(normal, direction) * 2));
}

struct Refraction {
  VFloat3 direction;   // unspecified under total internal reflection
  VFloat reflectance;  // Fresnel's, for unpolarized light; 1 under total internal reflection
};

// `normal` faces against `direction`. `ior_ratio` is the incident side's index of refraction over
// the transmitted side's.
SIMD_INLINE Refraction Refract(const VFloat3& direction, const VFloat3& normal, VFloat ior_ratio) {
  const VFloat cos_i = -Dot(normal, direction);
  // Snell's law, arranged so that a ratio of 1 changes nothing even at a grazing angle.
  const VFloat cos_t_squared =
      (VFloat(1) - ior_ratio * ior_ratio) + (ior_ratio * cos_i) * (ior_ratio * cos_i);
  const VFloat cos_t = Sqrt(Max(cos_t_squared, 0));
  const VFloat r_perpendicular = (ior_ratio * cos_i - cos_t) / (ior_ratio * cos_i + cos_t);
  const VFloat r_parallel = (cos_i - ior_ratio * cos_t) / (cos_i + ior_ratio * cos_t);
  return {Renormalize(direction * ior_ratio + normal * (ior_ratio * cos_i - cos_t)),
          Select(cos_t_squared > 0,
                 (r_perpendicular * r_perpendicular + r_parallel * r_parallel) * 0.5F, 1)};
}

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
