// The textured parameters of one model material.
#pragma once

#include <cstdint>

#include "common/base/array.h"
#include "common/image/texture_sampling-inl.h"
#include "worker/kernel/base.h"
#include "worker/kernel/material.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

// Each array is indexed by uv set.
struct TextureCoordinates {
  Array<VFloat, 2> u;
  Array<VFloat, 2> v;
};

struct TextureValue {
  VFloat3 color;
  VFloat alpha;
};

// Returns the coordinate `row` of the texture of `binding`.
SIMD_INLINE VFloat TransformUv(const KernelTextureBinding& binding, int row,
                               const TextureCoordinates& uvs) {
  const Array<float, 3>& factors = binding.uv_transform[row];
  return uvs.u[binding.uv_set] * factors[0] + uvs.v[binding.uv_set] * factors[1] + factors[2];
}

// Returns opaque white for kNoTexture. Here and below, only `lanes` are valid.
inline TextureValue SampleTexture(const MaterialTables& tables, int32_t binding_index,
                                  const TextureCoordinates& uvs, VMask lanes) {
  if (binding_index == kNoTexture) return {{1, 1, 1}, 1};
  const KernelTextureBinding& binding = tables.texture_bindings[binding_index];
  auto [red, green, blue, alpha] = image::SIMD_NAMESPACE::SampleRgba(
      binding.texture, binding.sampler, TransformUv(binding, 0, uvs), TransformUv(binding, 1, uvs),
      lanes);
  return {{red, green, blue}, alpha};
}

// Returns the probability that a ray stops at a surface whose material is not AlphaMode::kOpaque.
SIMD_INLINE VFloat EvaluateOpacity(const MaterialTables& tables, const KernelMaterial& material,
                                   const TextureCoordinates& uvs, VFloat vertex_alpha,
                                   VMask lanes) {
  const VFloat alpha = vertex_alpha * material.alpha *
                       SampleTexture(tables, material.textures.base_color, uvs, lanes).alpha;
  if (material.alpha_mode == AlphaMode::kBlend) return alpha;
  return SelectOrZero(alpha >= material.alpha_cutoff, VFloat(1));
}

SIMD_INLINE VFloat3 EvaluateBaseColor(const MaterialTables& tables, const KernelMaterial& material,
                                      const TextureCoordinates& uvs, VMask lanes) {
  return VFloat3::Broadcast(material.base_color) *
         SampleTexture(tables, material.textures.base_color, uvs, lanes).color;
}

SIMD_INLINE VFloat3 EvaluateEmission(const MaterialTables& tables, const KernelMaterial& material,
                                     const TextureCoordinates& uvs, VMask lanes) {
  return VFloat3::Broadcast(material.emission) *
         SampleTexture(tables, material.textures.emission, uvs, lanes).color;
}

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
