#include "worker/runtime/parallel_tiles.h"

#include <tbb/blocked_range.h>
#include <tbb/combinable.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "common/base/stopwatch.h"
#include "common/image/rect_proto.h"
#include "common/image/render_settings.h"

namespace tessera::runtime {
namespace {

void SetFailure(const device::RenderFailure& failure, proto::BatchResult& result) {
  const auto* const invocation = std::get_if<device::ShaderInvocation>(&failure);
  if (invocation == nullptr) return result.set_limit_error(std::get<std::string>(failure));
  proto::ShaderFailure& shader_failure = *result.mutable_shader_failure();
  shader_failure.set_shader_index(invocation->shader_index);
  shader_failure.set_face(invocation->arguments.face);
  shader_failure.set_u(invocation->arguments.u);
  shader_failure.set_v(invocation->arguments.v);
  shader_failure.set_w(invocation->arguments.w);
  shader_failure.set_shutter_step(invocation->shutter_step);
}

// Runs the tasks of one batch, and collects their counters and their first failure.
class TaskRunner {
 public:
  TaskRunner(ThreadTileRenderers& renderers, proto::BatchResult& result)
      : renderers_(renderers), result_(result) {}

  // A task may call this again. The isolation keeps a thread that waits for inner tasks from
  // starting an outer one, whose renderer is in use.
  void RunTasks(int task_count, const device::RenderTask& task) {
    tbb::this_task_arena::isolate([&] {
      tbb::parallel_for(tbb::blocked_range(0, task_count),
                        [&](const tbb::blocked_range<int>& range) { RunRange(range, task); });
    });
  }

  void AddCountersToResult() {
    proto::RenderCounters& counters = *result_.mutable_counters();
    thread_totals_.combine_each([&](const ThreadTotals& totals) {
      counters.set_camera_rays(counters.camera_rays() + totals.stats.camera_rays);
      counters.set_secondary_rays(counters.secondary_rays() + totals.stats.secondary_rays);
      counters.set_shadow_rays(counters.shadow_rays() + totals.stats.shadow_rays);
      counters.set_interpreter_calls(counters.interpreter_calls() + totals.stats.interpreter_calls);
      counters.set_trace_seconds(counters.trace_seconds() + totals.seconds);
    });
  }

  // A failure stops the other threads, which may be in shaders that do not terminate.
  std::stop_source& stop_source() { return stop_source_; }

 private:
  struct ThreadTotals {
    kernel::RenderStats stats;
    double seconds = 0;
    int nesting_depth = 0;
  };

  void RunRange(const tbb::blocked_range<int>& range, const device::RenderTask& task) {
    const Stopwatch stopwatch;
    device::TileRenderer& renderer = *renderers_.local();
    ThreadTotals& totals = thread_totals_.local();
    ++totals.nesting_depth;
    for (int index = range.begin(); index < range.end() && !stop_source_.stop_requested();
         ++index) {
      const std::optional<device::RenderFailure> failure = task(index, renderer, totals.stats);
      // Only the first failure is reported, since the stop request may have caused the others.
      if (failure && stop_source_.request_stop()) SetFailure(*failure, result_);
    }
    if (--totals.nesting_depth == 0) totals.seconds += stopwatch.elapsed_seconds();
  }

  ThreadTileRenderers& renderers_;
  proto::BatchResult& result_;
  std::stop_source stop_source_;
  tbb::combinable<ThreadTotals> thread_totals_;
};

int CountTiles(const image::Rect& rect, int tile_size) {
  return image::DivideRoundingUp(rect.width, tile_size) *
         image::DivideRoundingUp(rect.height, tile_size);
}

// A tile of the Whitted integrator runs on one thread, so a small batch of slow pixels gets smaller
// tiles. The path integrator divides a tile itself.
int ChooseTileSize(const proto::Batch& batch, const scene::Scene& scene) {
  constexpr int kMinTileSize = 4;
  constexpr uint64_t kMinRaysPerSlowPixel = 64;
  auto tile_size = static_cast<int>(batch.tile_size());
  const uint64_t rays_per_pixel =
      image::GetSampleCount(batch.settings()) * (uint64_t{1} + scene.lights.size());
  if (scene.integrator == scene::IntegratorType::kPath || rays_per_pixel < kMinRaysPerSlowPixel)
    return tile_size;
  const int min_tile_count = 4 * (tbb::this_task_arena::max_concurrency() - 1);
  while (tile_size >= 2 * kMinTileSize &&
         CountTiles(image::RectFromProto(batch), tile_size) < min_tile_count) {
    tile_size /= 2;
  }
  return tile_size;
}

}  // namespace

void RenderTiles(const proto::Batch& batch, const accel::CompiledScene& scene,
                 device::RenderContext context, const image::PixelLayout& layout,
                 ThreadTileRenderers& renderers, proto::BatchResult& result) {
  const image::Rect rect = image::RectFromProto(batch);
  std::vector<device::StripBuffer> strips;
  for (const image::Rect& strip_rect : layout.SplitIntoStrips(rect)) {
    std::string& pixels = *result.add_strips()->mutable_data();
    pixels.resize(layout.GetByteCount(strip_rect));
    strips.push_back({layout, strip_rect, pixels.data()});
  }

  TaskRunner runner(renderers, result);
  const std::stop_callback forward_stop(
      std::exchange(context.stop_token, runner.stop_source().get_token()),
      [&] { runner.stop_source().request_stop(); });
  context.run_in_parallel = [&](int task_count, const device::RenderTask& task) {
    runner.RunTasks(task_count, task);
  };

  const int tile_size = ChooseTileSize(batch, *scene.scene);
  const int column_count = image::DivideRoundingUp(rect.width, tile_size);
  const auto render_tile = [&](int index, device::TileRenderer& renderer,
                               kernel::RenderStats& stats) -> std::optional<device::RenderFailure> {
    const image::Rect tile = image::IntersectRects(
        rect, {rect.x + index % column_count * tile_size, rect.y + index / column_count * tile_size,
               tile_size, tile_size});
    for (int band = layout.GetBandIndex(tile.y);
         band <= layout.GetBandIndex(tile.bottom() - 1) && !context.stop_token.stop_requested();
         ++band) {
      const device::StripBuffer& strip = strips[band - layout.GetBandIndex(rect.y)];
      if (auto failure = renderer.RenderTile(scene, context,
                                             image::IntersectRects(tile, strip.rect), strip, stats))
        return failure;
    }
    return std::nullopt;
  };
  runner.RunTasks(CountTiles(rect, tile_size), render_tile);
  runner.AddCountersToResult();
}

}  // namespace tessera::runtime
