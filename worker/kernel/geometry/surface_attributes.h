// What the modifiers above a solid or a mesh say about its surface, besides the shader.
#pragma once

#include <cstdint>

namespace tessera::kernel {

inline constexpr int32_t kInvalidIndex = -1;

// A hit's material is the index of a model's material, or one of these, which say that it is in
// the outputs of a surface function, or of the function of a `material` operator.
inline constexpr int32_t kPhongMaterial = -1;
inline constexpr int32_t kShaderMaterial = -2;

struct SurfaceAttributes {
  // Takes from `inner` each attribute that is not set yet, so that the outermost modifier applies.
  void FillFrom(const SurfaceAttributes& inner) {
    if (material_override == kInvalidIndex) material_override = inner.material_override;
    if (emission == kInvalidIndex) emission = inner.emission;
    if (label == kInvalidIndex) label = inner.label;
    object_id += inner.object_id;
  }

  int32_t material_override = kInvalidIndex;  // indexes KernelScene::material_overrides
  int32_t emission = kInvalidIndex;           // indexes Scene::emissions
  int32_t label = kInvalidIndex;              // indexes Scene::labels
  uint32_t object_id = 0;                     // a sum over the path from the root
};

}  // namespace tessera::kernel
