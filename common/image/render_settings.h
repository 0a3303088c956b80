// Validates and resolves the settings that, with the scene, determine an image file's bytes.
#pragma once

#include <cstdint>
#include <string>

#include "common/base/status.h"
#include "proto/render_settings.pb.h"

namespace tessera::image {

inline constexpr int kMaxWhittedSamples = 4096;
inline constexpr int kMaxPathSamples = 1 << 20;
inline constexpr double kMaxExposureStops = 64;
inline constexpr double kMinSampleClamp = 1e-6;
inline constexpr double kMaxSampleClamp = 1e30;

// Adaptive sampling decides for square blocks of this side, on a grid that starts at the top left
// of the whole image.
inline constexpr int kAdaptiveBlockSide = 8;

// Returns kInvalidArgument if `settings` are inconsistent, or do not fit an image of `width` by
// `height`. They must be resolved.
absl::Status ValidateSettings(const proto::RenderSettings& settings, int64_t width, int64_t height);
absl::Status ValidateGamma(const proto::Gamma& gamma);

// Returns the gamma of an output image in `format`, given the job's --gamma in `requested`. It
// decodes the textures in the image's surface functions, and encodes the image's 8-bit form: the
// file itself, or the video and previews of an EXR. The default is sRGB for EXR and for the
// path integrator, and otherwise linear. Equivalent requests produce equal messages, and a second
// call changes nothing.
proto::Gamma ResolveGamma(const proto::Gamma& requested, proto::ImageFormat format,
                          bool is_path_traced = false);

// Returns the settings of the image that a scene names `output_name`: the job's `settings`, with
// the default format, gamma and tone mapping filled in. For the path integrator, the seed is
// combined with `frame_number`. Equivalent settings produce equal messages.
proto::RenderSettings ResolveSettings(proto::RenderSettings settings,
                                      const std::string& output_name, bool is_path_traced = false,
                                      int64_t frame_number = 0);

// Returns the bytes of the resolved `settings` that an image's digest covers. They exclude the
// exposure and tone mapping of an EXR, so that a change of those renders nothing again.
std::string SerializeForDigest(proto::RenderSettings settings);

// Returns whether `gamma` is the identity: it has no curve, or an exponent of 1.
inline bool IsLinear(const proto::Gamma& gamma) {
  return gamma.has_exponent() ? gamma.exponent() == 1 : !gamma.srgb();
}

// Returns whether `pass` is a part of the radiance.
inline bool IsLightPass(int pass) {
  return pass == proto::EMISSION || pass == proto::DIRECT || pass == proto::INDIRECT;
}

// Returns whether `pass` is a property of the surface that a camera ray hits.
inline bool IsSurfacePass(int pass) { return pass != proto::NO_PASS && !IsLightPass(pass); }

// Returns whether the rendered image has channels for `pass`: as an AOV, or for the denoiser.
bool IsPassStored(const proto::RenderSettings& settings, proto::Pass pass);

// Returns whether `pass` is stored or is the display pass.
bool IsPassEnabled(const proto::RenderSettings& settings, proto::Pass pass);

inline int GetSampleCount(const proto::RenderSettings& settings) {
  return settings.sample_count() == 0 ? 1 : static_cast<int>(settings.sample_count());
}

}  // namespace tessera::image
