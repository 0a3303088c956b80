// GML's surface model: a Lambertian term, a Blinn-Phong highlight and a perfect mirror, all tinted
// by one color.
#pragma once

#include "common/simd/transcendental-inl.h"
#include "worker/kernel/hit_queue.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

// The materials of the vector of hits at `index`. No result includes the color.
struct PhongBsdf {
  SIMD_INLINE VFloat Load(int output) const { return hits.shader_outputs[output].Load(index); }

  SIMD_INLINE VMask RespondsToLights() const {
    return hits.GetHitMask(index) & ((Load(kPhongDiffuse) != 0) | (Load(kPhongSpecular) != 0));
  }

  // Returns kd·(n·l) + ks·(n·h)^exponent in `lanes`, where `cos_theta` is n·l.
  SIMD_INLINE VFloat Evaluate(VMask lanes, const SoaArray3& ray_directions, const VFloat3& to_light,
                              VFloat cos_theta) const {
    const VFloat diffuse = Load(kPhongDiffuse) * cos_theta;
    const VFloat specular = Load(kPhongSpecular);
    const VMask has_highlight = lanes & (specular != 0);
    if (!has_highlight.Any()) return diffuse;
    VFloat3 half_vector = to_light - ray_directions.Load(index);
    const VFloat cos_half = Clamp(
        Dot(hits.normals.Load(index), half_vector) / Sqrt(Dot(half_vector, half_vector)), 0, 1);
    const VFloat highlight = PowCosineLobe(cos_half, Load(kPhongExponent), has_highlight);
    return Select(has_highlight, diffuse + specular * highlight, diffuse);
  }

  SIMD_INLINE VFloat GetAmbientCoefficient() const {
    return LoadOverridable(kPhongDiffuse, &MaterialOverride::ambient);
  }
  SIMD_INLINE VFloat GetMirrorCoefficient() const {
    return LoadOverridable(kPhongSpecular, &MaterialOverride::reflectance);
  }

  SIMD_INLINE VFloat LoadOverridable(int output, float MaterialOverride::* replacement) const {
    VFloat value = Load(output);
    if (scene.material_overrides.empty()) return value;
    const VInt override_indices = hits.material_overrides.Load(index);
    for (UniqueValueIterator each(override_indices,
                                  hits.GetHitMask(index) & (override_indices != kInvalidIndex));
         each.Next();) {
      value = Select(each.lanes, VFloat(scene.material_overrides[each.value].*replacement), value);
    }
    return value;
  }

  const KernelScene& scene;
  const HitQueue& hits;
  int index;
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
