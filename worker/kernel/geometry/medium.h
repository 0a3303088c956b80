// A ray that starts on a dielectric surface records which side of which volume it heads into, since
// its rounded origin cannot tell. That record, its medium, is twice the volume's index, plus 1 if
// the ray heads inside. Any other ray's medium is kInvalidIndex.
#pragma once

#include "worker/kernel/base.h"
#include "worker/kernel/kernel_scene.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

SIMD_INLINE VInt MakeMedium(VInt volume_index, VMask is_inside) {
  return (volume_index << 1) | SelectOrZero(is_inside, VInt(1));
}

// Returns kInvalidIndex for no medium.
SIMD_INLINE VInt GetVolumeIndex(VInt medium) { return medium >> 1; }

SIMD_INLINE VMask IsOutsideVolume(VInt medium) { return (medium & 1) == 0; }

// Returns the medium of the reflected ray, given that of the transmitted one.
SIMD_INLINE VInt GetReflectedMedium(VInt medium) {
  return Select(medium == kInvalidIndex, medium, medium ^ 1);
}

struct DielectricInterface {
  VFloat transmission;  // 0 where there is no dielectric
  VFloat ior_ratio;     // the incident side's index of refraction over the transmitted side's
};

// Returns the interface that a ray crosses into `transmitted_medium`. `outside_ior` is that
// of the side that is not in the medium's volume.
SIMD_INLINE DielectricInterface GetDielectricInterface(const KernelScene& scene,
                                                       const VInt& transmitted_medium,
                                                       VFloat outside_ior = 1) {
  DielectricInterface result = {0, 1};
  for (UniqueValueIterator medium(transmitted_medium, transmitted_medium != kInvalidIndex);
       medium.Next();) {
    const DielectricVolume& volume = scene.GetDielectricVolume(medium.value / 2);
    const VFloat ior_ratio =
        medium.value % 2 == 1 ? outside_ior / volume.ior : VFloat(volume.ior) / outside_ior;
    result = {Select(medium.lanes, VFloat(volume.transmission), result.transmission),
              Select(medium.lanes, ior_ratio, result.ior_ratio)};
  }
  return result;
}

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
