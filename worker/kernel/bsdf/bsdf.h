// The path integrator's BSDF: a mixture of a diffuse, a glossy, a dielectric and a mirror lobe,
// under a clearcoat. A lobe that no lane has is skipped.
#pragma once

#include <cstdint>

#include "common/base/array.h"
#include "worker/kernel/bsdf/lobes.h"
#include "worker/kernel/bvh.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

struct BsdfSample {
  VFloat3 incoming;
  VFloat3 weight;  // the BSDF times the cosine, over the density; 0 if there is no sample
  VFloat pdf;      // infinite if a perfectly specular lobe was sampled
  VMask is_transmitted;
};

class Bsdf {
 public:
  // Only `lanes` are valid in any result.
  Bsdf(const MaterialTables& tables, const SurfaceMaterial& material, const VFloat3& outgoing,
       VMask lanes)
      : outgoing_(outgoing),
        geometric_normal_(material.geometric_normal),
        normal_(material.normal),
        has_glossy_(lanes & ((material.metallic > 0) | (material.specular * material.diffuse > 0))),
        has_dielectric_(lanes & (material.transmission > 0)),
        has_mirror_(lanes & (material.mirror > 0)),
        has_clearcoat_(lanes & (material.clearcoat > 0)),
        is_rough_(material.roughness >= kMinRoughness),
        is_clearcoat_rough_(material.clearcoat_roughness >= kMinRoughness) {
    // A GML surface may ask to reflect more light than it receives.
    const VFloat scale =
        VFloat(1) / Max(MaxAbsComponent(material.color) *
                            (material.diffuse + material.mirror + material.transmission),
                        1);
    const VMask is_specular = has_glossy_ | has_dielectric_ | has_mirror_;
    if (is_specular.Any()) normal_ = Select(is_specular, BendNormal(normal_), normal_);
    diffuse_ = DiffuseLobe::Create(material.color * (material.diffuse * scale));
    probabilities_ = {0, 0, 0, 0, 0};
    if (has_glossy_.Any()) AddGlossyLobe(tables, material);
    AddLobe(kDiffuse, lanes, diffuse_.albedo);
    if (has_dielectric_.Any()) {
      const VFloat weight = SelectOrZero(has_dielectric_, material.transmission * scale);
      dielectric_ = DielectricLobe::Create(tables, material, normal_, weight, outgoing);
      // Even black glass reflects.
      AddLobe(kDielectric, has_dielectric_, (material.color * 0.9F + MakeGray(0.1F)) * weight);
    }
    if (has_mirror_.Any()) {
      mirror_reflectance_ = material.color * (material.mirror * scale);
      AddLobe(kMirror, has_mirror_, mirror_reflectance_);
    }
    if (has_clearcoat_.Any()) AddClearcoatLobe(tables, material);

    VFloat total = 1e-20F;
#pragma GCC unroll 8
    for (const VFloat& probability : probabilities_) total = total + probability;
    const VFloat normalization = VFloat(1) / total;
#pragma GCC unroll 8
    for (VFloat& probability : probabilities_) probability = probability * normalization;
  }

  // Returns the lanes in which Evaluate can be nonzero, so that sampling a light can help.
  SIMD_INLINE VMask HasNonSpecularLobe() const {
    return (probabilities_[kDiffuse] > 0) | (has_glossy_ & is_rough_) | HasRoughTransmission() |
           (has_clearcoat_ & is_clearcoat_rough_);
  }
  SIMD_INLINE VMask HasRoughTransmission() const {
    return has_dielectric_.Any() ? has_dielectric_ & ~dielectric_.is_smooth : has_dielectric_;
  }

  // Returns the sum of the lobes that are not perfectly specular, and the density with which Sample
  // returns `incoming` from them.
  BsdfValue Evaluate(const VFloat3& incoming) const {
    const VFloat cosine = Dot(normal_, incoming);
    const VMask is_above = Dot(geometric_normal_, incoming) > 0;
    const VMask is_reflected = is_above & (cosine > 0);
    const VFloat diffuse_pdf = SelectOrZero(is_reflected, cosine * kInversePi);
    BsdfValue sum = {diffuse_.base * diffuse_pdf, probabilities_[kDiffuse] * diffuse_pdf};
    const auto add_lobe = [&](Lobe lobe, VMask lanes, const BsdfValue& term) SIMD_LAMBDA {
      sum = {Select(lanes, sum.value + term.value, sum.value),
             Select(lanes, sum.pdf + probabilities_[lobe] * term.pdf, sum.pdf)};
    };
    if (has_glossy_.Any()) {
      sum.value = diffuse_.Evaluate(glossy_.albedos.GetDirectional(cosine)) * diffuse_pdf;
      add_lobe(kGlossy, has_glossy_ & is_rough_ & is_reflected,
               glossy_.Evaluate(outgoing_, incoming, cosine));
    }
    if (const VMask lanes = HasRoughTransmission(); lanes.Any()) {
      add_lobe(kDielectric, lanes & (is_reflected | (~is_above & (cosine < 0))),
               dielectric_.Evaluate(outgoing_, incoming, cosine));
    }
    if (has_clearcoat_.Any()) {
      const VFloat clearcoat_cosine = Dot(clearcoat_.ggx.normal, incoming);
      sum.value = sum.value * GetClearcoatTransmittance(incoming);
      add_lobe(kClearcoat, has_clearcoat_ & is_clearcoat_rough_ & is_above & (clearcoat_cosine > 0),
               clearcoat_.Evaluate(outgoing_, incoming, clearcoat_cosine));
    }
    return sum;
  }

  // `u` and `v` choose the direction, and `lobe_sample` the lobe.
  BsdfSample Sample(VFloat u, VFloat v, VFloat lobe_sample) const {
    const auto [is_chosen, dielectric_sample] = ChooseLobe(lobe_sample);
    const bool any_clearcoat = is_chosen[kClearcoat].Any();
    Frame frame = Frame::FromZ(
        any_clearcoat ? Select(is_chosen[kClearcoat], clearcoat_.ggx.normal, normal_) : normal_);
    SineCosine azimuth = ComputeSinCosOfTurns(v);
    BsdfSample sample = {
        frame.FromLocal(SampleCosineHemisphere(azimuth, u)), {0, 0, 0}, kInfinity, VMask::None()};
    VMask is_specular = VMask::None();
    if (!is_chosen[kDiffuse].All())
      is_specular = SampleMicrofacetLobes(is_chosen, frame, azimuth, u, dielectric_sample, sample);

    if (!is_specular.All()) {
      BsdfValue sum = Evaluate(sample.incoming);
      sample.weight = Select(is_specular, sample.weight, sum.value * (VFloat(1) / sum.pdf));
      sample.pdf = Select(is_specular, sample.pdf, sum.pdf);
    }
    // A microfacet or a shading normal can send the ray to the wrong side of the surface.
    const VFloat side = Select(sample.is_transmitted, VFloat(-1), 1);
    const VMask is_valid = (Dot(geometric_normal_, sample.incoming) * side > 0) &
                           (Dot(frame.z, sample.incoming) * side > 0) & (sample.pdf > 0);
    sample.weight = Select(is_valid, sample.weight, MakeGray(0));
    return sample;
  }

 private:
  enum Lobe : uint8_t { kGlossy, kDielectric, kMirror, kClearcoat, kDiffuse, kLobeCount };

  struct LobeChoice {
    Array<VMask, kLobeCount> is_chosen;
    VFloat dielectric_sample;  // uniform again where the dielectric lobe is chosen
  };

  // Returns the normal nearest to `normal` that reflects the viewer to above the surface.
  SIMD_INLINE VFloat3 BendNormal(const VFloat3& normal) const {
    VFloat3 reflected = Reflect(-outgoing_, normal);
    const VFloat deficit =
        Min(Dot(geometric_normal_, outgoing_) * 0.5F, 0.01F) - Dot(geometric_normal_, reflected);
    const VMask is_bent = deficit > 1e-6F;
    if (!is_bent.Any()) return normal;
    return Select(
        is_bent, Normalize(outgoing_ + Normalize(reflected + geometric_normal_ * deficit)), normal);
  }

  // Until the constructor ends, a probability is proportional to the lobe's albedo.
  SIMD_INLINE void AddLobe(Lobe lobe, VMask lanes, const VFloat3& albedo) {
    probabilities_[lobe] = SelectOrZero(lanes, SumComponents(albedo));
  }

  SIMD_INLINE void AddGlossyLobe(const MaterialTables& tables, const SurfaceMaterial& material) {
    const VFloat interface_weight = material.specular * material.diffuse;
    glossy_ = GlossyLobe::Create(
        tables, normal_, material.roughness,
        material.color * material.metallic + material.dielectric_f0 * interface_weight,
        material.metallic + interface_weight, outgoing_);
    AddLobe(kGlossy, has_glossy_, glossy_.GetAlbedo());
    diffuse_.AddInterface(material, glossy_);
  }

  SIMD_INLINE void AddClearcoatLobe(const MaterialTables& tables, const SurfaceMaterial& material) {
    constexpr float kClearcoatF0 = 0.04F;
    clearcoat_ = GlossyLobe::Create(
        tables, BendNormal(material.clearcoat_normal), material.clearcoat_roughness,
        MakeGray(material.clearcoat * kClearcoatF0), material.clearcoat, outgoing_);
    VFloat3 albedo = clearcoat_.GetAlbedo();
    const VFloat transmittance = Select(has_clearcoat_, VFloat(1) - albedo.x, 1);
    for (VFloat& probability : probabilities_) probability = probability * transmittance;
    AddLobe(kClearcoat, has_clearcoat_, albedo);
  }

  // The lesser of the two directions' transmittances is reciprocal, and never creates energy.
  SIMD_INLINE VFloat GetClearcoatTransmittance(const VFloat3& incoming) const {
    const VFloat incoming_albedo =
        clearcoat_.albedos.GetDirectional(Abs(Dot(clearcoat_.ggx.normal, incoming)))
            .Evaluate(clearcoat_.f0.x, clearcoat_.f90);
    return Select(has_clearcoat_, VFloat(1) - Max(incoming_albedo, clearcoat_.GetAlbedo().x), 1);
  }

  SIMD_INLINE LobeChoice ChooseLobe(VFloat lobe_sample) const {
    LobeChoice choice;
    VFloat cumulative = 0;
#pragma GCC unroll 8
    for (int lobe = 0; lobe < kDiffuse; ++lobe) {
      const VFloat next = cumulative + probabilities_[lobe];
      choice.is_chosen[lobe] = (lobe_sample >= cumulative) & (lobe_sample < next);
      cumulative = next;
    }
    choice.is_chosen[kDiffuse] = ~(lobe_sample < cumulative);
    choice.dielectric_sample =
        RemapSample(lobe_sample, probabilities_[kGlossy], probabilities_[kDielectric]);
    return choice;
  }

  // Sets the direction of `sample` where another lobe than the diffuse one is chosen. Returns the
  // lanes in which that lobe is perfectly specular, and sets the weight in those.
  SIMD_INLINE VMask SampleMicrofacetLobes(const Array<VMask, kLobeCount>& is_chosen,
                                          const Frame& frame, SineCosine azimuth, VFloat u,
                                          VFloat dielectric_sample, BsdfSample& sample) const {
    VFloat alpha = 0;
    const auto choose_alpha = [&](VMask lanes, const Ggx& ggx) SIMD_LAMBDA {
      if (lanes.Any()) alpha = Select(lanes, ggx.alpha, alpha);
    };
    choose_alpha(is_chosen[kGlossy] & is_rough_, glossy_.ggx);
    choose_alpha(is_chosen[kDielectric] & HasRoughTransmission(), dielectric_.ggx);
    choose_alpha(is_chosen[kClearcoat] & is_clearcoat_rough_, clearcoat_.ggx);
    VFloat3 microfacet_normal = frame.z;
    if (const VMask is_rough = alpha > 0; is_rough.Any()) {
      microfacet_normal =
          Select(is_rough,
                 frame.FromLocal(SampleVisibleNormal(alpha, frame.ToLocal(outgoing_), azimuth, u)),
                 frame.z);
    }
    sample.incoming =
        Select(is_chosen[kDiffuse], sample.incoming, Reflect(-outgoing_, microfacet_normal));

    const VMask is_specular = ~is_chosen[kDiffuse] & (alpha == 0);
    const auto set_weight = [&](Lobe lobe, const VFloat3& value) SIMD_LAMBDA {
      sample.weight =
          Select(is_chosen[lobe], value * (VFloat(1) / probabilities_[lobe]), sample.weight);
    };
    if (is_chosen[kDielectric].Any()) {
      Refraction refraction = dielectric_.RefractAtMicrofacet(outgoing_, microfacet_normal);
      sample.is_transmitted =
          is_chosen[kDielectric] & (dielectric_sample >= refraction.reflectance);
      sample.incoming =
          Select(sample.is_transmitted,
                 Select(dielectric_.is_thin, dielectric_.MirrorInSurface(sample.incoming),
                        refraction.direction),
                 sample.incoming);
      set_weight(kDielectric, Select(sample.is_transmitted, dielectric_.transmission_tint,
                                     dielectric_.reflection_tint));
    }
    if (!is_specular.Any()) return is_specular;
    const VFloat cosine = Dot(frame.z, outgoing_);
    if (is_chosen[kGlossy].Any()) set_weight(kGlossy, glossy_.ComputeFresnel(cosine));
    if (is_chosen[kMirror].Any()) set_weight(kMirror, mirror_reflectance_);
    if (has_clearcoat_.Any()) {
      sample.weight = sample.weight * GetClearcoatTransmittance(sample.incoming);
      set_weight(kClearcoat, clearcoat_.ComputeFresnel(cosine));
    }
    return is_specular;
  }

  VFloat3 outgoing_;
  VFloat3 geometric_normal_;
  VFloat3 normal_;
  VMask has_glossy_;
  VMask has_dielectric_;
  VMask has_mirror_;
  VMask has_clearcoat_;
  VMask is_rough_;
  VMask is_clearcoat_rough_;
  Array<VFloat, kLobeCount> probabilities_;

  DiffuseLobe diffuse_;
  // Each of these is set only if some lane has it.
  GlossyLobe glossy_;
  DielectricLobe dielectric_;
  VFloat3 mirror_reflectance_;
  GlossyLobe clearcoat_;
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
