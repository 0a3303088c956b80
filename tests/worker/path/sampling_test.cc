// The sampler, and the routines that sample shapes, emitters and environment maps.

#include <gtest/gtest.h>

#include <cmath>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "tests/worker/path/chi_squared.h"
#include "worker/accel/light/light_table.h"
#include "worker/kernel/light/emitters.h"
#include "worker/kernel/light/environment.h"
#include "worker/kernel/sampler/sobol.h"

namespace tessera::test {
namespace {

using namespace kernel::scalar;

TEST(SobolSampler, StratifiesEveryPowerOfTwoPrefix) {
  for (int log_count = 1; log_count <= 8; ++log_count) {
    std::vector<Array<VFloat, 4>> points;
    points.reserve(1 << log_count);
    for (int index = 0; index < 1 << log_count; ++index)
      points.push_back(SobolSampler::Create(3, 5, index, 1).Get<4>(log_count));
    const auto count_cells = [&](int first, int first_bits, int second) {
      std::set<std::pair<int, int>> cells;
      for (const auto& point : points) {
        cells.emplace(std::ldexp(point[first].raw, first_bits),
                      std::ldexp(point[second].raw, log_count - first_bits));
      }
      return cells.size();
    };
    for (int dimension = 0; dimension < 4; ++dimension)
      EXPECT_EQ(count_cells(dimension, log_count, 0), points.size());
    // The first two dimensions have one point in each elementary interval.
    for (int bits = 0; bits <= log_count; ++bits) EXPECT_EQ(count_cells(0, bits, 1), points.size());
  }
}

TEST(SobolSampler, DimensionsAreIndependentAcrossPixels) {
  constexpr int kSide = 8;
  constexpr int kPixelCount = 128 * 128;
  for (int other = 1; other < 8; ++other) {
    std::vector<double> observed(size_t{kSide} * kSide);
    for (int pixel = 0; pixel < kPixelCount; ++pixel) {
      const auto sampler = SobolSampler::Create(pixel % 128, pixel / 128, 5, 0);
      ++observed[static_cast<int>(sampler.Get<4>(2)[0].raw * kSide) * kSide +
                 static_cast<int>(sampler.Get<4>(2 + other / 4)[other % 4].raw * kSide)];
    }
    EXPECT_TRUE(
        CompareCounts(observed, std::vector(observed.size(), 1.0 * kPixelCount / kSide / kSide)))
        << "dimension " << other;
  }
}

TEST(SobolSampler, DimensionSetsAreUncorrelatedWithinPixel) {
  constexpr int kSampleCount = 4096;
  double sum = 0;
  for (int index = 0; index < kSampleCount; ++index) {
    const auto sampler = SobolSampler::Create(1, 2, index, 3);
    sum += (sampler.Get<1>(2)[0].raw - 0.5) * (sampler.Get<1>(3)[0].raw - 0.5);
  }
  EXPECT_NEAR(12 * sum / kSampleCount, 0, 0.05);
}

TEST(Warp, SinCosMatchesStandardLibrary) {
  for (int step = -500; step <= 1000; ++step) {
    const float turns = static_cast<float>(step) / 1000;
    const auto [sine, cosine] = ComputeSinCosOfTurns(turns);
    ASSERT_NEAR(sine.raw, std::sin(turns * 2 * std::numbers::pi), 2e-7);
    ASSERT_NEAR(cosine.raw, std::cos(turns * 2 * std::numbers::pi), 2e-7);
  }
}

// Returns whether the ray from the origin along `direction` hits `triangle`.
bool HitsTriangle(const Triangle& triangle, const VFloat3& direction) {
  const VFloat3& a = triangle.vertex;
  const VFloat3 b = a + triangle.first_edge;
  const VFloat3 c = a + triangle.second_edge;
  const auto is_inside = [&](const VFloat3& from, const VFloat3& to) {
    return (Dot(Cross(from, to), direction) * Dot(Cross(a, b), c)).raw > 0;
  };
  return is_inside(a, b) && is_inside(b, c) && is_inside(c, a);
}

TEST(ShapeSampling, TriangleSamplesMatchDensity) {
  // The first two are sampled by solid angle, and the last by area.
  for (const auto& [distance, cap_height] : {std::pair{0.1F, 1.0F}, {1.5F, 0.4F}, {8.0F, 0.02F}}) {
    const Triangle triangle = {{-0.7F, -0.5F, distance}, {2, 0.1F, 0.3F}, {0.2F, 1.5F, 0}};
    const TriangleSampler sampler(triangle, kAllLanes);
    EXPECT_TRUE(MatchesDensity(
        [&](UniformSource& uniform) { return sampler.Sample(uniform(), uniform()); },
        [&](const VFloat3& direction) {
          return HitsTriangle(triangle, direction) ? sampler.ComputePdf(direction) : 0;
        },
        {.height = cap_height}))
        << "at distance " << distance;
  }
}

TEST(ShapeSampling, SphereSamplesMatchDensity) {
  for (const float radius : {1.5F, 3.0F}) {
    const VFloat3 center = {0.5F, 0, 2};
    const SphereSampler sampler(center, radius);
    EXPECT_TRUE(MatchesDensity(
        [&](UniformSource& uniform) { return sampler.Sample(uniform(), uniform()); },
        [&](const VFloat3& direction) {
          const float power = Dot(center, center).raw - radius * radius;
          const bool is_hit = power < 0 || Dot(center, direction).raw > std::sqrt(power);
          return is_hit ? sampler.GetPdf() : 0;
        }))
        << "with radius " << radius;
  }
}

TEST(ShapeSampling, BoxSamplesMatchDensity) {
  const Array<VFloat3, 3> edges = {VFloat3{2, 0, 0.5F}, VFloat3{0.3F, 1, 0}, VFloat3{0, -0.2F, -1}};
  // The origin is outside the first box, and inside the second.
  for (const VFloat3& corner : {VFloat3{-0.5F, 0.2F, 1.3F}, VFloat3{-1, -0.3F, 0.2F}}) {
    const BoxSampler sampler(corner, edges);
    EXPECT_TRUE(MatchesDensity(
        [&](UniformSource& uniform) {
          VFloat u = uniform();
          const Triangle triangle = sampler.ChooseTriangle(u).triangle;
          return TriangleSampler(triangle, kAllLanes).Sample(u, uniform());
        },
        [&](const VFloat3& direction) {
          const auto [triangle, probability] = sampler.FindTriangle(direction);
          return HitsTriangle(triangle, direction)
                     ? probability * TriangleSampler(triangle, kAllLanes).ComputePdf(direction)
                     : 0;
        }));
  }
}

// Triangles of random sizes and orientations, around the origin.
kernel::KernelLights BuildRandomLights(int count, accel::LightTable& table) {
  UniformSource uniform;
  const auto get_offset = [&](float size) {
    return math::Vector3{uniform() - 0.5, uniform() - 0.5, uniform() - 0.5} * size;
  };
  const std::vector<model::Triangle> triangles = {{0, 1, 2}};
  for (int index = 0; index < count; ++index) {
    const std::vector<model::Float3> positions = {
        {}, ToFloats(get_offset(1)), ToFloats(get_offset(1))};
    table.AddMesh(positions, triangles, math::Affine::Translate(get_offset(20)), nullptr,
                  {1, 2, 3});
  }
  return table.Build({.integrator = scene::IntegratorType::kPath}, {}, {});
}

TEST(LightBvh, ChoicesMatchProbabilities) {
  constexpr int kLightCount = 200;
  constexpr int kSampleCount = 20'000;
  accel::LightTable table;
  const kernel::KernelLights lights = BuildRandomLights(kLightCount, table);
  for (const VFloat3& normal : {VFloat3{0, 1, 0}, VFloat3{0, 0, 0}}) {
    const Receiver receiver = {{1, 0, -2}, normal};
    std::vector<double> expected(kLightCount);
    for (int index = 0; index < kLightCount; ++index) {
      expected[index] =
          ComputeEmitterProbability(lights, receiver, index, kAllLanes).raw * kSampleCount;
      if (lights.emitters[index].position[1] > 0) {
        EXPECT_GT(expected[index], 0) << "emitter " << index;
      }
    }
    std::vector<double> observed(kLightCount);
    UniformSource uniform;
    for (int index = 0; index < kSampleCount; ++index) {
      const auto [emitter, probability] = ChooseEmitter(lights, receiver, uniform(), kAllLanes);
      ASSERT_EQ(probability.raw * kSampleCount, expected[emitter.raw]);
      if (probability.raw > 0) ++observed[emitter.raw];
    }
    EXPECT_TRUE(CompareCounts(observed, expected));
  }
}

TEST(EnvironmentSampling, SamplesMatchDensity) {
  std::string file = "P6 12 6 255\n";
  UniformSource uniform;
  for (int index = 0; index < 12 * 6; ++index) file.append(3, static_cast<char>(uniform() * 255));
  proto::TextureSource source;
  source.set_file_contents(file);
  accel::LightTable table;
  const scene::Scene scene = {.integrator = scene::IntegratorType::kPath,
                              .environment = {{*image::Texture::Decode(source), 30}}};
  const kernel::KernelEnvironment environment =
      table.Build(scene, math::Affine::Rotate(0, 20), {}).environment;
  ASSERT_TRUE(environment.is_sampled());
  EXPECT_TRUE(MatchesDensity(
      [&](UniformSource& samples) {
        QuadtreeDescent descent = {samples(), samples(), 0, 0};
        for (int level = 0; level < environment.level_count; ++level)
          descent.Advance(environment, level);
        return descent.Finish(environment).direction;
      },
      [&](const VFloat3& direction) {
        return ComputeEnvironmentPdf(environment,
                                     EnvironmentPoint::FromDirection(environment, direction));
      }));
}

}  // namespace
}  // namespace tessera::test
