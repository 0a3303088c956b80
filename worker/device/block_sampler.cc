#include "worker/device/block_sampler.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "common/image/render_settings.h"

namespace tessera::device {
namespace {

constexpr int kBlockSide = image::kAdaptiveBlockSide;

// A few full wavefronts, which take about a millisecond.
constexpr int kSamplesPerTask = 2048;

// An error is relative to the hypotenuse of a pixel's value and this one, so that black converges.
constexpr double kDarkValue = 0.1;

int RoundUp(int value, int multiple) { return image::DivideRoundingUp(value, multiple) * multiple; }

image::Rect GetSampledRect(const image::PixelLayout& layout, const image::Rect& rect) {
  if (layout.settings().noise_threshold() == 0) return rect;
  const int x = rect.x - rect.x % kBlockSide;
  const int y = rect.y - rect.y % kBlockSide;
  return image::IntersectRects(
      layout.display_window(),
      {x, y, RoundUp(rect.right() - x, kBlockSide), RoundUp(rect.bottom() - y, kBlockSide)});
}

}  // namespace

BlockSampler::BlockSampler(const accel::CompiledScene& scene, const RenderContext& context,
                           const image::PixelLayout& layout, const image::Rect& rect)
    : scene_(scene),
      context_(context),
      settings_(layout.settings()),
      rect_(GetSampledRect(layout, rect)) {
  pixels_.resize(rect_.area());
  for (int y = rect_.y; y < rect_.bottom(); ++y) {
    for (int x = rect_.x; x < rect_.right(); ++x) {
      PixelSums& pixel = pixels_[GetPixelIndex(x, y)];
      pixel.x = x;
      pixel.y = y;
    }
  }
}

std::optional<RenderFailure> BlockSampler::TakeSamples(TileRenderer& renderer,
                                                       kernel::RenderStats& stats) {
  std::vector<image::Rect> blocks;
  for (int y = rect_.y; y < rect_.bottom(); y += kBlockSide) {
    for (int x = rect_.x; x < rect_.right(); x += kBlockSide)
      blocks.push_back(image::IntersectRects(rect_, {x, y, kBlockSide, kBlockSide}));
  }
  SampleRange samples = {0, 0};
  while (!blocks.empty() && !context_.stop_token.stop_requested()) {
    samples = {samples.end, GetRoundEnd(samples.end)};
    if (auto failure = TraceRound(blocks, samples, renderer, stats)) return failure;
    if (samples.end == image::GetSampleCount(settings_)) break;
    std::erase_if(blocks, [&](const image::Rect& block) { return HasConverged(block); });
  }
  return std::nullopt;
}

// The minimum keeps a block from stopping before it has met its rare, bright paths, which would
// darken it. Rounds grow by a quarter, so that neighbors that stop one round apart differ in noise
// by only a tenth. Each has the same number of samples in every shutter step.
int BlockSampler::GetRoundEnd(int sample_count) const {
  const int max_sample_count = image::GetSampleCount(settings_);
  if (settings_.noise_threshold() == 0) return max_sample_count;
  const int min_sample_count = std::max(16, static_cast<int>(2 * std::sqrt(max_sample_count)));
  const int granularity = RoundUp(8, context_.GetShutterStepCount());
  return std::min(RoundUp(std::max(min_sample_count, sample_count + sample_count / 4), granularity),
                  max_sample_count);
}

std::optional<RenderFailure> BlockSampler::TraceRound(std::span<const image::Rect> blocks,
                                                      SampleRange samples, TileRenderer& renderer,
                                                      kernel::RenderStats& stats) {
  std::vector<PixelSums*> pixels;
  for (const image::Rect& block : blocks) {
    for (int y = block.y; y < block.bottom(); ++y) {
      for (int x = block.x; x < block.right(); ++x) pixels.push_back(&pixels_[GetPixelIndex(x, y)]);
    }
  }
  if (!context_.run_in_parallel)
    return renderer.TracePaths(scene_, context_, settings_, pixels, samples, stats);

  // A wavefront holds the samples of one shutter step.
  const int samples_per_step =
      image::DivideRoundingUp(samples.end - samples.begin, context_.GetShutterStepCount());
  const size_t pixels_per_task = std::max(kSamplesPerTask / samples_per_step, 1);
  context_.run_in_parallel(
      static_cast<int>(image::DivideRoundingUp(pixels.size(), pixels_per_task)),
      [&](int task_index, TileRenderer& task_renderer, kernel::RenderStats& task_stats) {
        const auto remaining = std::span(pixels).subspan(task_index * pixels_per_task);
        return task_renderer.TracePaths(
            scene_, context_, settings_,
            remaining.first(std::min(remaining.size(), pixels_per_task)), samples, task_stats);
      });
  return std::nullopt;
}

// The error of a block is the root mean square of its pixels' relative standard errors.
bool BlockSampler::HasConverged(const image::Rect& block) const {
  double squared_error_sum = 0;
  for (int y = block.y; y < block.bottom(); ++y) {
    for (int x = block.x; x < block.right(); ++x) {
      const PixelSums& pixel = GetPixel(x, y);
      const double mean =
          PixelSums::GetIntensity(pixel.channels[0], pixel.channels[1], pixel.channels[2]) /
          pixel.sample_count;
      const double variance_of_mean =
          (pixel.squared_intensity / pixel.sample_count - mean * mean) / (pixel.sample_count - 1);
      squared_error_sum += variance_of_mean / (mean * mean + kDarkValue * kDarkValue);
    }
  }
  const double threshold = settings_.noise_threshold();
  return squared_error_sum < threshold * threshold * static_cast<double>(block.area());
}

}  // namespace tessera::device
