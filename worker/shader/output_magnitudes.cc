#include "worker/shader/output_magnitudes.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>
#include <vector>

namespace tessera::shader {
namespace {

// Values are untyped, but the bits of a small integer never encode a normal real.
double GetValueMagnitude(int64_t bits) {
  constexpr int64_t kMaxSmallInteger = int64_t{1} << 51;
  if (bits > -kMaxSmallInteger && bits < kMaxSmallInteger) {
    return static_cast<double>(std::abs(bits));
  }
  const auto real = std::bit_cast<double>(bits);
  return std::isfinite(real) ? std::abs(real) : 0;
}

// An operator that can cancel or bound its operands counts as 1, so that `x x floor real subf` does
// not make an ordinary surface look bright.
double EstimateArithmetic(const ShaderIr& ir, const IrNode& node,
                          std::span<const double> magnitudes) {
  using enum gml::Opcode;
  const double left = magnitudes[node.operands[0]];
  const double right = magnitudes[node.operands[1]];
  switch (node.arithmetic_op) {
    case kAddi:
    case kAddf:
      return std::max(left, right);
    case kMuli:
    case kMulf:
      return left * right;
    case kDivi:
    case kDivf:
      return !ir.nodes()[node.operands[1]].is_varying && right > 0 ? left / right : 1;
    case kNegi:
    case kNegf:
    case kToReal:
    case kFloor:
      return left;
    default:
      return 1;
  }
}

std::vector<double> EstimateNodeMagnitudes(const ShaderIr& ir) {
  absl::flat_hash_map<int64_t, double> texture_magnitudes;
  std::vector<double> magnitudes;
  for (const IrNode& node : ir.nodes()) {
    double magnitude = 1;
    if (node.opcode == IrOpcode::kConstant) {
      magnitude = GetValueMagnitude(node.immediate);
    } else if (node.opcode == IrOpcode::kArithmetic) {
      magnitude = EstimateArithmetic(ir, node, magnitudes);
    } else if (node.opcode == IrOpcode::kSelect) {
      magnitude = std::max(magnitudes[node.operands[1]], magnitudes[node.operands[2]]);
    } else if (node.opcode == IrOpcode::kLookup) {
      magnitude = 0;
      for (const int64_t bits :
           std::span(ir.table_data()).subspan(node.table.offset, node.table.size)) {
        magnitude = std::max(magnitude, GetValueMagnitude(bits));
      }
    } else if (node.opcode == IrOpcode::kTexel) {
      const auto [entry, is_new] = texture_magnitudes.try_emplace(node.immediate);
      const image::Texture& texture =
          gml::Value(gml::ValueType::kTexture, node.immediate).texture();
      if (is_new) entry->second = texture.GetMaxLinearSample();
      magnitude = entry->second;
    }
    magnitudes.push_back(magnitude);
  }
  return magnitudes;
}

}  // namespace

OutputMagnitudes EstimateOutputMagnitudes(const ShaderIr& ir, const OutputNodes& outputs,
                                          const scene::Scene& scene, uint32_t shader_index) {
  OutputMagnitudes result(outputs.size());
  const auto update_maximum = [&](size_t output, double magnitude) {
    constexpr double kMaxMagnitude = 1e9;
    if (std::isfinite(magnitude)) {
      result[output] = std::max<float>(result[output], std::min(magnitude, kMaxMagnitude));
    }
  };
  const std::vector<double> node_magnitudes = EstimateNodeMagnitudes(ir);
  for (size_t output = 0; output < outputs.size(); ++output) {
    update_maximum(output, node_magnitudes[outputs[output]]);
  }

  // The sample points lie on a rank-1 lattice. A failed call may have been slow, so sampling stops
  // after one.
  constexpr int kSampleCount = 7;
  gml::Interpreter interpreter(scene.shaders.functions, {}, gml::Limits(gml::Limits::kMinFactor));
  for (int sample = 0; sample < kSampleCount; ++sample) {
    const auto coordinate = [&](int step) {
      return (sample * step % kSampleCount + 0.5) / kSampleCount;
    };
    const auto values = interpreter.RunShader(
        scene.shaders[shader_index],
        {0, coordinate(1), coordinate(3), coordinate(2), coordinate(4), coordinate(5)});
    if (!values) break;
    for (size_t output = 0; output < outputs.size(); ++output) {
      update_maximum(output, std::abs((*values)[output]));
    }
  }
  return result;
}

}  // namespace tessera::shader
