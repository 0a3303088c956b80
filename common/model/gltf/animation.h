// The animated properties of glTF nodes. Sampling gives the same bits on every host.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "common/math/affine.h"

namespace tessera::model::gltf {

// In glTF's coordinates.
struct NodeProperties {
  // Returns the translation times the rotation times the scale, in GML's coordinates.
  math::Affine ToAffine() const;

  std::array<double, 3> translation = {0, 0, 0};
  std::array<double, 4> rotation = {0, 0, 0, 1};  // a quaternion: x, y, z, w
  std::array<double, 3> scale = {1, 1, 1};
  std::vector<double> morph_weights;
};

// Converts a column-major 4x4 matrix in glTF's coordinates to GML's.
math::Affine ConvertMatrix(const std::array<double, 16>& matrix);

struct AnimationChannel {
  enum class Path : uint8_t { kTranslation, kRotation, kScale, kWeights };
  enum class Interpolation : uint8_t { kStep, kLinear, kCubicSpline };

  // Returns the components of `properties` that `path` names.
  std::span<double> SelectTarget(NodeProperties& properties) const;
  // Sets the target in `properties`. The first and the last key hold before and after their times.
  void Apply(double seconds, NodeProperties& properties) const;

  uint32_t node_index;
  Path path;
  Interpolation interpolation;
  std::vector<float> times;  // not empty, and not decreasing
  // The target's components for each key, or for a spline its in-tangent, value and out-tangent.
  std::vector<float> values;
};

}  // namespace tessera::model::gltf
