// Chooses the samples that the path integrator takes in a rectangle of pixels, and holds their
// sums.
//
// Samples are taken in rounds, whose boundaries depend only on the settings. A round's pixels are
// divided among threads, but one pixel is summed by one thread at a time, in a fixed order. So a
// sum does not depend on tiles or threads.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "worker/device/pixel_sums.h"
#include "worker/device/tile_renderer.h"

namespace tessera::device {

class BlockSampler {
 public:
  // `scene`, `context` and `layout` must outlive the sampler. With adaptive sampling, `rect` is
  // expanded to whole blocks.
  BlockSampler(const accel::CompiledScene& scene, const RenderContext& context,
               const image::PixelLayout& layout, const image::Rect& rect);

  // Takes all samples, with `renderer` unless the context runs tasks in parallel.
  std::optional<RenderFailure> TakeSamples(TileRenderer& renderer, kernel::RenderStats& stats);

  // (x, y) is a pixel of the image within `rect`.
  const PixelSums& GetPixel(int x, int y) const { return pixels_[GetPixelIndex(x, y)]; }

 private:
  size_t GetPixelIndex(int x, int y) const { return (y - rect_.y) * rect_.width + (x - rect_.x); }
  // Returns the sample count after the round that follows `sample_count` samples.
  int GetRoundEnd(int sample_count) const;
  std::optional<RenderFailure> TraceRound(std::span<const image::Rect> blocks, SampleRange samples,
                                          TileRenderer& renderer, kernel::RenderStats& stats);
  bool HasConverged(const image::Rect& block) const;

  const accel::CompiledScene& scene_;
  const RenderContext& context_;
  const proto::RenderSettings& settings_;
  const image::Rect rect_;
  std::vector<PixelSums> pixels_;
};

}  // namespace tessera::device
