#include "common/model/gltf/animation.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>

#include "common/math/trigonometry.h"

namespace tessera::model::gltf {
namespace {

// Returns the weights of `from` and `to` in the spherical interpolation along the shorter arc.
std::pair<double, double> ComputeSlerpWeights(std::span<const float> from,
                                              std::span<const float> to, double fraction) {
  double dot = 0;
  for (size_t i = 0; i < from.size(); ++i) dot += double{from[i]} * to[i];
  const double sign = dot < 0 ? -1 : 1;
  const double cosine = std::abs(dot);
  if (cosine > 0.999999) return {1 - fraction, sign * fraction};
  const double sine = std::sqrt(1 - cosine * cosine);
  const double degrees = math::Atan2Degrees(sine, cosine);
  return {math::SinDegrees((1 - fraction) * degrees) / sine,
          sign * math::SinDegrees(fraction * degrees) / sine};
}

}  // namespace

// Conjugating by the reflection of z negates the elements that combine z with another axis.
math::Affine ConvertMatrix(const std::array<double, 16>& matrix) {
  return {{{{{matrix[0], matrix[4], -matrix[8]}, matrix[12]},
            {{matrix[1], matrix[5], -matrix[9]}, matrix[13]},
            {{-matrix[2], -matrix[6], matrix[10]}, -matrix[14]}}}};
}

math::Affine NodeProperties::ToAffine() const {
  const auto [x, y, z, w] = rotation;
  const double squared_length = x * x + y * y + z * z + w * w;
  const double k = squared_length > 0 ? 2 / squared_length : 0;
  // A single scale of 0 flattens a mesh, which stays visible. Ray tracing needs the inverse.
  std::array<double, 3> factors = scale;
  if (std::ranges::count(factors, 0.0) == 1) {
    const double size = std::abs(scale[0]) + std::abs(scale[1]) + std::abs(scale[2]);
    std::ranges::replace(factors, 0.0, 1e-6 * size);
  }
  const math::Affine rigid = ConvertMatrix({
      1 - k * (y * y + z * z),
      k * (x * y + z * w),
      k * (x * z - y * w),
      0,  //
      k * (x * y - z * w),
      1 - k * (x * x + z * z),
      k * (y * z + x * w),
      0,  //
      k * (x * z + y * w),
      k * (y * z - x * w),
      1 - k * (x * x + y * y),
      0,  //
      translation[0],
      translation[1],
      translation[2],
      1,  //
  });
  return rigid * math::Affine::Scale({factors[0], factors[1], factors[2]});
}

std::span<double> AnimationChannel::SelectTarget(NodeProperties& properties) const {
  if (path == Path::kTranslation) return properties.translation;
  if (path == Path::kRotation) return properties.rotation;
  if (path == Path::kScale) return properties.scale;
  return properties.morph_weights;
}

void AnimationChannel::Apply(double seconds, NodeProperties& properties) const {
  const std::span<double> target = SelectTarget(properties);
  const bool is_spline = interpolation == Interpolation::kCubicSpline;
  // An `offset` of −1 selects the in-tangent of a spline's key, and 1 its out-tangent.
  const auto get_key = [&](size_t key, int offset = 0) {
    return std::span(values).subspan((is_spline ? 3 * key + 1 + offset : key) * target.size(),
                                     target.size());
  };
  // Key times are floats, so a key at exactly this time may have been rounded up.
  const auto rounded_seconds = static_cast<float>(seconds);
  const size_t next = std::ranges::upper_bound(times, rounded_seconds) - times.begin();
  if (next == 0 || next == times.size() || interpolation == Interpolation::kStep) {
    std::ranges::copy(get_key(next == 0 ? 0 : next - 1), target.begin());
    return;
  }

  const size_t previous = next - 1;
  const double duration = double{times[next]} - times[previous];
  const double t = std::max(0.0, (seconds - times[previous]) / duration);
  std::ranges::fill(target, 0);
  const auto accumulate = [&](std::span<const float> key, double weight) {
    for (size_t i = 0; i < target.size(); ++i) target[i] += key[i] * weight;
  };
  if (is_spline) {
    const double end_weight = t * t * (3 - 2 * t);
    accumulate(get_key(previous), 1 - end_weight);
    accumulate(get_key(next), end_weight);
    accumulate(get_key(previous, 1), duration * t * (1 - t) * (1 - t));
    accumulate(get_key(next, -1), duration * t * t * (t - 1));
    return;
  }
  const auto [start_weight, end_weight] =
      path == Path::kRotation ? ComputeSlerpWeights(get_key(previous), get_key(next), t)
                              : std::pair(1 - t, t);
  accumulate(get_key(previous), start_weight);
  accumulate(get_key(next), end_weight);
}

}  // namespace tessera::model::gltf
