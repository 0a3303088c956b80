#include "coordinator/cli/commands/check_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "common/base/diagnostic.h"
#include "common/base/escape.h"
#include "common/base/standard_streams.h"
#include "common/model/mesh_validation.h"
#include "common/scene/serialization.h"
#include "common/system/exit_code.h"
#include "worker/accel/solid/csg_bounds.h"

namespace tessera::cli {
namespace {

using Json = nlohmann::ordered_json;

Json ErrorToJson(const absl::Status& status) {
  if (status.ok()) return nullptr;
  Json error = {{"message", EscapeControlCharacters(std::string(status.message()))},
                {"file", nullptr},
                {"line", nullptr},
                {"column", nullptr},
                {"text", sys::FormatErrorMessage("tessera", status)}};
  if (const std::optional<SourceLocation> location = GetLocation(status)) {
    error["file"] = EscapeControlCharacters(location->file);
    error["line"] = location->line;
    error["column"] = location->column;
  }
  return error;
}

using Corners = std::array<std::array<double, 3>, 2>;

// Returns the lower and the upper corner of `box`, or nullopt if it is empty. They are
// rounded to four digits of the largest coordinate, which removes the padding of the box.
std::optional<Corners> RoundCorners(const math::Aabb& box) {
  if (box.empty()) return std::nullopt;
  const double magnitude =
      std::max({-std::ranges::min(box.lower), std::ranges::max(box.upper), 1e-30F});
  const double scale = std::pow(10, 3 - std::floor(std::log10(magnitude)));
  Corners corners;
  for (int axis = 0; axis < 3; ++axis) {
    // Adding 0 converts -0 to 0.
    corners[0][axis] = std::round(box.lower[axis] * scale) / scale + 0.0;
    corners[1][axis] = std::round(box.upper[axis] * scale) / scale + 0.0;
  }
  return corners;
}

std::string FormatImageSummary(const ImageSummary& image) {
  std::string text =
      fmt::format("{}: {}x{}, depth {}, fov {:.6g}, primitives {}, lights {}", image.name,
                  image.options.width, image.options.height, image.options.max_depth,
                  image.fov_degrees, image.primitive_count, image.light_count);
  if (image.frame_number) text = fmt::format("frame {}: {}", *image.frame_number, text);
  if (image.triangle_count > 0) text += fmt::format(", triangles {}", image.triangle_count);
  if (const std::optional<Corners> corners = RoundCorners(image.bounds);
      corners && image.triangle_count > 0) {
    text += fmt::format(", bounds ({:g}) to ({:g})", fmt::join((*corners)[0], " "),
                        fmt::join((*corners)[1], " "));
  }
  for (const auto& [name, size_bytes] :
       {std::pair("meshes", image.mesh_bytes), {"textures", image.texture_bytes}}) {
    const auto bytes = static_cast<double>(size_bytes);
    if (size_bytes == 0) continue;
    text += bytes < 1e6 ? fmt::format(", {} {:.1f} kB", name, bytes / 1e3)
                        : fmt::format(", {} {:.1f} MB", name, bytes / 1e6);
  }
  return text;
}

Json SceneToJson(const SceneCheckResult& scene) {
  Json images = Json::array();
  for (const ImageSummary& image : scene.images) {
    const std::optional<Corners> corners = RoundCorners(image.bounds);
    images.push_back({{"name", image.name},
                      {"width", image.options.width},
                      {"height", image.options.height},
                      {"depth", image.options.max_depth},
                      {"fov", image.fov_degrees},
                      {"primitives", image.primitive_count},
                      {"lights", image.light_count},
                      {"frame", image.frame_number.value_or(0)},
                      {"triangles", image.triangle_count},
                      {"bounds", corners ? Json(*corners) : Json()},
                      {"mesh_bytes", image.mesh_bytes},
                      {"texture_bytes", image.texture_bytes}});
  }
  return {{"file", scene.file},
          {"ok", scene.status.ok()},
          {"pictures", std::move(images)},
          {"error", ErrorToJson(scene.status)}};
}

}  // namespace

ImageSummary SummarizeImage(const std::string& name, const scene::Scene& scene) {
  ImageSummary summary = {.name = name,
                          .options = scene.options,
                          .fov_degrees = scene.camera.fov_degrees,
                          .primitive_count = scene::CountPrimitives(scene),
                          .light_count = scene.lights.size(),
                          .triangle_count = scene::CountTriangles(scene),
                          .bounds = accel::ComputeFiniteBounds(scene)};
  const scene::SceneAssets assets = scene::CollectAssets(scene);
  for (const auto& [digest, mesh] : assets.meshes)
    summary.mesh_bytes += model::GetMemoryBytes(*mesh);
  for (const auto& [digest, texture] : assets.textures) {
    summary.texture_bytes += texture->GetMemoryBytes();
  }
  return summary;
}

void PrintTextReport(const SceneCheckResult& scene) {
  for (const ImageSummary& image : scene.images) {
    PrintResultLine(scene.file + ": " + FormatImageSummary(image));
  }
  if (scene.status.ok() && scene.images.empty()) PrintResultLine(scene.file + ": renders nothing");
  // An error with no source location is prefixed with the scene's file name, to identify the scene.
  sys::ReportStatus(scene.file, scene.status);
}

void PrintJsonReport(const std::vector<SceneCheckResult>& scenes) {
  Json list = Json::array();
  for (const SceneCheckResult& scene : scenes) list.push_back(SceneToJson(scene));
  // Names and messages are arbitrary bytes, so invalid UTF-8 is replaced with U+FFFD.
  PrintMultilineResult(
      Json{{"scenes", std::move(list)}}.dump(2, ' ', false, Json::error_handler_t::replace));
}

}  // namespace tessera::cli
