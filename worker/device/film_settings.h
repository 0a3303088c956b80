// The render settings that the tile loops read, as plain values.
#pragma once

#include <algorithm>
#include <cstdint>

#include "common/image/channel.h"
#include "common/image/render_settings.h"
#include "worker/kernel/sampler/camera_sample.h"

namespace tessera::device {

struct FilmSettings {
  FilmSettings() = default;
  explicit FilmSettings(const proto::RenderSettings& settings)
      : sample_count(image::GetSampleCount(settings)),
        seed(static_cast<int32_t>(settings.seed())),
        sample_clamp(static_cast<float>(settings.sample_clamp())),
        filter(settings.filter() == proto::GAUSSIAN ? kernel::PixelFilter::kGaussian
                                                    : kernel::PixelFilter::kBox),
        is_adaptive(settings.noise_threshold() > 0),
        is_transparent(settings.transparent()),
        displays_surface_aov(image::IsSurfacePass(settings.display_pass())),
        has_surface_aovs(displays_surface_aov || settings.denoise() ||
                         std::ranges::any_of(settings.passes(), image::IsSurfacePass)),
        has_light_aovs(image::IsLightPass(settings.display_pass()) ||
                       std::ranges::any_of(settings.passes(), image::IsLightPass)),
        has_unfiltered_aovs(image::IsPassEnabled(settings, proto::DEPTH) ||
                            image::IsPassEnabled(settings, proto::ID)),
        has_cryptomatte(image::IsPassStored(settings, proto::CRYPTOMATTE)) {}

  bool operator==(const FilmSettings&) const = default;

  image::Channel GetLastAveragedChannel() const {
    if (has_light_aovs) return image::Channel::kIndirectBlue;
    return has_surface_aovs ? image::Channel::kAlbedoBlue : image::Channel::kAlpha;
  }

  int sample_count = 1;
  int32_t seed = 0;
  float sample_clamp = 0;  // 0 means none
  kernel::PixelFilter filter = kernel::PixelFilter::kBox;
  bool is_adaptive = false;
  bool is_transparent = false;
  bool displays_surface_aov = false;
  bool has_surface_aovs = false;
  bool has_light_aovs = false;
  bool has_unfiltered_aovs = false;
  bool has_cryptomatte = false;
};

}  // namespace tessera::device
