// The techniques by which the path integrator samples lights, and the weights that combine them
// with BSDF sampling.
#pragma once

#include <cstdint>

#include "worker/kernel/light/emitters.h"
#include "worker/kernel/light/environment.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

// The target of a sample says what its ray must find. It is one of these, or else the index of an
// emitter whose radiance is known only from a hit, such as a CSG solid or a textured triangle.
inline constexpr int32_t kUnoccludedTarget = -2;  // no surface
inline constexpr int32_t kBackgroundTarget = -3;  // the background shader, whose color it takes
inline constexpr int32_t kDeltaLightTarget = -4;  // only transmissive surfaces, which tint it

// A direction in which light may arrive at a point.
struct IncidentLight {
  VFloat3 direction;
  VFloat distance;   // within which a surface can be in the way
  VFloat3 radiance;  // an estimate if the target is an emitter; of a delta light, irradiance over π
  VFloat pdf;        // of a delta light, its probability
  VInt target;
};

// Returns the weight of a light sample by the power heuristic. A BSDF sample in the same direction
// gets the rest.
SIMD_INLINE VFloat GetLightWeight(const KernelLights& lights, VFloat light_pdf, VFloat bsdf_pdf) {
  if (!lights.uses_mis) return SelectOrZero((light_pdf > 0) & (bsdf_pdf < kInfinity), VFloat(1));
  return Max(VFloat(1) / (Square(bsdf_pdf / light_pdf) + 1), 0);
}

// The epsilon keeps a surface from occluding a light that lies on it.
SIMD_INLINE VFloat ShortenDeltaDistance(const VFloat3& position, VFloat distance) {
  return distance - (MaxAbsComponent(position) + distance) * 0x1p-19F;
}

SIMD_INLINE IncidentLight SampleDeltaLight(const CompiledLight& light, const VFloat3& position,
                                           VMask lanes) {
  auto [direction, distance, attenuation] = SampleLight(light, position, lanes);
  return {direction, ShortenDeltaDistance(position, distance),
          VFloat3::Broadcast(light.color) * attenuation, 1, kDeltaLightTarget};
}

// Returns the light of the environment map or the background shader in the direction of `sample`.
SIMD_INLINE IncidentLight GetDistantLight(const KernelEnvironment& environment,
                                          const EnvironmentSample& sample) {
  const auto& [direction, point, pdf] = sample;
  if (!environment.has_map())
    return {direction, kMaxRayDistance, {1, 1, 1}, pdf, kBackgroundTarget};
  return {direction, kMaxRayDistance, LookUpEnvironment(environment, point), pdf,
          kUnoccludedTarget};
}

// `choice_sample` chooses an emitter from the light BVH, and `u` and `v` a direction toward it.
SIMD_INLINE IncidentLight SampleEmitters(const KernelLights& lights, const Receiver& receiver,
                                         VFloat choice_sample, VFloat u, VFloat v, VMask lanes) {
  auto [emitter_index, probability] = ChooseEmitter(lights, receiver, choice_sample, lanes);
  EmitterSample sample =
      EmitterPacket(lights, emitter_index, receiver.position).Sample(lights, u, v, lanes);
  const VMask is_triangle = HasType(sample.type, EmitterType::kTriangle);
  const VMask is_delta = HasType(sample.type, EmitterType::kDelta);
  const VFloat distance =
      Select(is_delta, ShortenDeltaDistance(receiver.position, sample.distance), sample.distance);
  const VInt other_target = Select(is_delta, VInt(kDeltaLightTarget), emitter_index);
  return {sample.direction, distance, sample.radiance, sample.pdf * probability,
          Select(is_triangle, VInt(kUnoccludedTarget), other_target)};
}

// Returns the density with which SampleEmitters returns `direction` for the emitter that it hits.
inline VFloat ComputeEmitterPdf(const KernelLights& lights, const Receiver& receiver,
                                VInt emitter_indices, const VFloat3& direction, VMask lanes) {
  return ComputeEmitterProbability(lights, receiver, emitter_indices, lanes) *
         EmitterPacket(lights, emitter_indices, receiver.position).ComputePdf(direction, lanes);
}

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
