#include "worker/accel/radiance_estimate.h"

#include <algorithm>
#include <cmath>

namespace tessera::accel {
namespace {

// The estimate assumes that every light reaches the brightest surface at normal incidence, so it
// can be this large in scenes whose pixels stay below 1.
constexpr double kMaxOrdinaryEstimate = 4;
constexpr double kMaxEstimate = 0x1p40;

// NaN is ignored.
double GetMaxMagnitude(std::span<const float> values) {
  double magnitude = 0;
  for (const float value : values) magnitude = std::max<double>(magnitude, std::abs(value));
  return magnitude;
}

}  // namespace

float ComputeMinThroughput(const CompiledScene& compiled) {
  const double ambient = GetMaxMagnitude(compiled.kernel_scene.ambient);
  double irradiance = 0;
  for (const kernel::CompiledLight& light : compiled.lights) {
    irradiance += GetMaxMagnitude(light.color);
  }
  double finish_ambient = 0;
  for (const kernel::MaterialOverride& finish : compiled.material_overrides) {
    finish_ambient = std::max<double>(finish_ambient, std::abs(finish.ambient));
  }

  double radiance = 0;
  for (int32_t index = 0; index < std::ssize(compiled.shaders.bindings); ++index) {
    const kernel::ShaderBinding& binding = compiled.shaders.bindings[index];
    const std::span<const float> outputs =
        binding.program_index == kernel::ShaderBinding::kConstant
            ? std::span<const float>(binding.constant_outputs)
            : compiled.shaders.output_magnitudes[binding.program_index];
    double shader_radiance = GetMaxMagnitude(outputs.first(kernel::kColorOutputCount));
    if (index != compiled.kernel_scene.background_shader) {
      const double diffuse = std::abs(outputs[kernel::kPhongDiffuse]);
      const double specular = std::abs(outputs[kernel::kPhongSpecular]);
      shader_radiance *=
          std::max(finish_ambient, diffuse) * ambient + std::max(diffuse, specular) * irradiance;
    }
    radiance = std::max(radiance, shader_radiance);
  }
  const kernel::MaterialTables& tables = compiled.kernel_scene.material_tables;
  for (const auto& emission : tables.emissions)
    radiance = std::max(radiance, GetMaxMagnitude(emission));
  for (const kernel::KernelMaterial& material : tables.materials)
    radiance = std::max({radiance, GetMaxMagnitude(material.emission), ambient + irradiance});
  if (radiance <= kMaxOrdinaryEstimate) radiance = 1;
  return static_cast<float>(1 / (4096 * std::min(radiance, kMaxEstimate)));
}

}  // namespace tessera::accel
