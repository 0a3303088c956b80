// The fraction of light that GGX microfacets scatter once. Lobes make up for the rest, which would
// scatter several times. accel/material/albedo_tables.h computes the tables.
#pragma once

#include "common/simd/gather-inl.h"
#include "worker/kernel/base.h"

namespace tessera::kernel {

// The reflection table has a row for each roughness, and a column for each square root of a cosine.
// A last row has the mean over the hemisphere for each roughness. An entry is two floats.
inline constexpr int kReflectionTableSize = 32;

// The dielectric table's axes, the last of which is contiguous. The first is the signed square root
// of (1 - ratio) / (1 + ratio) / kMaxIorContrast, for a ratio of indices of refraction.
inline constexpr int kDielectricIorCount = 16;
inline constexpr int kDielectricRoughnessCount = 16;
inline constexpr int kDielectricCosineCount = 24;
inline constexpr float kMaxIorContrast = 0.6F;

}  // namespace tessera::kernel

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

// A position between two nodes of a table's axis.
struct TableCoordinate {
  // The first node is at 0 and the last at 1.
  static SIMD_INLINE TableCoordinate FromFraction(VFloat fraction, int node_count) {
    const VFloat position = Clamp(fraction, 0, 1) * static_cast<float>(node_count - 1);
    const VInt index = Min(Convert<int32_t>(position), node_count - 2);
    return {index, position - Convert<float>(index)};
  }

  VInt index;
  VFloat next_weight;
};

// The albedo of a reflection with Schlick's Fresnel term, which is linear in its two reflectances.
struct SchlickAlbedo {
  SIMD_INLINE VFloat Evaluate(VFloat f0, VFloat f90) const {
    return f0 * f0_weight + f90 * f90_weight;
  }
  // Returns what a perfect reflector loses.
  SIMD_INLINE VFloat GetLoss() const { return Max(VFloat(1) - f0_weight - f90_weight, 0); }

  VFloat f0_weight;
  VFloat f90_weight;
};

// The albedos for one roughness in each lane.
struct ReflectionAlbedos {
  static SIMD_INLINE ReflectionAlbedos Create(const float* table, VFloat roughness) {
    return {table, TableCoordinate::FromFraction(roughness, kReflectionTableSize)};
  }

  SIMD_INLINE SchlickAlbedo GetDirectional(VFloat cosine) const {
    TableCoordinate column = TableCoordinate::FromFraction(Sqrt(cosine), kReflectionTableSize);
    SchlickAlbedo first = InterpolateRow(row.index, column);
    SchlickAlbedo second = InterpolateRow(row.index + 1, column);
    return {Lerp(first.f0_weight, second.f0_weight, row.next_weight),
            Lerp(first.f90_weight, second.f90_weight, row.next_weight)};
  }

  SIMD_INLINE SchlickAlbedo GetMean() const { return InterpolateRow(kReflectionTableSize, row); }

  SIMD_INLINE SchlickAlbedo InterpolateRow(VInt row_index, const TableCoordinate& column) const {
    Array<VFloat, 4> entries =
        RecordGather<float>(table, (row_index * kReflectionTableSize + column.index) << 1)
            .LoadQuad();
    return {Lerp(entries[0], entries[2], column.next_weight),
            Lerp(entries[1], entries[3], column.next_weight)};
  }

  const float* table;
  TableCoordinate row;
};

// Returns the sum of the reflectance and transmittance of a rough dielectric interface.
SIMD_INLINE VFloat GetDielectricAlbedo(const float* table, VFloat ior_ratio, VFloat roughness,
                                       VFloat cosine) {
  const VFloat contrast = (VFloat(1) - ior_ratio) / ((ior_ratio + 1) * kMaxIorContrast);
  TableCoordinate slice = TableCoordinate::FromFraction(
      CopySign(Sqrt(Abs(contrast)), contrast) * 0.5F + 0.5F, kDielectricIorCount);
  TableCoordinate row = TableCoordinate::FromFraction(roughness, kDielectricRoughnessCount);
  TableCoordinate column = TableCoordinate::FromFraction(cosine, kDielectricCosineCount);
  const auto interpolate_row = [&](VInt row_index) SIMD_LAMBDA {
    const VInt index = row_index * kDielectricCosineCount + column.index;
    return Lerp(Gather(table, index), Gather(table + 1, index), column.next_weight);
  };
  const auto interpolate_slice = [&](VInt slice_index) SIMD_LAMBDA {
    const VInt row_index = slice_index * kDielectricRoughnessCount + row.index;
    return Lerp(interpolate_row(row_index), interpolate_row(row_index + 1), row.next_weight);
  };
  return Lerp(interpolate_slice(slice.index), interpolate_slice(slice.index + 1),
              slice.next_weight);
}

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
