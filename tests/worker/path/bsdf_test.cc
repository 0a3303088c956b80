// Each lobe of the path integrator's BSDF: its sampling routine, its reciprocity and its energy.

#include "worker/kernel/bsdf/bsdf.h"

#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <optional>
#include <string>

#include "tests/worker/path/chi_squared.h"
#include "worker/accel/material/albedo_tables.h"

namespace tessera::test {
namespace {

using namespace kernel::scalar;

const kernel::MaterialTables& GetTables() {
  static const kernel::MaterialTables tables = {
      .reflection_albedos = accel::GetReflectionAlbedoTable(),
      .dielectric_albedos = accel::GetDielectricAlbedoTable()};
  return tables;
}

// A white surface in the plane z = 0.
struct MaterialParameters {
  float roughness = 0.5F;
  float metallic = 0;
  float specular = 1;
  float transmission = 0;
  float ior_ratio = 1 / 1.5F;
  bool is_thin = false;
  float clearcoat = 0;
  VFloat3 color = {1, 1, 1};

  Bsdf CreateBsdf(const VFloat3& outgoing) const {
    const VFloat3 up = {0, 0, 1};
    return {GetTables(),
            {.geometric_normal = up,
             .normal = up,
             .clearcoat_normal = up,
             .color = color,
             .roughness = roughness,
             .diffuse = (1 - metallic) * (1 - transmission),
             .metallic = metallic,
             .transmission = (1 - metallic) * transmission,
             .mirror = 0,
             .specular = specular,
             .dielectric_f0 = {0.04F, 0.04F, 0.04F},
             .ior_ratio = ior_ratio,
             .is_thin = {is_thin},
             .is_phong = {false},
             .clearcoat = clearcoat,
             .clearcoat_roughness = roughness},
            outgoing,
            kAllLanes};
  }
};

const std::map<std::string, MaterialParameters>& GetMaterials() {
  static const std::map<std::string, MaterialParameters> materials = {
      {"Lambertian", {.specular = 0}},
      {"Plastic", {}},
      {"Metal", {.metallic = 1}},
      {"GlassFromOutside", {.transmission = 1}},
      {"GlassFromInside", {.transmission = 1, .ior_ratio = 1.5F}},
      {"ThinGlass", {.transmission = 1, .is_thin = true}},
      {"Clearcoat", {.specular = 0, .clearcoat = 1}},
      {"Mixture", {.metallic = 0.3F, .transmission = 0.5F, .clearcoat = 0.7F}}};
  return materials;
}

VFloat3 GetDirectionAtCosine(float cosine) { return {std::sqrt(1 - cosine * cosine), 0, cosine}; }

// Returns the mean weight of stratified samples.
double EstimateAlbedo(const Bsdf& bsdf) {
  constexpr int kSampleCount = 2048;
  double sum = 0;
  for (int index = 0; index < kSampleCount; ++index) {
    sum += bsdf.Sample((index + 0.5) / kSampleCount, std::fmod(index * 0.7548776662, 1),
                       std::fmod(index * 0.5698402910, 1))
               .weight.x.raw;
  }
  return sum / kSampleCount;
}

TEST(Bsdf, SamplesMatchDensity) {
  for (auto [name, material] : GetMaterials()) {
    material.roughness = 0.6F;
    for (const float cosine : {0.9F, 0.3F}) {
      const Bsdf bsdf = material.CreateBsdf(GetDirectionAtCosine(cosine));
      const auto sample = [&](UniformSource& uniform) -> std::optional<VFloat3> {
        const Array<float, 3> point = {uniform(), uniform(), uniform()};
        const BsdfSample result = bsdf.Sample(point[0], point[1], point[2]);
        return result.weight.x.raw > 0 ? std::optional(result.incoming) : std::nullopt;
      };
      // The grid's pole is off the normal, where the lobes are narrowest.
      EXPECT_TRUE(MatchesDensity(
          sample, [&](const VFloat3& incoming) { return bsdf.Evaluate(incoming).pdf; },
          {.axis = {0, 1, 0}}))
          << name << " at cosine " << cosine;
    }
  }
}

TEST(Bsdf, OpaqueLobesAreReciprocal) {
  UniformSource uniform;
  for (auto [name, material] : GetMaterials()) {
    if (material.transmission > 0) continue;
    material.color = {0.8F, 0.5F, 0.1F};
    for (int trial = 0; trial < 50; ++trial) {
      material.roughness = 0.1F + 0.9F * uniform();
      const VFloat3 a = Normalize(VFloat3{uniform() - 0.5F, uniform() - 0.5F, uniform() + 0.01F});
      const VFloat3 b = Normalize(VFloat3{uniform() - 0.5F, uniform() - 0.5F, uniform() + 0.01F});
      const float forward = (material.CreateBsdf(a).Evaluate(b).value.y / b.z).raw;
      const float backward = (material.CreateBsdf(b).Evaluate(a).value.y / a.z).raw;
      ASSERT_GT(forward, 0) << name;
      ASSERT_NEAR(backward / forward, 1, 1e-3) << name << " at roughness " << material.roughness;
    }
  }
}

// The compensation for multiple scattering depends on the viewer alone, so it is divided out. The
// rest obeys f(a, b) / η_b² = f(b, a) / η_a².
TEST(Bsdf, DielectricSingleScatteringIsReciprocal) {
  constexpr float kIor = 1.5F;
  const auto evaluate = [](float ior_ratio, const VFloat3& outgoing, const VFloat3& incoming) {
    const MaterialParameters glass = {.transmission = 1, .ior_ratio = ior_ratio};
    return (glass.CreateBsdf(outgoing).Evaluate(incoming).value.x / Abs(incoming.z) *
            GetDielectricAlbedo(GetTables().dielectric_albedos, ior_ratio, glass.roughness,
                                outgoing.z))
        .raw;
  };
  const VFloat3 outside = MakeDirection(0.6F, 0.1F, 0.7F);
  const VFloat3 reflected = MakeDirection(-0.3F, 0.2F, 0.9F);
  const VFloat3 inside = MakeDirection(-0.3F, 0.1F, -0.8F);
  EXPECT_NEAR(evaluate(1 / kIor, outside, reflected) / evaluate(1 / kIor, reflected, outside), 1,
              1e-4);
  EXPECT_NEAR(evaluate(1 / kIor, outside, inside) / evaluate(kIor, -inside, -outside), kIor * kIor,
              1e-3);
}

TEST(Bsdf, WhiteSurfacesConserveEnergy) {
  for (auto [name, material] : GetMaterials()) {
    for (const float roughness : {0.0F, 0.15F, 0.4F, 0.7F, 1.0F}) {
      material.roughness = roughness;
      for (const float cosine : {1.0F, 0.72F, 0.4F, 0.1F}) {
        const double albedo = EstimateAlbedo(material.CreateBsdf(GetDirectionAtCosine(cosine)));
        // A clearcoat absorbs what it reflects back toward its base.
        const double min_albedo = material.clearcoat > 0 ? 0.9 : 0.98;
        EXPECT_TRUE(albedo > min_albedo && albedo < 1.02)
            << name << " has the albedo " << albedo << " at roughness " << roughness
            << " and cosine " << cosine;
      }
    }
  }
}

TEST(Bsdf, SmoothGlassFollowsSnellAndFresnel) {
  const Bsdf bsdf =
      MaterialParameters{.roughness = 0, .transmission = 1}.CreateBsdf(GetDirectionAtCosine(0.5F));
  EXPECT_FALSE(bsdf.HasNonSpecularLobe().Any());
  // The reflectance at 60° is 0.0892.
  EXPECT_FALSE(bsdf.Sample(0, 0, 0.088F).is_transmitted.Any());
  const BsdfSample refracted = bsdf.Sample(0, 0, 0.090F);
  EXPECT_TRUE(refracted.is_transmitted.Any());
  EXPECT_NEAR(refracted.incoming.x.raw, -std::sqrt(0.75) / 1.5, 1e-6);
  EXPECT_EQ(refracted.pdf.raw, kernel::kInfinity);
}

}  // namespace
}  // namespace tessera::test
