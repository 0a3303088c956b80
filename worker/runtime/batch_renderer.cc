#include "worker/runtime/batch_renderer.h"

#include <tbb/parallel_for.h>
#include <tbb/parallel_for_each.h>

#include <optional>
#include <string>
#include <vector>

#include "common/base/compression.h"
#include "common/base/stopwatch.h"
#include "common/image/rect_proto.h"
#include "common/image/render_settings.h"
#include "worker/accel/camera.h"

namespace tessera::runtime {
namespace {

// Returns the layout of the image that `batch` is a part of, or nothing if the batch is invalid.
std::optional<image::PixelLayout> GetBatchLayout(const proto::Batch& batch,
                                                 const scene::RenderOptions& options) {
  if (!image::ValidateSettings(batch.settings(), options.width, options.height).ok())
    return std::nullopt;
  image::PixelLayout layout(static_cast<int>(options.width), static_cast<int>(options.height),
                            batch.settings());
  const auto is_within = [](int64_t start, int64_t size, int window_start, int window_size) {
    return size > 0 && start >= window_start && start + size <= window_start + window_size;
  };
  const image::Rect& window = layout.data_window();
  if (is_within(batch.x(), batch.width(), window.x, window.width) &&
      is_within(batch.y(), batch.height(), window.y, window.height) && batch.tile_size() > 0 &&
      batch.tile_size() <= scene::kMaxImageDimension) {
    return layout;
  }
  return std::nullopt;
}

}  // namespace

proto::BatchResult BatchRenderer::RenderBatch(const proto::Batch& batch, CachedScene* scene,
                                              const std::optional<DraftView>& draft_view,
                                              const std::stop_token& stop) {
  proto::BatchResult result;
  const std::optional<image::PixelLayout> layout =
      scene == nullptr
          ? std::nullopt
          : GetBatchLayout(batch, draft_view ? draft_view->options : scene->scene->options);
  if (!layout) {
    result.set_error("a batch does not fit any scene that the worker has");
    return result;
  }
  const image::Rect rect = image::RectFromProto(batch);
  if (rect.x == layout->data_window().x && rect.y == layout->data_window().y)
    *result.mutable_diagnostics() = scene->diagnostics;
  device::RenderContext context = {.stop_token = stop,
                                   .limits = gml::Limits(batch.limit_factor()),
                                   .later_shutter_steps = scene->later_steps.compiled_scenes()};
  if (draft_view) {
    const auto& [camera, options] = *draft_view;
    context.draft_camera =
        accel::CompileCamera(camera, options,
                             scene->compiled_scene.render_from_world *
                                 camera.camera_from_world.Inverse().value_or(math::Affine()));
  }
  RenderTiles(batch, scene->compiled_scene, std::move(context), *layout, tile_renderers_, result);
  if (stop.stop_requested() || result.has_shader_failure() || !result.limit_error().empty()) {
    result.clear_strips();
  } else {
    EncodeStrips(*layout, rect, result);
  }
  return result;
}

void BatchRenderer::PrepareScene(const std::stop_token& stop, CachedScene& scene) {
  scene.compiled_scene =
      accel::CompileScene(scene.scene, scene.instancing_plan, program_cache_, stop);
  tbb::parallel_for_each(scene.later_steps.distinct_steps(), [&](const auto& step) {
    step->compiled_scene =
        accel::CompileScene(step->scene, step->instancing_plan, program_cache_, stop);
    if (!stop.stop_requested() &&
        tile_renderers_.local()->FindSolidContainingCamera(step->compiled_scene))
      step->compiled_scene.HideEverything();
  });
  if (stop.stop_requested()) return;
  for (const auto& [shader_index, reason] : scene.compiled_scene.shaders.fallbacks) {
    proto::SceneDiagnostics::Fallback& fallback = *scene.diagnostics.add_fallbacks();
    fallback.set_shader_index(shader_index);
    fallback.set_reason(std::string(reason));
  }
  if (const auto solid_index =
          tile_renderers_.local()->FindSolidContainingCamera(scene.compiled_scene)) {
    scene.diagnostics.set_solid_containing_camera(*solid_index);
    scene.compiled_scene.HideEverything();
  }
  scene.is_compiled = true;
}

void BatchRenderer::EncodeStrips(const image::PixelLayout& layout, const image::Rect& rect,
                                 proto::BatchResult& result) const {
  const std::vector<image::Rect> strip_rects = layout.SplitIntoStrips(rect);
  std::atomic<double> seconds = 0;
  tbb::parallel_for(0, result.strips_size(), [&](int index) {
    const Stopwatch stopwatch;
    proto::Strip& strip = *result.mutable_strips(index);
    if (layout.IsFullBand(strip_rects[index]))
      strip.set_data(layout.EncodeBand(std::move(*strip.mutable_data())));
    if (compress_strips_ && !layout.IsCompressed(strip_rects[index])) {
      strip.set_data(Compress(strip.data()));
      strip.set_compressed(true);
    }
    seconds += stopwatch.elapsed_seconds();
  });
  result.mutable_counters()->set_encode_seconds(seconds);
}

}  // namespace tessera::runtime
