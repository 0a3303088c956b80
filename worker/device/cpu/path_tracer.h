// Takes samples with the path integrator. A lane is one sample of one pixel, so that even a single
// pixel fills every vector.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "worker/device/tile_renderer.h"
#include "worker/kernel/base.h"

SIMD_BEGIN_TARGET();
namespace tessera::device::SIMD_NAMESPACE {

// Holds one thread's working memory, which only path-traced scenes need.
class PathTracer {
 public:
  static std::unique_ptr<PathTracer> Create();

  virtual ~PathTracer() = default;

  // Implements TileRenderer::TracePaths.
  virtual std::optional<RenderFailure> TracePaths(const accel::CompiledScene& scene,
                                                  const RenderContext& context,
                                                  const proto::RenderSettings& settings,
                                                  std::span<PixelSums* const> pixels,
                                                  SampleRange samples,
                                                  kernel::RenderStats& stats) = 0;
};

}  // namespace tessera::device::SIMD_NAMESPACE
SIMD_END_TARGET();
