#include "coordinator/dispatch/result_validation.h"

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/base/compression.h"

namespace tessera::dispatch {
namespace {

bool ReportsFailure(const proto::BatchResult& result) {
  return result.has_shader_failure() || !result.limit_error().empty() ||
         result.has_out_of_memory() || !result.error().empty();
}

absl::Status ValidateShaderIndex(const scene::Scene& scene, uint32_t shader_index) {
  if (shader_index < scene.shaders.size()) return absl::OkStatus();
  return DataLossError("shader index {} is out of range for {} shaders", shader_index,
                       scene.shaders.size());
}

// Only a leaf node has a source location to report.
absl::Status ValidateSolidIndex(const scene::Scene& scene, uint32_t solid_index) {
  if (solid_index >= scene.csg_nodes.size()) {
    return DataLossError("solid index {} is out of range for {} solids", solid_index,
                         scene.csg_nodes.size());
  }
  if (!GetChildren(scene.csg_nodes[solid_index]).empty()) {
    return DataLossError("solid {} is not a primitive", solid_index);
  }
  return absl::OkStatus();
}

absl::Status ValidateIndices(const scene::Scene& scene, const proto::BatchResult& result) {
  const proto::SceneDiagnostics& diagnostics = result.diagnostics();
  if (diagnostics.has_solid_containing_camera()) {
    RETURN_IF_ERROR(ValidateSolidIndex(scene, diagnostics.solid_containing_camera()));
  }
  for (const proto::SceneDiagnostics::Fallback& fallback : diagnostics.fallbacks()) {
    RETURN_IF_ERROR(ValidateShaderIndex(scene, fallback.shader_index()));
  }
  if (!result.has_shader_failure()) return absl::OkStatus();
  return ValidateShaderIndex(scene, result.shader_failure().shader_index());
}

absl::Status DecompressStrips(const image::PixelLayout& layout, const image::Rect& rect,
                              proto::BatchResult& result) {
  const std::vector<image::Rect> strip_rects = layout.SplitIntoStrips(rect);
  if (result.strips_size() != std::ssize(strip_rects)) {
    return DataLossError("it has {} strips, expected {}", result.strips_size(), strip_rects.size());
  }
  for (int i = 0; i < result.strips_size(); ++i) {
    proto::Strip& strip = *result.mutable_strips(i);
    const size_t raw_bytes = layout.GetByteCount(strip_rects[i]);
    if (strip.compressed()) {
      std::optional<std::string> data = Decompress(strip.data(), raw_bytes);
      if (!data) {
        return DataLossError("strip {} is not zstd data of at most {} bytes", i, raw_bytes);
      }
      strip.set_data(*std::move(data));
    }
    // The file format's own compression may shrink a full band.
    const bool may_be_smaller = layout.IsCompressed(strip_rects[i]);
    const size_t actual_bytes = strip.data().size();
    if (actual_bytes < (may_be_smaller ? 1 : raw_bytes) || actual_bytes > raw_bytes) {
      return DataLossError("strip {} has {} bytes, expected {}{}", i, actual_bytes,
                           may_be_smaller ? "1 to " : "", raw_bytes);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ValidateAndDecompressResult(const job::RenderRequest& request, const image::Rect& rect,
                                         proto::BatchResult& result) {
  absl::Status status = ValidateIndices(request.scene->scene(), result);
  if (status.ok() && !ReportsFailure(result)) {
    status = DecompressStrips(request.header.layout, rect, result);
  }
  return AddContext(status, "invalid result for batch {}", result.id());
}

}  // namespace tessera::dispatch
