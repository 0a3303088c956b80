// Applies a DisplayTransform to vectors of pixels.
#pragma once

#include <cstdint>

#include "common/image/display_transform.h"
#include "common/image/transfer_function-inl.h"
#include "common/simd/float3-inl.h"

SIMD_BEGIN_TARGET();
namespace tessera::image::SIMD_NAMESPACE {

// The Khronos PBR Neutral tone mapper. It subtracts the 4% that a dielectric reflects, so that a
// surface in white light shows its base color, and compresses and desaturates only the highlights.
SIMD_INLINE VFloat3 ApplyPbrNeutral(const VFloat3& radiance) {
  constexpr float kFresnelReflectance = 0.04F;
  constexpr float kCompressionStart = 0.8F - kFresnelReflectance;
  constexpr float kHeadroom = 1 - kCompressionStart;
  constexpr float kDesaturation = 0.15F;
  constexpr float kMaxRadiance = 1e30F;

  VFloat3 color = {Clamp(radiance.x, 0, kMaxRadiance), Clamp(radiance.y, 0, kMaxRadiance),
                   Clamp(radiance.z, 0, kMaxRadiance)};
  const VFloat darkest = Min(Min(color.x, color.y), color.z);
  const VFloat offset =
      Select(darkest < 2 * kFresnelReflectance,
             darkest - darkest * darkest * (0.25F / kFresnelReflectance), kFresnelReflectance);
  color = color - VFloat3{offset, offset, offset};

  const VFloat peak = MaxAbsComponent(color);
  const VFloat compressed_peak =
      VFloat(1) - VFloat(kHeadroom * kHeadroom) / (peak + (kHeadroom - kCompressionStart));
  const VFloat saturation = VFloat(1) / ((peak - compressed_peak) * kDesaturation + 1);
  const VFloat white = compressed_peak * (VFloat(1) - saturation);
  return Select(peak < kCompressionStart, color,
                color * (compressed_peak / peak * saturation) + VFloat3{white, white, white});
}

// Returns a threshold in (0, 1) for the image's pixel (x, y). The R2 sequence (Roberts 2018) has
// little low-frequency energy, and a threshold within one level leaves black and white exact.
SIMD_INLINE VFloat ComputeDitherThreshold(VInt x, VInt y) {
  const VInt phase = x * static_cast<int32_t>(0xC13FA9A9) + y * static_cast<int32_t>(0x91E10DA5);
  return (Convert<float>((phase >> 24) & 0xFF) + 0.5F) * (1.0F / 256);
}

// Returns the bytes of the image's pixel (x, y), with red in the lowest. NaN becomes 0.
SIMD_INLINE VInt PackRgb8(const DisplayTransform& transform, const VFloat3& radiance, VInt x,
                          VInt y) {
  VFloat3 color = radiance * transform.exposure_scale;
  if (transform.has_tone_mapping) color = ApplyPbrNeutral(color);
  const VFloat threshold = transform.has_dithering ? ComputeDitherThreshold(x, y) : VFloat(0.5F);
  const auto quantize = [&](VFloat linear) SIMD_LAMBDA {
    return Convert<int32_t>(EncodeGamma(Clamp(linear, 0, 1), transform.gamma) * 255 + threshold);
  };
  return quantize(color.x) | (quantize(color.y) << 8) | (quantize(color.z) << 16);
}

// Also returns `alpha`, in the highest byte. `radiance` is premultiplied by it, and the result is
// not, as PNG requires.
SIMD_INLINE VInt PackRgba8(const DisplayTransform& transform, const VFloat3& radiance, VFloat alpha,
                           VInt x, VInt y) {
  const VFloat scale = Select(alpha > 0, VFloat(1) / alpha, 0);
  return PackRgb8(transform, radiance * scale, x, y) |
         (Convert<int32_t>(Clamp(alpha, 0, 1) * 255 + 0.5F) << 24);
}

}  // namespace tessera::image::SIMD_NAMESPACE
SIMD_END_TARGET();
