// Converts between linear values and the encoded values of an 8- or 16-bit file. Both are in [0, 1]
// unless stated otherwise.
#pragma once

#include "common/image/render_settings.h"
#include "common/simd/transcendental-inl.h"
#include "proto/render_settings.pb.h"

SIMD_BEGIN_TARGET();
namespace tessera::image::SIMD_NAMESPACE {

using namespace simd::SIMD_NAMESPACE;

SIMD_INLINE VFloat PowUnitInterval(VFloat base, double exponent) {
  return Select(base < 1e-30F, VFloat(0),
                Exp(LogNormalized(Max(base, 1e-30F)) * static_cast<float>(exponent)));
}

SIMD_INLINE VFloat EncodeGamma(VFloat linear, const proto::Gamma& gamma) {
  if (IsLinear(gamma)) return linear;
  if (gamma.has_exponent()) return PowUnitInterval(linear, 1 / gamma.exponent());
  return Select(linear <= 0.0031308F, linear * 12.92F,
                PowUnitInterval(linear, 1 / 2.4) * 1.055F - 0.055F);
}

SIMD_INLINE VFloat DecodeGamma(VFloat encoded, const proto::Gamma& gamma) {
  if (IsLinear(gamma)) return encoded;
  if (gamma.has_exponent()) return PowUnitInterval(encoded, gamma.exponent());
  return Select(encoded <= 0.04045F, encoded / 12.92F,
                PowUnitInterval((encoded + 0.055F) / 1.055F, 2.4));
}

}  // namespace tessera::image::SIMD_NAMESPACE
SIMD_END_TARGET();
