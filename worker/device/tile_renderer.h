// The interface of a device that renders tiles. A pixel depends only on the scene, the settings and
// its own coordinates: not on its tile, the thread, the instruction set or the device.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <variant>

#include "common/gml/vm/interpreter.h"
#include "common/image/pixel_layout.h"
#include "worker/accel/compiled_scene.h"
#include "worker/device/pixel_sums.h"
#include "worker/kernel/render_stats.h"

namespace tessera::device {

// The raw pixels of one strip, in the order of `layout`.
struct StripBuffer {
  const image::PixelLayout& layout;
  image::Rect rect;
  char* data;
};

struct ShaderInvocation {
  int32_t shader_index;
  gml::ShaderArguments arguments;
  uint32_t shutter_step = 0;  // of the scene that has the shader
};

// The shader invocation that failed, or a message that names the limit that was exceeded.
using RenderFailure = std::variant<ShaderInvocation, std::string>;

class TileRenderer;

// Receives the renderer and the statistics of the thread that runs it.
using RenderTask = std::function<std::optional<RenderFailure>(
    int task_index, TileRenderer& renderer, kernel::RenderStats& stats)>;

struct RenderContext {
  int GetShutterStepCount() const { return 1 + static_cast<int>(later_shutter_steps.size()); }

  // Returns the shutter step of `scene` that the samples with `sample_index` see.
  const accel::CompiledScene& GetSampleScene(const accel::CompiledScene& scene,
                                             int sample_index) const {
    const int step = sample_index % GetShutterStepCount();
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): no caller passes a temporary.
    return step == 0 ? scene : *later_shutter_steps[step - 1];
  }

  // Returns `failure`, which occurred at `sample_index`, with its shutter step.
  RenderFailure AddShutterStep(RenderFailure failure, int sample_index) const {
    if (auto* const invocation = std::get_if<ShaderInvocation>(&failure))
      invocation->shutter_step = sample_index % GetShutterStepCount();
    return failure;
  }

  // Ends rendering early, and fails any shader that is running in the GML interpreter.
  std::stop_token stop_token;
  gml::Limits limits;
  // For motion blur: the compiled Scene::shutter_steps.
  std::span<const accel::CompiledScene* const> later_shutter_steps;
  // If set, it replaces the scene's camera, for the radiance alone.
  std::optional<kernel::KernelCamera> draft_camera;
  // If set, it lets other threads help with a tile: it runs `task` for each index below
  // `task_count`, and returns after the last. It records any failure itself, and requests a stop.
  std::function<void(int task_count, const RenderTask& task)> run_in_parallel;
};

struct PickResult {
  uint32_t solid_index;
  gml::ShaderArguments shader_arguments;
};

// Holds one thread's working memory. cpu/isa_dispatch.h creates those for the CPU.
class TileRenderer {
 public:
  virtual ~TileRenderer() = default;

  // Writes the pixels of `tile`, which must lie within `strip`, and adds the work to `stats`. After
  // a failure or a stop request, the pixels are unspecified.
  virtual std::optional<RenderFailure> RenderTile(const accel::CompiledScene& scene,
                                                  const RenderContext& context,
                                                  const image::Rect& tile, const StripBuffer& strip,
                                                  kernel::RenderStats& stats) = 0;

  // Adds `samples` of the path integrator to each of `pixels`. RenderTile calls it, on its own
  // renderer or through RenderContext::run_in_parallel.
  virtual std::optional<RenderFailure> TracePaths(const accel::CompiledScene& scene,
                                                  const RenderContext& context,
                                                  const proto::RenderSettings& settings,
                                                  std::span<PixelSums* const> pixels,
                                                  SampleRange samples,
                                                  kernel::RenderStats& stats) = 0;

  // Returns the primitive at the center of pixel (x, y), if any. The scene must have `needs_uv`
  // set.
  virtual std::optional<PickResult> PickPrimitive(const accel::CompiledScene& scene,
                                                  const RenderContext& context, int x, int y) = 0;

  // Returns the CSG node of a primitive whose opaque term contains the camera, if any.
  virtual std::optional<uint32_t> FindSolidContainingCamera(const accel::CompiledScene& scene) = 0;
};

}  // namespace tessera::device
