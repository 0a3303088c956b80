// Delta lights and the environment, in world space.
#pragma once

#include <cstdint>
#include <memory>

#include "common/image/texture.h"
#include "common/math/vector3.h"

namespace tessera::scene {

// The values are serialized.
enum class LightType : uint8_t { kDirectional, kPoint, kSpot };

// The fields that `type` does not use are zero.
struct Light {
  LightType type = LightType::kDirectional;
  math::Vector3 color;
  math::Vector3 position;
  math::Vector3 direction;  // the direction of emission, not normalized
  double cutoff_degrees = 0;
  double spot_exponent = 0;
  // A glTF light. `color` is its radiant intensity, or its irradiance if it is directional, and it
  // falls off with the square of the distance. A spot fades from this angle to `cutoff_degrees`.
  bool is_physical = false;
  double inner_cone_degrees = 0;
};

// An equirectangular map. Before rotation its top is +y, its center +z, and its right half +x.
struct Environment {
  std::shared_ptr<const image::Texture> texture;
  double rotation_degrees = 0;  // about y
  double strength = 1;
};

}  // namespace tessera::scene
