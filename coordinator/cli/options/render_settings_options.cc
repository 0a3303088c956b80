#include "coordinator/cli/options/render_settings_options.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <array>
#include <concepts>
#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "common/cli/option_choices.h"
#include "common/image/render_settings.h"

namespace tessera::cli {
namespace {

constexpr std::array kPassNames = {"depth", "normal",   "position", "uv",       "albedo",
                                   "id",    "emission", "direct",   "indirect", "cryptomatte"};
// Cryptomatte has no color.
constexpr auto kDisplayPassNames = std::span(kPassNames).first<kPassNames.size() - 1>();
constexpr std::array kFilterNames = {"box", "gaussian"};
constexpr std::array kToneMappingNames = {"none", "neutral"};
constexpr std::array kCompressionNames = {"zip", "none"};
constexpr std::array kGammaNames = {"srgb"};

// `name` must be in kPassNames.
proto::Pass ParsePass(const std::string& name) {
  proto::Pass pass = proto::NO_PASS;
  TESSERA_CHECK(proto::Pass_Parse(absl::AsciiStrToUpper(name), &pass));
  return pass;
}

// CLI11's `delimiter` with `expected(4)` is unsuitable: it skips empty fields, and takes a missing
// field from the next argument.
void SetRegion(const std::string& text, proto::RenderSettings& settings) {
  const std::vector<std::string> fields = absl::StrSplit(text, ',');
  std::array<uint32_t, 4> values{};
  bool is_valid = fields.size() == values.size();
  for (size_t i = 0; is_valid && i < values.size(); ++i) {
    is_valid = absl::SimpleAtoi(fields[i], &values[i]);
  }
  if (!is_valid) {
    throw CLI::ValidationError("--region",
                               "expected X,Y,WIDTH,HEIGHT, as in 0,0,640,360, but found " + text);
  }
  proto::Region& region = *settings.mutable_region();
  region.set_x(values[0]);
  region.set_y(values[1]);
  region.set_width(values[2]);
  region.set_height(values[3]);
}

void SetSampleCount(const std::string& text, proto::RenderSettings& settings) {
  int sample_count = 0;
  if (!absl::SimpleAtoi(text, &sample_count) || sample_count < 1 ||
      sample_count > image::kMaxPathSamples) {
    throw CLI::ValidationError(
        "--samples", fmt::format("expected a number from 1 to the limit of {}, but found {}",
                                 image::kMaxPathSamples, text));
  }
  settings.set_sample_count(sample_count);
}

template <typename Number>
Number ParseNumber(const char* option, const std::string& text, Number min_value,
                   Number max_value) {
  Number value = 0;
  bool is_valid = false;
  if constexpr (std::integral<Number>) {
    is_valid = absl::SimpleAtoi(text, &value);
  } else {
    is_valid = absl::SimpleAtod(text, &value);
  }
  // The sum turns -0 into 0, since the image digest covers the bits.
  if (is_valid && value >= min_value && value <= max_value) return value + 0;
  throw CLI::ValidationError(option, fmt::format("expected {} from {} to {}, but found {}",
                                                 std::integral<Number> ? "an integer" : "a number",
                                                 min_value, max_value, text));
}

void SetSeed(const std::string& text, proto::RenderSettings& settings) {
  settings.set_seed(ParseNumber<uint32_t>("--seed", text, 0, UINT32_MAX));
}

void SetSampleClamp(const std::string& text, proto::RenderSettings& settings) {
  settings.set_sample_clamp(
      ParseNumber("--clamp", text, image::kMinSampleClamp, image::kMaxSampleClamp));
}

void SetNoiseThreshold(const std::string& text, proto::RenderSettings& settings) {
  settings.set_noise_threshold(ParseNumber("--noise", text, 0.0, 1.0));
}

void SetExposure(const std::string& text, proto::RenderSettings& settings) {
  settings.set_exposure_stops(
      ParseNumber("--exposure", text, -image::kMaxExposureStops, image::kMaxExposureStops));
}

void SetFilter(const std::string& name, proto::RenderSettings& settings) {
  settings.set_filter(name == "gaussian" ? proto::GAUSSIAN : proto::BOX);
}

void SetToneMapping(const std::string& name, proto::RenderSettings& settings) {
  settings.set_tone_mapping(name == "neutral" ? proto::PBR_NEUTRAL : proto::NO_TONE_MAPPING);
}

void SetGamma(const std::string& text, proto::RenderSettings& settings) {
  double exponent = 0;
  if (absl::EqualsIgnoreCase(text, "srgb")) {
    settings.mutable_gamma()->set_srgb(true);
  } else {
    settings.mutable_gamma()->set_exponent(absl::SimpleAtod(text, &exponent) ? exponent : 0);
  }
  if (const absl::Status status = image::ValidateGamma(settings.gamma()); !status.ok()) {
    throw CLI::ValidationError("--gamma", GetMessage(status));
  }
}

// Sorts the passes and removes duplicates.
void SetPasses(const std::vector<std::string>& names, proto::RenderSettings& settings) {
  std::set<proto::Pass> passes;
  for (const std::string& name : names) passes.insert(ParsePass(name));
  settings.mutable_passes()->Assign(passes.begin(), passes.end());
}

void SetDisplayPass(const std::string& name, proto::RenderSettings& settings) {
  settings.set_display_pass(ParsePass(name));
}

void SetCompression(const std::string& name, proto::RenderSettings& settings) {
  settings.set_uncompressed(name == "none");
}

}  // namespace

void AddRenderSettingsOptions(CLI::App& command, proto::RenderSettings& settings) {
  using cli_support::SetChoices;
  const auto add_option = [&](const char* name, const char* type, auto* setter, const char* help) {
    const auto callback = [setter, &settings](const std::string& text) { setter(text, settings); };
    return command.add_option_function<std::string>(name, callback, help)->type_name(type);
  };
  add_option("--samples", "N", SetSampleCount,
             "Samples per pixel (default: 1, or 64 for the path integrator)");
  add_option("--noise", "X", SetNoiseThreshold,
             "Stop sampling where the relative error is below X, such as 0.02");
  add_option("--seed", "N", SetSeed, "Seed of the sample pattern (default: 0)");
  add_option("--clamp", "X", SetSampleClamp, "Limit the value of each sample (default: no limit)");
  SetChoices(add_option("--filter", "box|gaussian", SetFilter, "Pixel filter (default: box)"),
             kFilterNames);
  CLI::Option* const denoise = command.add_flag_callback(
      "--denoise", [&] { settings.set_denoise(true); }, "Remove noise with Open Image Denoise");
  command.add_flag_callback(
      "--transparent", [&] { settings.set_transparent(true); },
      "Hide the background from the camera, with an alpha of 0");
  add_option("--exposure", "STOPS", SetExposure,
             "Exposure of 8-bit images and videos (default: 0)");
  SetChoices(add_option("--tonemap", "none|neutral", SetToneMapping,
                        "Tone mapping of 8-bit images and videos (default: neutral for the path "
                        "integrator, else none)"),
             kToneMappingNames);
  add_option("--region", "X,Y,W,H", SetRegion, "Render only this rectangle of pixels");
  cli_support::SetCompletions(add_option("--gamma", "srgb|NUMBER", SetGamma,
                                         "Gamma of 8-bit textures, images and videos (default: "
                                         "srgb for EXR output and the path integrator, else 1)"),
                              kGammaNames);
  CLI::Option* const aov = command.add_option_function<std::vector<std::string>>(
      "--aov", [&](const std::vector<std::string>& names) { SetPasses(names, settings); },
      "Add passes to an EXR: any of " + cli_support::FormatChoices(kPassNames));
  SetChoices(aov->type_name("LIST")->delimiter(',')->allow_extra_args(false), kPassNames);
  SetChoices(
      add_option("--show", "PASS", SetDisplayPass, "Render one of those passes as the image"),
      kDisplayPassNames)
      ->excludes(denoise);
  SetChoices(
      add_option("--compression", "zip|none", SetCompression, "EXR compression (default: zip)"),
      kCompressionNames);
  command.add_flag_callback(
      "--float", [&] { settings.set_full_float(true); }, "Write EXR colors as 32-bit floats");
  command.add_flag_callback(
      "--plain", [&] { settings.set_ascii_ppm(true); }, "Write a PPM as text (P3)");
}

}  // namespace tessera::cli
