// The dielectrics that a ray is inside, in a scene whose meshes refract.
//
// A solid can be asked whether it contains a point, so solids find their neighbors themselves
// (cpu/adjacent_dielectrics.cc). A mesh cannot, so each ray remembers what it has entered.
#pragma once

#include <cstdint>

#include "common/base/array.h"
#include "common/simd/gather-inl.h"
#include "common/simd/transcendental-inl.h"
#include "worker/kernel/material.h"
#include "worker/kernel/soa.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

// The boundaries that are at one hit. Where two dielectrics touch, there are two.
struct VolumeCrossing {
  SIMD_INLINE VMask IsBoundary() const {
    return (exited_volume != kVacuum) | (entered_volume != kVacuum) | crosses_solid;
  }

  // Of meshes; each may be kVacuum.
  VInt exited_volume;
  VInt entered_volume;
  // The indices of refraction are those that the solids alone have on the two sides, where 0 means
  // that there is none.
  VMask crosses_solid;
  VFloat incident_solid_ior;
  VFloat transmitted_solid_ior;
};

// Its entries index MaterialTables::volumes. The one that the ray entered last is first, and fills
// the space where they overlap. The rest are kVacuum.
struct VolumeStack {
  static constexpr int kCapacity = 4;

  static SIMD_INLINE VolumeStack MakeEmpty() { return {{kVacuum, kVacuum, kVacuum, kVacuum}, 1}; }

  // Returns the fraction of light that crosses `distance` of the current volume.
  SIMD_INLINE VFloat3 ComputeTransmittance(const MaterialTables& tables, VFloat distance) const {
    if ((volumes[0] == kVacuum).All()) return {1, 1, 1};
    Array<VFloat, 4> absorption = RecordGather(tables.volumes.data(), volumes[0]).LoadQuad();
    return {Exp(-absorption[0] * distance), Exp(-absorption[1] * distance),
            Exp(-absorption[2] * distance)};
  }

  // Moves the ray through `crossing`. Returns the index of refraction before it over that after it.
  SIMD_INLINE VFloat Cross(const MaterialTables& tables, const VolumeCrossing& crossing) {
    // A ray that starts inside a volume leaves it without having entered it.
    VFloat incident_ior = GetIor(tables, volumes[0]);
    if (crossing.crosses_solid.Any()) {
      const VMask starts_inside = crossing.crosses_solid & (crossing.incident_solid_ior > 0) &
                                  ~Remove(kSolidVolume, crossing.crosses_solid);
      incident_ior = Select(starts_inside, crossing.incident_solid_ior, incident_ior);
    }
    // Two boundaries of one volume are an internal wall, or a sliver.
    const VMask changes_mesh = crossing.exited_volume != crossing.entered_volume;
    const VMask exits = changes_mesh & (crossing.exited_volume != kVacuum);
    incident_ior = Select(exits & ~Remove(crossing.exited_volume, exits),
                          GetIor(tables, crossing.exited_volume), incident_ior);

    if (const VMask enters = crossing.crosses_solid & (crossing.transmitted_solid_ior > 0);
        enters.Any()) {
      Push(kSolidVolume, enters);
      solid_ior = Select(enters, crossing.transmitted_solid_ior, solid_ior);
    }
    Push(crossing.entered_volume, changes_mesh & (crossing.entered_volume != kVacuum));
    return incident_ior / GetIor(tables, volumes[0]);
  }

  Array<VInt, kCapacity> volumes;
  VFloat solid_ior;  // of the entry kSolidVolume

 private:
  SIMD_INLINE VFloat GetIor(const MaterialTables& tables, VInt volume) const {
    return Select(volume == kSolidVolume, solid_ior,
                  RecordGather(tables.volumes.data(), volume).LoadQuad()[3]);
  }

  SIMD_INLINE void Push(VInt volume, VMask lanes) {
    for (int level = kCapacity; level-- > 0;)
      volumes[level] = Select(lanes, level == 0 ? volume : volumes[level - 1], volumes[level]);
  }

  // Returns the `lanes` that had `volume`.
  SIMD_INLINE VMask Remove(VInt volume, VMask lanes) {
    VMask is_removed = VMask::None();
    for (int level = 0; level < kCapacity; ++level) {
      is_removed |= lanes & (volumes[level] == volume);
      volumes[level] = Select(
          is_removed, level + 1 == kCapacity ? VInt(kVacuum) : volumes[level + 1], volumes[level]);
    }
    return is_removed;
  }
};

SIMD_INLINE VolumeStack Select(VMask mask, const VolumeStack& if_true, VolumeStack if_false) {
  for (int level = 0; level < VolumeStack::kCapacity; ++level)
    if_false.volumes[level] = Select(mask, if_true.volumes[level], if_false.volumes[level]);
  if_false.solid_ior = Select(mask, if_true.solid_ior, if_false.solid_ior);
  return if_false;
}

// A VolumeStack for each ray.
class VolumeStackArray {
 public:
  // The other lanes are empty.
  SIMD_INLINE VolumeStack Load(int index, VMask lanes) const {
    return Select(lanes,
                  {{volumes_[0].Load(index), volumes_[1].Load(index), volumes_[2].Load(index),
                    volumes_[3].Load(index)},
                   solid_iors_.Load(index)},
                  VolumeStack::MakeEmpty());
  }

  // Stores the selected `lanes` consecutively from `index`.
  SIMD_INLINE void CompressStore(int index, VMask lanes, const VolumeStack& stack) {
    for (int level = 0; level < VolumeStack::kCapacity; ++level)
      volumes_[level].CompressStore(index, lanes, stack.volumes[level]);
    solid_iors_.CompressStore(index, lanes, stack.solid_ior);
  }

  SIMD_INLINE void Exchange(int first_index, int second_index) {
    for (SoaArray<int32_t>& level : volumes_) level.Exchange(first_index, second_index);
    solid_iors_.Exchange(first_index, second_index);
  }

 private:
  Array<SoaArray<int32_t>, VolumeStack::kCapacity> volumes_;
  SoaArray<float> solid_iors_;
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
