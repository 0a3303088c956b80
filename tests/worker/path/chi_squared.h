// Pearson's chi-squared test of a routine that samples directions against its density. The routines
// run on the scalar back end, which gives the same bits as the others.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>
#include <random>
#include <vector>

#include "worker/kernel/sampler/warp.h"

namespace tessera::test {

using kernel::scalar::VFloat;
using kernel::scalar::VFloat3;
using kernel::scalar::VMask;

inline constexpr VMask kAllLanes = {true};

inline VFloat3 MakeDirection(float x, float y, float z) { return Normalize(VFloat3{x, y, z}); }

// Seeded, and the same with any standard library.
class UniformSource {
 public:
  float operator()() { return static_cast<float>(engine_() >> 8) * 0x1p-24F; }

 private:
  std::mt19937 engine_{7};  // NOLINT(bugprone-random-generator-seed): the tests are repeatable.
};

// Succeeds unless the counts differ from their expected values with a significance of 10⁻⁴. Cells
// that expect fewer than 5 are pooled.
inline testing::AssertionResult CompareCounts(const std::vector<double>& observed,
                                              const std::vector<double>& expected) {
  double statistic = 0;
  double degrees_of_freedom = -1;
  double pooled_observed = 0;
  double pooled_expected = 0;
  for (size_t cell = 0; cell < observed.size(); ++cell) {
    if (expected[cell] < 5) {
      pooled_observed += observed[cell];
      pooled_expected += expected[cell];
    } else {
      statistic += std::pow(observed[cell] - expected[cell], 2) / expected[cell];
      ++degrees_of_freedom;
    }
  }
  statistic += std::pow(pooled_observed - pooled_expected, 2) / std::max(pooled_expected, 5.0);
  ++degrees_of_freedom;
  // Wilson and Hilferty's approximation makes the statistic normal.
  const double variance = 2 / (9 * degrees_of_freedom);
  const double deviation =
      (std::cbrt(statistic / degrees_of_freedom) - 1 + variance) / std::sqrt(variance);
  if (degrees_of_freedom >= 4 && deviation < 3.72) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "chi-squared is " << statistic << " for "
                                     << degrees_of_freedom << " degrees of freedom";
}

// The directions whose cosine with `axis` is above 1 - `height`.
struct SphericalCap {
  VFloat3 axis = {0, 0, 1};
  float height = 2;

  // Calls `visit(cell, direction, solid_angle)` at the nodes of a midpoint rule, which has
  // `subdivisions` squared nodes in each cell.
  template <typename Visit>
  void Integrate(int subdivisions, const Visit& visit) const {
    const auto frame = kernel::scalar::Frame::FromZ(axis);
    const int node_count = kCellsPerSide * subdivisions;
    for (int row = 0; row < node_count; ++row) {
      const double z = 1 - height * (row + 0.5) / node_count;
      for (int column = 0; column < node_count; ++column) {
        // The shear keeps the nodes from lining up with an edge of the integrand.
        const double angle =
            2 * std::numbers::pi * (column + std::fmod(0.5 + row * 0.618034, 1)) / node_count;
        const double radius = std::sqrt(1 - z * z);
        visit(row / subdivisions * kCellsPerSide + column / subdivisions,
              frame.FromLocal({radius * std::cos(angle), radius * std::sin(angle), z}),
              2 * std::numbers::pi * height / node_count / node_count);
      }
    }
  }

  // Returns kCellCount for a direction outside the cap.
  int FindCell(const VFloat3& direction) const {
    const VFloat3 local = kernel::scalar::Frame::FromZ(axis).ToLocal(direction);
    const double depth = (1 - local.z.raw) / height;
    const double turns = std::atan2(local.y.raw, local.x.raw) / (2 * std::numbers::pi);
    const auto to_index = [](double fraction) {
      return std::clamp(static_cast<int>(fraction * kCellsPerSide), 0, kCellsPerSide - 1);
    };
    if (depth > 1.0001) return kCellCount;
    return to_index(depth) * kCellsPerSide + to_index(turns < 0 ? turns + 1 : turns);
  }

  static constexpr int kCellsPerSide = 12;
  static constexpr int kCellCount = kCellsPerSide * kCellsPerSide;
};

// `sample(uniform_source)` returns a direction or nothing, and `get_pdf(direction)` its density,
// which must be 0 outside `cap`.
template <typename Sample, typename GetPdf>
testing::AssertionResult MatchesDensity(const Sample& sample, const GetPdf& get_pdf,
                                        const SphericalCap& cap = {}) {
  constexpr int kSampleCount = 20'000;
  std::vector<double> observed(SphericalCap::kCellCount + 1);
  std::vector<double> expected(observed.size());
  UniformSource uniform;
  for (int index = 0; index < kSampleCount; ++index) {
    if (const std::optional<VFloat3> direction = sample(uniform))
      ++observed[cap.FindCell(*direction)];
  }
  cap.Integrate(16, [&](int cell, const VFloat3& direction, double solid_angle) {
    expected[cell] += VFloat(get_pdf(direction)).raw * solid_angle * kSampleCount;
  });
  return CompareCounts(observed, expected);
}

}  // namespace tessera::test
