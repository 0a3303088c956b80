// The light from infinitely far: lookups in an equirectangular map, and importance sampling.
#pragma once

#include "common/image/texture_sampling-inl.h"
#include "common/simd/gather-inl.h"
#include "worker/kernel/light/light_tables.h"
#include "worker/kernel/sampler/warp.h"

namespace tessera::kernel {

// Returns the index of the first node of `level` in KernelEnvironment::quadtree.
constexpr int GetQuadtreeLevelOffset(int level) {
  return level == 0 ? 0 : 1 + ((1 << (2 * level - 1)) - 2) / 3;
}

}  // namespace tessera::kernel

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

// A point of the map. Both coordinates are in [0, 1], from the top left corner.
struct EnvironmentPoint {
  static SIMD_INLINE EnvironmentPoint FromDirection(const KernelEnvironment& environment,
                                                    const VFloat3& direction) {
    VFloat3 local = GetFrame(environment).ToLocal(direction);
    const VFloat polar_sine = Sqrt(Square(local.x) + Square(local.z));
    return {Atan2(local.x, local.z) * (1.0F / 360) + 0.5F,
            Atan2(polar_sine, local.y) * (1.0F / 180), polar_sine};
  }

  static SIMD_INLINE Frame GetFrame(const KernelEnvironment& environment) {
    return {VFloat3::Broadcast(environment.axes[0]), VFloat3::Broadcast(environment.axes[1]),
            VFloat3::Broadcast(environment.axes[2])};
  }

  VFloat x;
  VFloat y;
  VFloat polar_sine;
};

inline constexpr image::TextureSampler kEnvironmentSampler = {.wrap_v = image::WrapMode::kClamp};

// `environment` must have a map. Returns 0 outside `lanes`.
SIMD_INLINE VFloat3 LookUpEnvironment(const KernelEnvironment& environment,
                                      const EnvironmentPoint& point,
                                      VMask lanes = VMask::FirstN(kSimdWidth)) {
  auto texel = image::SIMD_NAMESPACE::SampleRgba(environment.map, kEnvironmentSampler, point.x,
                                                 VFloat(1) - point.y, lanes);
  return VFloat3{texel.r, texel.g, texel.b} * environment.strength;
}

// Starts to load the texels that LookUpEnvironment needs.
SIMD_INLINE void PrefetchEnvironment(const KernelEnvironment& environment,
                                     const EnvironmentPoint& point) {
  image::SIMD_NAMESPACE::TexelFootprint::FromCoordinates(environment.map, kEnvironmentSampler,
                                                         point.x, VFloat(1) - point.y)
      .Prefetch(environment.map);
}

// Returns the radiance that a ray sees in `direction`, and 0 outside `lanes`.
SIMD_INLINE VFloat3 EvaluateEnvironment(const KernelEnvironment& environment,
                                        const VFloat3& direction, VMask lanes) {
  return LookUpEnvironment(environment, EnvironmentPoint::FromDirection(environment, direction),
                           lanes);
}

// Returns the density with respect to solid angle in the importance map's `cell`.
SIMD_INLINE VFloat GetCellPdf(const KernelEnvironment& environment, VInt cell, VFloat polar_sine) {
  return Gather(environment.densities.data(), cell) / (Max(polar_sine, 1e-9F) * (2 * kPi * kPi));
}

// Returns the density with which QuadtreeDescent returns `point`.
SIMD_INLINE VFloat ComputeEnvironmentPdf(const KernelEnvironment& environment,
                                         const EnvironmentPoint& point) {
  const auto width = static_cast<float>(1 << environment.level_count);
  const VInt column = Convert<int32_t>(Clamp(point.x, 0, kMaxUniformSample) * width);
  const VInt row = Convert<int32_t>(Clamp(point.y, 0, kMaxUniformSample) * (width / 2));
  return GetCellPdf(environment, (row << environment.level_count) + column, point.polar_sine);
}

struct EnvironmentSample {
  VFloat3 direction;
  EnvironmentPoint point;
  VFloat pdf;
};

// Samples the importance map by descending its quadtree, which keeps the samples stratified
// (Clarberg et al. 2005). Call Advance for each level, from 0, and then Finish.
struct QuadtreeDescent {
  SIMD_INLINE void Advance(const KernelEnvironment& environment, int level) {
    // Halves the range of `index`, and returns the lanes that take its first half.
    const auto choose_half = [](VFloat probability, VFloat& sample, VInt& index) SIMD_LAMBDA {
      const VMask is_first = ChooseFirst(probability, sample);
      index = index + index + Select(is_first, VInt(0), 1);
      return is_first;
    };
    Array<VFloat, 4> node =
        RecordGather(&environment.quadtree[GetQuadtreeLevelOffset(level)], (row << level) + column)
            .LoadQuad();
    const VMask is_left = choose_half(node[0], u, column);
    choose_half(Select(is_left, node[1], node[2]), v, row);
  }

  SIMD_INLINE EnvironmentSample Finish(const KernelEnvironment& environment) const {
    const float cell_width = 1.0F / static_cast<float>(1 << environment.level_count);
    const VFloat x = (Convert<float>(column) + u) * cell_width;
    const VFloat y = (Convert<float>(row) + v) * (2 * cell_width);
    SineCosine azimuth = ComputeSinCosOfTurns(x - 0.5F);
    SineCosine polar = ComputeSinCosOfTurns(y * 0.5F);
    return {EnvironmentPoint::GetFrame(environment)
                .FromLocal({polar.sine * azimuth.sine, polar.cosine, polar.sine * azimuth.cosine}),
            {x, y, polar.sine},
            GetCellPdf(environment, (row << environment.level_count) + column, polar.sine)};
  }

  // Uniform samples, which locate the point in the current cell.
  VFloat u;
  VFloat v;
  VInt column;
  VInt row;
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
