// The lobes of the BSDF (bsdf.h), each for a fixed outgoing direction. A lobe is valid only in the
// lanes whose material has it.
#pragma once

#include "worker/kernel/bsdf/albedo_tables.h"
#include "worker/kernel/bsdf/fresnel.h"
#include "worker/kernel/bsdf/microfacet.h"
#include "worker/kernel/bsdf/surface_material.h"
#include "worker/kernel/material.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

struct BsdfValue {
  VFloat3 value;  // includes the cosine of the incoming direction
  VFloat pdf;     // with respect to solid angle
};

SIMD_INLINE VFloat3 MakeGray(VFloat value) { return {value, value, value}; }

// GGX reflection with Schlick's Fresnel term: from metal, from the interface over a diffuse base,
// or from a clearcoat.
struct GlossyLobe {
  static SIMD_INLINE GlossyLobe Create(const MaterialTables& tables, const VFloat3& normal,
                                       VFloat roughness, const VFloat3& f0, VFloat f90,
                                       const VFloat3& outgoing) {
    Ggx ggx = Ggx::Create(normal, roughness, outgoing);
    auto albedos = ReflectionAlbedos::Create(tables.reflection_albedos, roughness);
    return {ggx, f0, f90, albedos, albedos.GetDirectional(ggx.outgoing_cosine)};
  }

  SIMD_INLINE VFloat3 GetAlbedo() const {
    return f0 * outgoing_albedo.f0_weight + MakeGray(f90 * outgoing_albedo.f90_weight);
  }

  SIMD_INLINE VFloat3 ComputeFresnel(VFloat cosine) const {
    return f0 + (MakeGray(f90) - f0) * ComputeSchlickWeight(cosine);
  }

  // `incoming_cosine` must be positive.
  SIMD_INLINE BsdfValue Evaluate(const VFloat3& outgoing, const VFloat3& incoming,
                                 VFloat incoming_cosine) const {
    VFloat3 half_vector = Normalize(outgoing + incoming);
    const VFloat pdf = ggx.ComputeReflectionPdf(half_vector);
    return {ComputeFresnel(Dot(outgoing, half_vector)) *
                (pdf * ggx.ComputeUnshadowedFraction(incoming_cosine)),
            pdf};
  }

  Ggx ggx;
  VFloat3 f0;
  VFloat f90;
  ReflectionAlbedos albedos;
  SchlickAlbedo outgoing_albedo;
};

// The light that a glossy lobe does not reflect at once, which is sampled as a Lambertian lobe is.
// It has two reciprocal terms: the diffuse base, lit through its interface (Kelemen and
// Szirmay-Kalos 2001), and multiple scattering on rough metal (Kulla and Conty 2017).
struct DiffuseLobe {
  // Returns a Lambertian lobe.
  static SIMD_INLINE DiffuseLobe Create(const VFloat3& albedo) {
    return {albedo, {0, 0, 0}, albedo, 0, 0};
  }

  // Puts the lobe under `glossy`. That changes nothing in a lane that has no glossy lobe.
  SIMD_INLINE void AddInterface(const SurfaceMaterial& material, const GlossyLobe& glossy) {
    constexpr float kMinMean = 1e-5F;
    SchlickAlbedo mean = glossy.albedos.GetMean();
    interface_f0 = MaxAbsComponent(material.dielectric_f0) * material.specular;
    interface_f90 = material.specular;
    albedo = albedo * GetInterfaceTransmittance(glossy.outgoing_albedo);
    base = albedo * (VFloat(1) / Max(GetInterfaceTransmittance(mean), kMinMean));

    const VMask is_rough_metal = (material.metallic > 0) & (material.roughness >= kMinRoughness);
    if (!is_rough_metal.Any()) return;
    const VFloat mean_loss = Max(mean.GetLoss(), kMinMean);
    // The sum of the geometric series of further reflections.
    const auto compute_tint = [&](VFloat f0) SIMD_LAMBDA {
      const VFloat fresnel = Lerp(f0, VFloat(1), VFloat(1.0F / 21));
      return Square(fresnel) * (VFloat(1) - mean_loss) / (VFloat(1) - fresnel * mean_loss);
    };
    VFloat3 metal_albedo =
        VFloat3{compute_tint(material.color.x), compute_tint(material.color.y),
                compute_tint(material.color.z)} *
        SelectOrZero(is_rough_metal, material.metallic * glossy.outgoing_albedo.GetLoss());
    albedo = albedo + metal_albedo;
    metal = metal_albedo * (VFloat(1) / mean_loss);
  }

  // Returns the BSDF times π, given the glossy lobe's albedo for the incoming direction.
  SIMD_INLINE VFloat3 Evaluate(const SchlickAlbedo& incoming_albedo) const {
    return base * GetInterfaceTransmittance(incoming_albedo) + metal * incoming_albedo.GetLoss();
  }

  SIMD_INLINE VFloat GetInterfaceTransmittance(const SchlickAlbedo& glossy_albedo) const {
    return Max(VFloat(1) - glossy_albedo.Evaluate(interface_f0, interface_f90), 0);
  }

  // The factors of the two terms that do not depend on the incoming direction.
  VFloat3 base;
  VFloat3 metal;
  VFloat3 albedo;
  VFloat interface_f0;
  VFloat interface_f90;
};

// Reflection and transmission at a dielectric interface (Walter et al. 2007), scaled up by what
// multiple scattering would add (Turquin 2019). As in the Whitted integrator, refraction does not
// scale radiance by the squared ratio of the indices.
struct DielectricLobe {
  // `weight` scales the lobe.
  static SIMD_INLINE DielectricLobe Create(const MaterialTables& tables,
                                           const SurfaceMaterial& material, const VFloat3& normal,
                                           VFloat weight, const VFloat3& outgoing) {
    Ggx ggx = Ggx::Create(normal, material.roughness, outgoing);
    // Between equal indices, no microfacet deflects a ray.
    const VMask is_smooth = (material.roughness < kMinRoughness) |
                            (~material.is_thin & (Abs(material.ior_ratio - 1) < 1e-3F));
    if (const VMask is_rough = (weight > 0) & ~is_smooth; is_rough.Any()) {
      const VFloat thin_loss =
          ReflectionAlbedos::Create(tables.reflection_albedos, material.roughness)
              .GetDirectional(ggx.outgoing_cosine)
              .GetLoss();
      const VFloat albedo =
          Select(material.is_thin, VFloat(1) - thin_loss,
                 GetDielectricAlbedo(tables.dielectric_albedos, material.ior_ratio,
                                     material.roughness, ggx.outgoing_cosine));
      weight = Select(is_rough, weight / albedo, weight);
    }
    VFloat3 transmission_tint = material.color * weight;
    return {ggx,
            Select(material.is_phong, transmission_tint, MakeGray(weight)),
            transmission_tint,
            material.ior_ratio,
            Select(material.is_phong, VFloat(1), material.specular),
            material.is_thin,
            is_smooth};
  }

  SIMD_INLINE Refraction RefractAtMicrofacet(const VFloat3& outgoing,
                                             const VFloat3& microfacet_normal) const {
    Refraction refraction = Refract(-outgoing, microfacet_normal, ior_ratio);
    refraction.reflectance =
        Select(is_thin | (refraction.reflectance < 1), refraction.reflectance * specular, 1);
    return refraction;
  }

  // A thin wall transmits as it reflects, mirrored in its plane.
  SIMD_INLINE VFloat3 MirrorInSurface(const VFloat3& direction) const {
    return direction - ggx.normal * (Dot(ggx.normal, direction) * 2);
  }

  SIMD_INLINE BsdfValue Evaluate(const VFloat3& outgoing, const VFloat3& incoming,
                                 VFloat incoming_cosine) const {
    const VMask is_transmitted = incoming_cosine < 0;
    const VMask is_refracted = is_transmitted & ~is_thin;
    VFloat3 half_vector =
        Normalize(outgoing * Select(is_refracted, ior_ratio, 1) +
                  Select(is_transmitted & is_thin, MirrorInSurface(incoming), incoming));
    half_vector = half_vector * CopySign(VFloat(1), Dot(half_vector, ggx.normal));
    const VFloat outgoing_dot = Dot(outgoing, half_vector);
    const VFloat incoming_dot = Dot(incoming, half_vector);
    // The ratio of the Jacobians of refraction and reflection.
    const VFloat refraction_scale = SelectOrZero(
        (outgoing_dot > 0) & (incoming_dot < 0),
        outgoing_dot * incoming_dot * -4 / Square(outgoing_dot * ior_ratio + incoming_dot));
    const VFloat reflectance = RefractAtMicrofacet(outgoing, half_vector).reflectance;
    const VFloat pdf =
        Max(ggx.ComputeReflectionPdf(half_vector) * Select(is_refracted, refraction_scale, 1) *
                Select(is_transmitted, VFloat(1) - reflectance, reflectance),
            0);
    return {Select(is_transmitted, transmission_tint, reflection_tint) *
                (pdf * ggx.ComputeUnshadowedFraction(Abs(incoming_cosine))),
            pdf};
  }

  Ggx ggx;
  VFloat3 reflection_tint;
  VFloat3 transmission_tint;
  VFloat ior_ratio;
  VFloat specular;
  VMask is_thin;
  VMask is_smooth;
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
