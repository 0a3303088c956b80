// Prints the results of `tessera check` as text or as JSON.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/math/aabb.h"
#include "common/scene/scene.h"

namespace tessera::cli {

struct ImageSummary {
  std::string name;
  std::optional<int64_t> frame_number;  // set only with --frames
  scene::RenderOptions options;
  double fov_degrees = 0;
  uint64_t primitive_count = 0;
  size_t light_count = 0;
  uint64_t triangle_count = 0;
  math::Aabb bounds;
  // The memory of the distinct assets.
  size_t mesh_bytes = 0;
  size_t texture_bytes = 0;
};

ImageSummary SummarizeImage(const std::string& name, const scene::Scene& scene);

struct SceneCheckResult {
  std::string file;
  // The images that were evaluated before the first error, if any.
  std::vector<ImageSummary> images;
  absl::Status status;
};

void PrintTextReport(const SceneCheckResult& scene);
// docs/grading.md specifies the schema.
void PrintJsonReport(const std::vector<SceneCheckResult>& scenes);

}  // namespace tessera::cli
