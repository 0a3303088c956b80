// Chooses an emitter for each point by descending a BVH, with probabilities that follow estimates
// of its children's contributions (Conty Estevez and Kulla 2018).
#pragma once

#include <cstddef>

#include "common/simd/gather-inl.h"
#include "worker/kernel/light/light_tables.h"
#include "worker/kernel/sampler/warp.h"

namespace tessera::kernel {

// This fraction of a node's squared radius is added to its squared distance, which keeps its
// importance finite. A larger one makes nearby emitters noisier.
inline constexpr float kLightDistanceSoftening = 0.02F;

}  // namespace tessera::kernel

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

// The point that a light is sampled for.
struct Receiver {
  VFloat3 position;
  VFloat3 normal;  // Light from behind it does not count. It is 0 if the surface transmits.
};

// Returns an estimate of the irradiance from the LightBounds at `byte_offset` in `nodes`. It is 0
// only if they are wholly behind `receiver`.
SIMD_INLINE VFloat EstimateImportance(const RecordGather<LightBvhNode>& nodes, size_t byte_offset,
                                      const Receiver& receiver, VFloat min_receiver_cosine) {
  Array<VFloat, 4> sphere = nodes.LoadQuad(byte_offset + offsetof(LightBounds, center));
  Array<VFloat, 4> emission = nodes.LoadQuad(byte_offset + offsetof(LightBounds, axis));
  VFloat3 offset = VFloat3{sphere[0], sphere[1], sphere[2]} - receiver.position;
  VFloat3 axis = {emission[0], emission[1], emission[2]};
  const VFloat radius = sphere[3];
  const VFloat inverse_distance =
      VFloat(1) / Sqrt(Dot(offset, offset) + Square(radius) * kLightDistanceSoftening);
  const VFloat receiver_cosine =
      Clamp((Dot(receiver.normal, offset) + radius) * inverse_distance, min_receiver_cosine, 1);
  // Emitters that face every way have a mean cosine of 1/2.
  const VFloat emitter_cosine =
      Lerp(VFloat(0.5F), Min(radius * inverse_distance * 0.5F, 0.5F), Dot(axis, axis)) +
      Abs(Dot(axis, offset)) * inverse_distance;
  return emission[3] * receiver_cosine * emitter_cosine * Square(inverse_distance);
}

struct EmitterChoice {
  VInt emitter_index;  // valid in every lane
  VFloat probability;  // 0 if no emitter can light the receiver
};

// At each node, `choose_left(left_probability, first_right_emitter)` returns the lanes that take
// the first child.
template <typename ChooseLeft>
SIMD_INLINE EmitterChoice DescendLightBvh(const KernelLights& lights, const Receiver& receiver,
                                          VMask lanes, const ChooseLeft& choose_left) {
  const VFloat min_cosine = SelectOrZero(MaxAbsComponent(receiver.normal) == 0, VFloat(1));
  EmitterChoice choice = {0, SelectOrZero(lanes, VFloat(1))};
  VInt emitter_count = static_cast<int32_t>(lights.emitters.size());
  VInt node_index = 0;
  for (lanes &= emitter_count > 1; lanes.Any(); lanes &= emitter_count > 1) {
    node_index = SelectOrZero(lanes, node_index);
    const RecordGather nodes(lights.bvh_nodes.data(), node_index);
    const VInt left_count = Gather(lights.bvh_left_counts.data(), node_index);
    const VFloat left = EstimateImportance(nodes, 0, receiver, min_cosine);
    const VFloat right = EstimateImportance(nodes, sizeof(LightBounds), receiver, min_cosine);
    const VFloat left_probability = left / (left + right);
    const VMask is_left = choose_left(left_probability, choice.emitter_index + left_count);
    // Where both estimates are 0, the probability is NaN, which Max replaces.
    choice.probability =
        choice.probability *
        Select(lanes, Max(Select(is_left, left_probability, VFloat(1) - left_probability), 0), 1);
    choice.emitter_index = choice.emitter_index + SelectOrZero(lanes & ~is_left, left_count);
    node_index = node_index + Select(is_left, VInt(1), left_count);
    emitter_count = Select(is_left, left_count, emitter_count - left_count);
  }
  return choice;
}

// `lights` must have an emitter.
SIMD_INLINE EmitterChoice ChooseEmitter(const KernelLights& lights, const Receiver& receiver,
                                        VFloat u, VMask lanes) {
  return DescendLightBvh(lights, receiver, lanes, [&](VFloat probability, VInt) SIMD_LAMBDA {
    return ChooseFirst(probability, u);
  });
}

// Returns the probability that ChooseEmitter returns `emitter_index`.
SIMD_INLINE VFloat ComputeEmitterProbability(const KernelLights& lights, const Receiver& receiver,
                                             VInt emitter_index, VMask lanes) {
  return DescendLightBvh(lights, receiver, lanes,
                         [&](VFloat, VInt first_right)
                             SIMD_LAMBDA { return emitter_index < first_right; })
      .probability;
}

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
