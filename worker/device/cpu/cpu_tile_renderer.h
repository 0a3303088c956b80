// The CPU's tile loop. It takes each block of a tile from the camera, through an integrator, to the
// film and the output pixels.
#pragma once

#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "common/image/render_settings.h"
#include "worker/device/block_sampler.h"
#include "worker/device/cpu/cpu_stages.h"
#include "worker/device/cpu/identity_aovs.h"
#include "worker/device/cpu/path_tracer.h"
#include "worker/device/cpu/pixel_encoder.h"
#include "worker/device/film_settings.h"
#include "worker/kernel/camera/camera_rays.h"
#include "worker/kernel/film/aov.h"
#include "worker/kernel/film/sample_clamp.h"
#include "worker/kernel/wavefront.h"

SIMD_BEGIN_TARGET();
namespace tessera::device::SIMD_NAMESPACE {

static_assert(image::kBandHeight <= kBlockHeight, "a strip must fit in one row of blocks");

// `Integrator` renders the scenes that are not path traced. It is constructed from the stages. Its
// `Integrate(wavefront, film)` adds the radiance along the wavefront's camera rays, whose hits are
// already shaded, to the film.
template <template <typename> typename Integrator>
class CpuTileRenderer : public TileRenderer {
 public:
  std::optional<RenderFailure> RenderTile(const accel::CompiledScene& scene,
                                          const RenderContext& context, const image::Rect& tile,
                                          const StripBuffer& strip,
                                          kernel::RenderStats& stats) override {
    const proto::RenderSettings& settings = strip.layout.settings();
    SetFilmSettings(FilmSettings(settings));
    const bool is_path_traced = scene.scene->integrator == scene::IntegratorType::kPath;
    for (int x = tile.x; x < tile.right(); x += kBlockWidth) {
      const image::Rect block = image::IntersectRects(tile, {x, tile.y, kBlockWidth, tile.height});
      if (auto failure = is_path_traced ? SamplePaths(scene, context, strip.layout, block, stats)
                                        : SampleBlock(scene, context, block, stats)) {
        return failure;
      }
      if (context.stop_token.stop_requested()) break;
      // SampleBlock's only sample is the ray through the center, and it sets these AOVs from it.
      if (settings_.has_unfiltered_aovs && (is_path_traced || settings_.sample_count > 1)) {
        stages_.Bind(scene, context, stats);
        TraceCameraRays(block, PixelSampler(1), 0);
        if (auto failure = stages_.GetFailure()) return failure;
        WriteUnfilteredAovs(scene);
      }
      if (settings.display_pass() != proto::NO_PASS)
        VisualizeAov(GetFirstChannel(settings.display_pass()), block, film_);
      EncodePixels(film_, block, strip);
    }
    return std::nullopt;
  }

  std::optional<RenderFailure> TracePaths(const accel::CompiledScene& scene,
                                          const RenderContext& context,
                                          const proto::RenderSettings& settings,
                                          std::span<PixelSums* const> pixels, SampleRange samples,
                                          kernel::RenderStats& stats) override {
    if (path_tracer_ == nullptr) path_tracer_ = PathTracer::Create();
    return path_tracer_->TracePaths(scene, context, settings, pixels, samples, stats);
  }

  std::optional<PickResult> PickPrimitive(const accel::CompiledScene& scene,
                                          const RenderContext& context, int x, int y) override {
    kernel::RenderStats stats;
    stages_.Bind(scene, context, stats);
    TraceCameraRays({x, y, 1, 1}, PixelSampler(1), 0);
    const HitQueue& hits = wavefront_.hits;
    if (hits.distances.values[0] == kernel::kInfinity) return std::nullopt;
    const auto& [u, v, face] = hits.uv_and_faces.components.elements;
    return PickResult{static_cast<uint32_t>(hits.solid_indices.values[0]),
                      {static_cast<int64_t>(face.values[0]), u.values[0], v.values[0]}};
  }

  std::optional<uint32_t> FindSolidContainingCamera(const accel::CompiledScene& scene) override {
    const RenderContext context;
    kernel::RenderStats stats;
    stages_.Bind(scene, context, stats);
    const int32_t term = stages_.FindTermContainingCamera();
    if (term == kernel::kInvalidIndex || stages_.GetFailure()) return std::nullopt;
    return scene.solids.shading_data[term].solid_index;
  }

 private:
  void SetFilmSettings(const FilmSettings& settings) {
    if (settings == settings_) return;
    settings_ = settings;
    if (settings.sample_count <= image::kMaxWhittedSamples)
      sampler_ = PixelSampler(settings.sample_count, settings.filter, settings.seed);
  }

  // Sets the film to the means of the path integrator's samples.
  std::optional<RenderFailure> SamplePaths(const accel::CompiledScene& scene,
                                           const RenderContext& context,
                                           const image::PixelLayout& layout,
                                           const image::Rect& block, kernel::RenderStats& stats) {
    BlockSampler sampler(scene, context, layout, block);
    if (auto failure = sampler.TakeSamples(*this, stats)) return failure;
    const int channel_count = static_cast<int>(settings_.GetLastAveragedChannel()) + 1;
    for (int y = 0; y < block.height; ++y) {
      for (int x = 0; x < block.width; ++x) {
        const PixelSums& pixel = sampler.GetPixel(block.x + x, block.y + y);
        const int index = Film::GetPixelIndex(x, y);
        for (int channel = 0; channel < channel_count; ++channel) {
          film_[static_cast<Channel>(channel)].values[index] =
              static_cast<float>(pixel.channels[channel] / pixel.sample_count);
        }
        if (settings_.has_cryptomatte)
          WriteCryptomatte(pixel.coverage, pixel.sample_count, index, film_);
      }
    }
    return std::nullopt;
  }

  // Sets the film to the means of `Integrator`'s samples. A wavefront has one sample of each pixel.
  std::optional<RenderFailure> SampleBlock(const accel::CompiledScene& scene,
                                           const RenderContext& context, const image::Rect& block,
                                           kernel::RenderStats& stats) {
    const int sample_count = settings_.sample_count;
    film_.Clear(block, settings_.GetLastAveragedChannel());
    coverages_.assign(settings_.has_cryptomatte ? Film::GetPaddedPixelCount(block) : 0, {});
    for (int sample_index = 0; sample_index < sample_count; ++sample_index) {
      const accel::CompiledScene& step = context.GetSampleScene(scene, sample_index);
      stages_.Bind(step, context, stats);
      TraceCameraRays(block, sampler_, sample_index);
      const auto& [rays, stream, hits] = wavefront_;
      // A displayed AOV replaces the radiance, so no integrator runs.
      const bool needs_radiance = !settings_.displays_surface_aov;
      if (settings_.has_surface_aovs)
        AccumulateFilteredAovs(stages_.scene(), rays, hits, !needs_radiance, film_);
      if (settings_.has_unfiltered_aovs && sample_count == 1) WriteUnfilteredAovs(step);
      if (settings_.has_cryptomatte) AddCoverage(step);
      if (needs_radiance) AddRadiance(block);
      if (auto failure = stages_.GetFailure())
        return context.AddShutterStep(*std::move(failure), sample_index);
      if (stages_.IsAborted()) break;
    }
    if (sample_count > 1)
      film_.AverageSamples(block, settings_.GetLastAveragedChannel(), sample_count);
    for (int index = 0; index < std::ssize(coverages_); ++index)
      WriteCryptomatte(coverages_[index], sample_count, index, film_);
    return std::nullopt;
  }

  // These two read the traced camera rays.
  void WriteUnfilteredAovs(const accel::CompiledScene& scene) {
    WriteDepths(scene.kernel_scene, wavefront_.rays, wavefront_.hits, film_);
    WriteIds(scene, wavefront_, film_);
  }
  void AddCoverage(const accel::CompiledScene& scene) {
    for (int ray = 0; ray < wavefront_.rays.count; ++ray) {
      if (const auto surface = GetSurfaceIdentity(scene.kernel_scene, wavefront_.hits, ray))
        coverages_[wavefront_.rays.pixel_indices.values[ray]].AddSample(scene, *surface);
    }
  }

  // Adds the radiance along the traced camera rays to the film. A sample that may be clamped or
  // hidden is first summed by itself.
  void AddRadiance(const image::Rect& block) {
    if (settings_.sample_clamp == 0 && !settings_.is_transparent)
      return integrator_.Integrate(wavefront_, film_);
    SoaArray<float> distances{};
    for (int ray = 0; ray < wavefront_.rays.count; ++ray) {
      distances.values[wavefront_.rays.pixel_indices.values[ray]] =
          wavefront_.hits.distances.values[ray];
    }
    if (sample_film_ == nullptr) sample_film_ = std::make_unique<Film>();
    sample_film_->Clear(block, Channel::kAlpha);
    integrator_.Integrate(wavefront_, *sample_film_);
    for (int index = 0; index < Film::GetPaddedPixelCount(block); index += kSimdWidth) {
      const VMask is_hidden =
          settings_.is_transparent ? distances.Load(index) == kernel::kInfinity : VMask::None();
      VFloat3 radiance = sample_film_->LoadVector(Channel::kRed, index);
      VFloat3 sum = film_.LoadVector(Channel::kRed, index);
      film_.StoreVector(
          Channel::kRed, index,
          Select(is_hidden, sum, sum + ClampSample(radiance, radiance, settings_.sample_clamp)));
      SoaArray<float>& alpha = film_[Channel::kAlpha];
      alpha.MaskedStore(index, ~is_hidden,
                        alpha.Load(index) + (*sample_film_)[Channel::kAlpha].Load(index));
    }
  }

  void TraceCameraRays(const image::Rect& block, const PixelSampler& sampler, int sample_index) {
    GenerateCameraRays(stages_.camera(), sampler, sample_index, block, wavefront_.rays);
    stages_.stats().camera_rays += wavefront_.rays.count;
    TraceRays(stages_, wavefront_);
  }

  static Channel GetFirstChannel(proto::Pass pass) {
    switch (pass) {
      case proto::DEPTH:
        return Channel::kDepth;
      case proto::NORMAL:
        return Channel::kNormalX;
      case proto::POSITION:
        return Channel::kPositionX;
      case proto::UV:
        return Channel::kU;
      case proto::ALBEDO:
        return Channel::kAlbedoRed;
      case proto::EMISSION:
        return Channel::kEmissionRed;
      case proto::DIRECT:
        return Channel::kDirectRed;
      case proto::INDIRECT:
        return Channel::kIndirectRed;
      default:
        return Channel::kId;
    }
  }

  FilmSettings settings_;
  CpuStages stages_;
  Wavefront wavefront_{};  // Its alpha seeds stay 0.
  Film film_;
  std::vector<CryptomatteCoverage> coverages_;  // indexed as the film
  PixelSampler sampler_{1};
  Integrator<CpuStages> integrator_{stages_};
  // These are created on first use.
  std::unique_ptr<Film> sample_film_;
  std::unique_ptr<PathTracer> path_tracer_;
};

}  // namespace tessera::device::SIMD_NAMESPACE
SIMD_END_TARGET();
