#include "common/image/render_settings.h"

#include <algorithm>
#include <utility>

#include "common/image/format.h"

namespace tessera::image {
namespace {

absl::Status CheckRegion(const proto::Region& region, int64_t width, int64_t height) {
  if (region.width() > 0 && int64_t{region.x()} + region.width() <= width && region.height() > 0 &&
      int64_t{region.y()} + region.height() <= height) {
    return absl::OkStatus();
  }
  return InvalidArgumentError("the region {},{},{},{} is not within the image, which is {}x{}",
                              region.x(), region.y(), region.width(), region.height(), width,
                              height);
}

// Rejects the values that no command line produces. A parsed protobuf enum can have any integer
// value.
bool HasValidPasses(const proto::RenderSettings& settings) {
  const auto is_listed_once = [&](int pass) {
    return proto::Pass_IsValid(pass) && pass != proto::NO_PASS &&
           std::ranges::count(settings.passes(), pass) == 1;
  };
  return proto::Pass_IsValid(settings.display_pass()) &&
         settings.display_pass() != proto::CRYPTOMATTE &&
         std::ranges::all_of(settings.passes(), is_listed_once);
}

bool IsWellFormed(const proto::RenderSettings& settings) {
  const auto is_within = [](double value, double low, double high) {
    return value >= low && value <= high;
  };
  return proto::ImageFormat_IsValid(settings.format()) &&
         proto::PixelFilter_IsValid(settings.filter()) &&
         proto::ToneMapping_IsValid(settings.tone_mapping()) &&
         is_within(settings.sample_clamp(), 0, kMaxSampleClamp) &&
         is_within(settings.noise_threshold(), 0, 1) &&
         is_within(settings.exposure_stops(), -kMaxExposureStops, kMaxExposureStops);
}

absl::Status CheckFormatOptions(const proto::RenderSettings& settings) {
  if (settings.format() != proto::EXR) {
    for (const auto& [is_set, option] : {std::pair(!settings.passes().empty(), "--aov"),
                                         {settings.full_float(), "--float"},
                                         {settings.uncompressed(), "--compression none"}}) {
      if (is_set) {
        return InvalidArgumentError("{} needs an EXR, but this image is 8-bit; add --format exr",
                                    option);
      }
    }
  }
  if (settings.ascii_ppm() && settings.format() != proto::PPM) {
    return InvalidArgumentError("--plain needs a PPM, but this image is not one; add --format ppm");
  }
  return absl::OkStatus();
}

absl::Status CheckIntegratorOptions(const proto::RenderSettings& settings) {
  const uint32_t max_sample_count = settings.path_traced() ? kMaxPathSamples : kMaxWhittedSamples;
  if (settings.sample_count() > max_sample_count) {
    return InvalidArgumentError("{} samples exceed the {} integrator's limit of {}",
                                settings.sample_count(),
                                settings.path_traced() ? "path" : "Whitted", max_sample_count);
  }
  if (settings.path_traced()) return absl::OkStatus();
  const bool has_light_pass =
      IsLightPass(settings.display_pass()) || std::ranges::any_of(settings.passes(), IsLightPass);
  for (const auto& [is_set, option] : {std::pair(settings.noise_threshold() > 0, "--noise"),
                                       {has_light_pass, "an emission, direct or indirect AOV"}}) {
    if (is_set) {
      return InvalidArgumentError(
          "{} needs the path integrator, but this image uses the Whitted one; add --integrator "
          "path",
          option);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ValidateSettings(const proto::RenderSettings& settings, int64_t width,
                              int64_t height) {
  if (!HasValidPasses(settings)) return InvalidArgumentError("the passes are malformed");
  if (!IsWellFormed(settings)) return InvalidArgumentError("the render settings are malformed");
  RETURN_IF_ERROR(CheckFormatOptions(settings));
  RETURN_IF_ERROR(CheckIntegratorOptions(settings));
  RETURN_IF_ERROR(ValidateGamma(settings.gamma()));
  return settings.has_region() ? CheckRegion(settings.region(), width, height) : absl::OkStatus();
}

absl::Status ValidateGamma(const proto::Gamma& gamma) {
  const bool is_valid =
      !gamma.has_exponent() || (gamma.exponent() >= 0.1 && gamma.exponent() <= 10);
  return is_valid ? absl::OkStatus()
                  : InvalidArgumentError("expected srgb, or a gamma from 0.1 to 10");
}

proto::Gamma ResolveGamma(const proto::Gamma& requested, proto::ImageFormat format,
                          bool is_path_traced) {
  if (format != proto::EXR && !is_path_traced)
    return IsLinear(requested) ? proto::Gamma() : requested;
  proto::Gamma gamma = requested;
  if (gamma.curve_case() == proto::Gamma::CURVE_NOT_SET) gamma.set_srgb(true);
  return gamma;
}

proto::RenderSettings ResolveSettings(proto::RenderSettings settings,
                                      const std::string& output_name, bool is_path_traced,
                                      int64_t frame_number) {
  if (settings.format() == proto::FORMAT_UNSPECIFIED) {
    settings.set_format(DetectFormatFromName(output_name).value_or(proto::PPM));
  }
  *settings.mutable_gamma() = ResolveGamma(settings.gamma(), settings.format(), is_path_traced);
  if (settings.sample_count() == 1) settings.clear_sample_count();
  settings.set_path_traced(is_path_traced);
  if (!is_path_traced) {
    if (settings.tone_mapping() == proto::NO_TONE_MAPPING) settings.clear_tone_mapping();
    return settings;
  }
  if (settings.tone_mapping() == proto::TONE_MAPPING_UNSPECIFIED) {
    settings.set_tone_mapping(IsSurfacePass(settings.display_pass()) ? proto::NO_TONE_MAPPING
                                                                     : proto::PBR_NEUTRAL);
  }
  // The multiplier keeps nearby seeds from sharing the noise of nearby frames.
  settings.set_seed(settings.seed() + static_cast<uint32_t>(frame_number) * 0x9E3779B9);
  return settings;
}

std::string SerializeForDigest(proto::RenderSettings settings) {
  if (settings.format() == proto::EXR) {
    settings.clear_exposure_stops();
    settings.clear_tone_mapping();
  }
  return settings.SerializeAsString();
}

bool IsPassStored(const proto::RenderSettings& settings, proto::Pass pass) {
  return std::ranges::count(settings.passes(), pass) > 0 ||
         (settings.denoise() && (pass == proto::ALBEDO || pass == proto::NORMAL));
}

bool IsPassEnabled(const proto::RenderSettings& settings, proto::Pass pass) {
  return settings.display_pass() == pass || IsPassStored(settings, pass);
}

}  // namespace tessera::image
