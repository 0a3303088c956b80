#include "worker/accel/material/albedo_tables.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "worker/kernel/bsdf/albedo_tables.h"
#include "worker/kernel/bsdf/fresnel.h"
#include "worker/kernel/bsdf/microfacet.h"

namespace tessera::accel {
namespace {

using namespace kernel;
using namespace kernel::scalar;

// The points are a Fibonacci lattice.
constexpr int kSampleCount = 144;
constexpr int kLatticeGenerator = 89;

float GetNodeFraction(int index, int node_count) {
  return static_cast<float>(index) / static_cast<float>(node_count - 1);
}

// A quadrature over the microfacet normals that are visible at one angle.
class VisibleNormals {
 public:
  VisibleNormals(float roughness, float cosine)
      : outgoing_{std::sqrt(1 - cosine * cosine), 0, std::max(cosine, 1e-3F)},
        ggx_(Ggx::Create({0, 0, 1}, roughness, outgoing_)) {
    for (int index = 0; index < kSampleCount; ++index) {
      // The integrand is symmetric in y, and its losses are in the tail, near u = 1.
      const float root = (static_cast<float>(index) + 0.5F) / kSampleCount;
      const float turns =
          (static_cast<float>(index * kLatticeGenerator % kSampleCount) + 0.5F) / kSampleCount / 2;
      samples_[index] = {
          SampleVisibleNormal(ggx_.alpha, outgoing_, ComputeSinCosOfTurns(turns), 1 - root * root),
          2 * root / kSampleCount};
      samples_[index].reflected =
          GetUnshadowedFraction(Reflect(-outgoing_, samples_[index].normal).z);
    }
  }

  SchlickAlbedo IntegrateReflection() const {
    SchlickAlbedo sum = {0, 0};
    for (const auto& [normal, weight, reflected] : samples_) {
      const VFloat grazing_weight = ComputeSchlickWeight(Dot(outgoing_, normal));
      sum = {sum.f0_weight + weight * reflected * (VFloat(1) - grazing_weight),
             sum.f90_weight + weight * reflected * grazing_weight};
    }
    return sum;
  }

  float IntegrateDielectric(float ior_ratio) const {
    VFloat sum = 0;
    for (const auto& [normal, weight, reflected] : samples_) {
      const auto [direction, reflectance] = Refract(-outgoing_, normal, ior_ratio);
      sum = sum + weight * Lerp(GetUnshadowedFraction(-direction.z), reflected, reflectance);
    }
    return sum.GetFirstLane();
  }

 private:
  struct Sample {
    VFloat3 normal;
    VFloat weight;
    VFloat reflected = 0;  // the unshadowed fraction of its reflection
  };

  VFloat GetUnshadowedFraction(VFloat cosine) const {
    return ggx_.ComputeUnshadowedFraction(Max(cosine, 0));
  }

  VFloat3 outgoing_;
  Ggx ggx_;
  Array<Sample, kSampleCount> samples_;
};

std::vector<float> ComputeReflectionTable() {
  std::vector<float> table;
  const auto append = [&](const SchlickAlbedo& albedo) {
    table.push_back(albedo.f0_weight.GetFirstLane());
    table.push_back(albedo.f90_weight.GetFirstLane());
  };
  for (int row = 0; row < kReflectionTableSize; ++row) {
    for (int column = 0; column < kReflectionTableSize; ++column) {
      const float root = GetNodeFraction(column, kReflectionTableSize);
      append(VisibleNormals(GetNodeFraction(row, kReflectionTableSize), root * root)
                 .IntegrateReflection());
    }
  }
  // The means are those of the interpolated rows, so that lobes that use both conserve energy.
  for (int row = 0; row < kReflectionTableSize; ++row) {
    const auto albedos =
        ReflectionAlbedos::Create(table.data(), GetNodeFraction(row, kReflectionTableSize));
    SchlickAlbedo mean = {0, 0};
    for (int index = 0; index < kSampleCount; ++index) {
      const float cosine = (static_cast<float>(index) + 0.5F) / kSampleCount;
      const auto [f0_weight, f90_weight] = albedos.GetDirectional(cosine);
      mean = {mean.f0_weight + f0_weight * (2 * cosine / kSampleCount),
              mean.f90_weight + f90_weight * (2 * cosine / kSampleCount)};
    }
    append(mean);
  }
  return table;
}

std::vector<float> ComputeDielectricTable() {
  constexpr int kSliceSize = kDielectricRoughnessCount * kDielectricCosineCount;
  std::vector<float> table(size_t{kDielectricIorCount} * kSliceSize);
  for (int entry = 0; entry < kSliceSize; ++entry) {
    const VisibleNormals normals(
        GetNodeFraction(entry / kDielectricCosineCount, kDielectricRoughnessCount),
        GetNodeFraction(entry % kDielectricCosineCount, kDielectricCosineCount));
    for (int slice = 0; slice < kDielectricIorCount; ++slice) {
      const float root = 2 * GetNodeFraction(slice, kDielectricIorCount) - 1;
      const float contrast = root * std::abs(root) * kMaxIorContrast;
      table[slice * kSliceSize + entry] =
          normals.IntegrateDielectric((1 - contrast) / (1 + contrast));
    }
  }
  return table;
}

}  // namespace

const float* GetReflectionAlbedoTable() {
  static const std::vector<float> table = ComputeReflectionTable();
  return table.data();
}

const float* GetDielectricAlbedoTable() {
  static const std::vector<float> table = ComputeDielectricTable();
  return table.data();
}

}  // namespace tessera::accel
