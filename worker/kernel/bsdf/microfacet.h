// The isotropic GGX distribution of microfacet normals, with height-correlated Smith masking.
//
// As everywhere in this directory, `outgoing` points to the viewer and `incoming` to the light.
#pragma once

#include "worker/kernel/base.h"
#include "worker/kernel/sampler/warp.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

// A smoother surface is a perfect mirror. Its highlight would be under a tenth of a degree wide.
inline constexpr float kMinRoughness = 0.03F;
inline constexpr float kMinCosine = 1e-6F;

// The distribution as it is seen from one direction.
struct Ggx {
  static SIMD_INLINE Ggx Create(const VFloat3& normal, VFloat roughness, const VFloat3& outgoing) {
    Ggx ggx = {normal, Square(Max(roughness, kMinRoughness)),
               Clamp(Dot(normal, outgoing), kMinCosine, 1), 0};
    ggx.outgoing_root = ggx.ComputeSmithRoot(ggx.outgoing_cosine);
    return ggx;
  }

  // Returns the density of the direction that a visible normal `half_vector` reflects to.
  SIMD_INLINE VFloat ComputeReflectionPdf(const VFloat3& half_vector) const {
    // The sine is not derived from the cosine, which is too near 1 in a sharp highlight.
    VFloat3 tangential = Cross(normal, half_vector);
    const VFloat stretched = Dot(tangential, tangential) + Square(alpha * Dot(normal, half_vector));
    return Square(alpha) / (Square(stretched) * (outgoing_cosine + outgoing_root) * (2 * kPi));
  }

  // Returns G2 / G1: the fraction of the visible microfacets that are also lit from a direction at
  // `incoming_cosine` to the normal.
  SIMD_INLINE VFloat ComputeUnshadowedFraction(VFloat incoming_cosine) const {
    return incoming_cosine * (outgoing_cosine + outgoing_root) /
           (outgoing_cosine * ComputeSmithRoot(incoming_cosine) + incoming_cosine * outgoing_root);
  }

  // Returns cosine · (1 + 2Λ).
  SIMD_INLINE VFloat ComputeSmithRoot(VFloat cosine) const {
    return Sqrt(Lerp(Square(alpha), VFloat(1), Square(cosine)));
  }

  VFloat3 normal;
  VFloat alpha;
  VFloat outgoing_cosine;
  VFloat outgoing_root;
};

// Returns a normal that is visible from `outgoing`, in a frame whose z is the mean normal (Dupuy
// and Benyoub 2023, "Sampling Visible GGX Normals with Spherical Caps").
SIMD_INLINE VFloat3 SampleVisibleNormal(VFloat alpha, const VFloat3& outgoing, SineCosine azimuth,
                                        VFloat u) {
  VFloat3 stretched =
      Normalize(VFloat3{outgoing.x * alpha, outgoing.y * alpha, Max(outgoing.z, kMinCosine)});
  VFloat3 normal = stretched + SampleSphericalCap(stretched.z + 1, azimuth, u);
  return Normalize(VFloat3{normal.x * alpha, normal.y * alpha, Max(normal.z, 1e-12F)});
}

// Returns the weight of the reflectance at grazing incidence in Schlick's approximation.
SIMD_INLINE VFloat ComputeSchlickWeight(VFloat cosine) {
  const VFloat complement = Clamp(VFloat(1) - cosine, 0, 1);
  return Square(Square(complement)) * complement;
}

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
