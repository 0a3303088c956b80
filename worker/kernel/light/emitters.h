// Samples the leaves of the light BVH: emissive triangles and solids, and delta lights.
#pragma once

#include <cstddef>
#include <cstdint>

#include "worker/kernel/light/delta_lights.h"
#include "worker/kernel/light/light_bvh.h"
#include "worker/kernel/light/shape_sampling.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

struct EmitterSample {
  VFloat3 direction;
  // Within which a surface occludes a kTriangle or a delta light, or a ray hits any other emitter.
  VFloat distance;
  VFloat3 radiance;  // as in Emitter; of a delta light, its irradiance over π
  VFloat pdf;        // 1 for a delta light
  VInt type;
};

SIMD_INLINE VMask HasType(VInt types, EmitterType type) {
  return types == static_cast<int32_t>(type);
}

// One emitter in each lane, as it is seen from one position.
class EmitterPacket {
 public:
  // `emitter_indices` must be valid in every lane.
  SIMD_INLINE EmitterPacket(const KernelLights& lights, VInt emitter_indices,
                            const VFloat3& position)
      : position_(position) {
    const RecordGather emitters(lights.emitters.data(), emitter_indices);
    constexpr size_t kQuadBytes = 4 * sizeof(float);
    Array<VFloat, 4> header = emitters.LoadQuad(offsetof(Emitter, radiance));
    Array<VFloat, 4> first = emitters.LoadQuad(offsetof(Emitter, position));
    Array<VFloat, 4> second = emitters.LoadQuad(offsetof(Emitter, position) + kQuadBytes);
    Array<VFloat, 4> third = emitters.LoadQuad(offsetof(Emitter, position) + 2 * kQuadBytes);
    radiance_ = {header[0], header[1], header[2]};
    type_ = BitCast<int32_t>(header[3]);
    offset_ = VFloat3{first[0], first[1], first[2]} - position;
    edges_ = {VFloat3{first[3], second[0], second[1]}, VFloat3{second[2], second[3], third[0]},
              VFloat3{third[1], third[2], third[3]}};
  }

  SIMD_INLINE EmitterSample Sample(const KernelLights& lights, VFloat u, VFloat v,
                                   VMask lanes) const {
    BoxSampler::FaceChoice choice = {{offset_, edges_[0], edges_[1]}, 1};
    if (const VMask is_box = lanes & HasType(type_, EmitterType::kBox); is_box.Any()) {
      VFloat remapped = u;
      SelectChoice(is_box, BoxSampler(offset_, edges_).ChooseTriangle(remapped), choice);
      u = Select(is_box, remapped, u);
    }
    const VMask is_sphere = lanes & HasType(type_, EmitterType::kSphere);
    const VMask is_delta = lanes & HasType(type_, EmitterType::kDelta);
    const TriangleSampler triangle(choice.triangle, lanes & ~is_sphere & ~is_delta);
    VFloat3 direction = triangle.Sample(u, v);
    // The margin exceeds the rounding error of a ray's intersection with the emitter itself.
    const VFloat margin = (MaxAbsComponent(position_) + MaxAbsComponent(offset_) +
                           MaxAbsComponent(edges_[0]) + MaxAbsComponent(edges_[1])) *
                          0x1p-18F;
    EmitterSample sample = {direction, triangle.ComputeDistance(direction, margin), radiance_,
                            triangle.ComputePdf(direction) * choice.probability, type_};
    if (const VMask is_probed = lanes & ~HasType(type_, EmitterType::kTriangle); is_probed.Any()) {
      const VFloat reach = Sqrt(Dot(offset_, offset_)) + SumAbsComponents(edges_[0]) +
                           SumAbsComponents(edges_[1]) + SumAbsComponents(edges_[2]);
      sample.distance =
          Select(is_probed, Min(reach + margin * 256, kMaxRayDistance), sample.distance);
    }
    if (is_sphere.Any()) {
      const SphereSampler sphere(offset_, edges_[0].x);
      sample.direction = Select(is_sphere, sphere.Sample(u, v), sample.direction);
      sample.pdf = Select(is_sphere, sphere.GetPdf(), sample.pdf);
    }
    if (is_delta.Any()) SampleDeltaLights(lights, is_delta, sample);
    return sample;
  }

  // Returns the density with which Sample returns `direction`, which must point at the emitter.
  SIMD_INLINE VFloat ComputePdf(const VFloat3& direction, VMask lanes) const {
    BoxSampler::FaceChoice choice = {{offset_, edges_[0], edges_[1]}, 1};
    if (const VMask is_box = lanes & HasType(type_, EmitterType::kBox); is_box.Any())
      SelectChoice(is_box, BoxSampler(offset_, edges_).FindTriangle(direction), choice);
    const VMask is_sphere = HasType(type_, EmitterType::kSphere);
    return Select(is_sphere, SphereSampler(offset_, edges_[0].x).GetPdf(),
                  TriangleSampler(choice.triangle, lanes & ~is_sphere).ComputePdf(direction) *
                      choice.probability);
  }

 private:
  static SIMD_INLINE void SelectChoice(VMask lanes, const BoxSampler::FaceChoice& replacement,
                                       BoxSampler::FaceChoice& choice) {
    choice = {Select(lanes, replacement.triangle, choice.triangle),
              Select(lanes, replacement.probability, choice.probability)};
  }

  SIMD_INLINE void SampleDeltaLights(const KernelLights& lights, VMask lanes,
                                     EmitterSample& sample) const {
    const VInt light_indices = BitCast<int32_t>(edges_[0].x);
    for (UniqueValueIterator each(light_indices, lanes); each.Next();) {
      const CompiledLight& light = lights.delta_lights[each.value];
      auto [to_light, distance, attenuation] = SampleLight(light, position_, each.lanes);
      sample.direction = Select(each.lanes, to_light, sample.direction);
      sample.distance = Select(each.lanes, distance, sample.distance);
      sample.radiance =
          Select(each.lanes, VFloat3::Broadcast(light.color) * attenuation, sample.radiance);
    }
    sample.pdf = Select(lanes, VFloat(1), sample.pdf);
  }

  VFloat3 position_;
  VFloat3 radiance_;
  VInt type_;
  VFloat3 offset_;  // from `position_` to Emitter::position
  Array<VFloat3, 3> edges_;
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
