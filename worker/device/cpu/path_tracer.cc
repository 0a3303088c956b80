#include "worker/device/cpu/path_tracer.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "worker/device/cpu/cpu_stages.h"
#include "worker/device/cpu/identity_aovs.h"
#include "worker/device/film_settings.h"
#include "worker/kernel/camera/camera_rays.h"
#include "worker/kernel/film/aov.h"
#include "worker/kernel/film/sample_clamp.h"
#include "worker/kernel/integrator/path.h"

SIMD_BEGIN_TARGET();
namespace tessera::device::SIMD_NAMESPACE {
namespace {

class WavefrontPathTracer : public PathTracer {
 public:
  // A pixel's samples are summed in the order of their shutter steps, and then of their indices.
  std::optional<RenderFailure> TracePaths(const accel::CompiledScene& scene,
                                          const RenderContext& context,
                                          const proto::RenderSettings& settings,
                                          std::span<PixelSums* const> pixels, SampleRange samples,
                                          kernel::RenderStats& stats) override {
    settings_ = FilmSettings(settings);
    batch_.needs_aovs = settings_.has_surface_aovs;
    // The alpha of a displayed AOV is the coverage of the surfaces.
    batch_.is_background_transparent = settings_.is_transparent || settings_.displays_surface_aov;
    const int step_count = context.GetShutterStepCount();
    const int step_end = std::min(samples.begin + step_count, samples.end);
    for (int first_sample = samples.begin; first_sample < step_end; ++first_sample) {
      scene_ = &context.GetSampleScene(scene, first_sample);
      stages_.Bind(*scene_, context, stats);
      TraceShutterStep(pixels, {first_sample, samples.end}, step_count);
      if (auto failure = stages_.GetFailure())
        return context.AddShutterStep(*std::move(failure), first_sample);
    }
    return std::nullopt;
  }

 private:
  // The lanes [first_lane, end_lane) of a wavefront, which hold samples of `pixel`.
  struct PixelRun {
    PixelSums* pixel;
    int first_lane;
    int end_lane;
  };

  // Traces every `stride`th of `samples` for each of `pixels`.
  void TraceShutterStep(std::span<PixelSums* const> pixels, SampleRange samples, int stride) {
    path_count_ = 0;
    run_count_ = 0;
    for (PixelSums* const pixel : pixels) {
      for (int sample_index = samples.begin; sample_index < samples.end;) {
        const int first_lane = path_count_;
        for (; sample_index < samples.end && path_count_ < kPixelsPerBlock;
             sample_index += stride, ++path_count_) {
          pixel_x_.values[path_count_] = pixel->x;
          pixel_y_.values[path_count_] = pixel->y;
          sample_indices_.values[path_count_] = sample_index;
        }
        runs_[run_count_++] = {pixel, first_lane, path_count_};
        if (path_count_ < kPixelsPerBlock) break;
        TraceWavefront();
        if (stages_.IsAborted()) return;
      }
    }
    if (path_count_ > 0) TraceWavefront();
  }

  // Adds the queued samples to their pixels, and empties the queue.
  void TraceWavefront() {
    const kernel::KernelScene& scene = stages_.scene();
    GenerateRays(stages_.camera());
    integrator_.TraceCameraRays(wavefront_, batch_);
    if (settings_.has_surface_aovs) {
      sample_values_.Clear({0, 0, kBlockWidth, kBlockHeight}, Channel::kAlbedoBlue);
      AccumulateFilteredAovs(scene, wavefront_.rays, wavefront_.hits, false, sample_values_);
    }
    if (settings_.has_cryptomatte) AddCoverage();
    integrator_.Integrate(wavefront_, batch_);
    StoreSampleValues(scene);
    for (const PixelRun& run : std::span(runs_).first(run_count_)) AddToPixel(run);
    path_count_ = 0;
    run_count_ = 0;
  }

  void GenerateRays(const kernel::KernelCamera& camera) {
    RayQueue& rays = wavefront_.rays;
    rays.count = 0;
    rays.depth = 0;
    for (int index = 0; index < path_count_; index += kSimdWidth) {
      const VInt x = pixel_x_.Load(index);
      const VInt y = pixel_y_.Load(index);
      SobolSampler sampler =
          SobolSampler::Create(x, y, sample_indices_.Load(index), settings_.seed);
      batch_.StoreSampler(index, sampler);
      AppendCameraRays(camera, VMask::FirstN(path_count_ - index), x, y,
                       GetCameraSample(sampler, settings_.filter, camera.has_lens()),
                       VInt::Iota() + index, rays);
    }
    stages_.stats().camera_rays += path_count_;
  }

  void AddCoverage() {
    for (const PixelRun& run : std::span(runs_).first(run_count_)) {
      for (int lane = run.first_lane; lane < run.end_lane; ++lane) {
        if (const auto surface = GetSurfaceIdentity(stages_.scene(), wavefront_.hits, lane))
          run.pixel->coverage.AddSample(*scene_, *surface);
      }
    }
  }

  void StoreSampleValues(const kernel::KernelScene& scene) {
    for (int index = 0; index < path_count_; index += kSimdWidth) {
      VFloat3 emission = batch_.emission.Load(index);
      VFloat3 direct = batch_.direct.Load(index);
      VFloat3 indirect = batch_.indirect.Load(index);
      VFloat3 radiance = emission + direct + indirect;
      const auto store_clamped = [&](Channel red, const VFloat3& part) SIMD_LAMBDA {
        sample_values_.StoreVector(red, index, ClampSample(part, radiance, settings_.sample_clamp));
      };
      store_clamped(Channel::kRed, radiance);
      sample_values_[Channel::kAlpha].Store(index, batch_.alpha.Load(index));
      if (settings_.has_light_aovs) {
        store_clamped(Channel::kEmissionRed, emission);
        store_clamped(Channel::kDirectRed, direct);
        store_clamped(Channel::kIndirectRed, indirect);
      }
      if (settings_.has_surface_aovs) {
        sample_values_.StoreVector(Channel::kAlbedoRed, index, batch_.albedo.Load(index));
        sample_values_.StoreVector(
            Channel::kNormalX, index,
            TransformVector(scene.world_from_render, batch_.normal.Load(index)));
      }
    }
  }

  void AddToPixel(const PixelRun& run) {
    PixelSums& pixel = *run.pixel;
    pixel.sample_count += run.end_lane - run.first_lane;
    AddChannels<Channel::kRed, Channel::kAlpha>(run);
    if (settings_.has_surface_aovs) AddChannels<Channel::kNormalX, Channel::kAlbedoBlue>(run);
    if (settings_.has_light_aovs) AddChannels<Channel::kEmissionRed, Channel::kIndirectBlue>(run);
    if (!settings_.is_adaptive) return;
    for (int lane = run.first_lane; lane < run.end_lane; ++lane) {
      const double intensity = PixelSums::GetIntensity(sample_values_[Channel::kRed].values[lane],
                                                       sample_values_[Channel::kGreen].values[lane],
                                                       sample_values_[Channel::kBlue].values[lane]);
      pixel.squared_intensity += intensity * intensity;
    }
  }

  // Each addition waits for the previous one of its channel, so the channels are interleaved.
  template <Channel kFirst, Channel kLast>
  void AddChannels(const PixelRun& run) {
    for (int lane = run.first_lane; lane < run.end_lane; ++lane) {
#pragma GCC unroll 16
      for (int channel = static_cast<int>(kFirst); channel <= static_cast<int>(kLast); ++channel)
        run.pixel->channels[channel] += sample_values_[static_cast<Channel>(channel)].values[lane];
    }
  }

  FilmSettings settings_;
  const accel::CompiledScene* scene_ = nullptr;  // the current shutter step
  CpuStages stages_;
  Wavefront wavefront_;
  PathBatch batch_;
  PathIntegrator<CpuStages> integrator_{stages_};

  // The queued samples. These arrays are indexed by lane.
  int path_count_ = 0;
  SoaArray<int32_t> pixel_x_;
  SoaArray<int32_t> pixel_y_;
  SoaArray<int32_t> sample_indices_;
  Film sample_values_;

  int run_count_ = 0;
  std::array<PixelRun, kPixelsPerBlock> runs_;
};

}  // namespace

std::unique_ptr<PathTracer> PathTracer::Create() { return std::make_unique<WavefrontPathTracer>(); }

}  // namespace tessera::device::SIMD_NAMESPACE
SIMD_END_TARGET();
