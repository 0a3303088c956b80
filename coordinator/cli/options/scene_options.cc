#include "coordinator/cli/options/scene_options.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/base/standard_streams.h"
#include "common/cli/option_choices.h"
#include "common/image/format.h"
#include "common/scene/scene.h"
#include "coordinator/cli/options/common_options.h"
#include "coordinator/cli/options/render_settings_options.h"
#include "coordinator/job/frame_list.h"
#include "coordinator/job/render_call.h"
#include "coordinator/job/tile_size.h"
#include "coordinator/output/filename_pattern.h"
#include "coordinator/output/video.h"

namespace tessera::cli {
namespace {

constexpr std::array kFormatNames = {"ppm", "png", "exr"};
constexpr std::array kIntegratorNames = {"whitted", "path"};

void SetSize(const std::string& text, proto::JobOptions& job) {
  const std::pair<std::string, std::string> dimensions =
      absl::StrSplit(absl::AsciiStrToLower(text), absl::MaxSplits('x', 1));
  scene::RenderOptions options;
  if (!absl::SimpleAtoi(dimensions.first, &options.width) ||
      !absl::SimpleAtoi(dimensions.second, &options.height)) {
    throw CLI::ValidationError("--size",
                               "expected WIDTHxHEIGHT, as in 1920x1080, but found " + text);
  }
  if (const absl::Status status = scene::CheckLimits(options); !status.ok()) {
    throw CLI::ValidationError("--size", GetMessage(status));
  }
  job.set_width(options.width);
  job.set_height(options.height);
}

void SetFieldOfView(double degrees, proto::JobOptions& job) {
  if (const absl::Status status = scene::CheckFieldOfView(degrees); !status.ok()) {
    throw CLI::ValidationError("--fov", GetMessage(status));
  }
  job.set_fov_degrees(degrees);
}

void SetFrames(const std::string& text, proto::JobOptions& job) {
  if (text.empty()) throw CLI::ValidationError("--frames", "expected a range, as in 1-100");
  if (const absl::Status status = job::FrameList::Parse(text).status(); !status.ok()) {
    throw CLI::ValidationError("--frames", GetMessage(status));
  }
  job.set_frames(text);
}

// Accepts a decimal number, or a fraction of integers such as 30000/1001.
void SetFrameRate(const std::string& text, proto::JobOptions& job) {
  constexpr double kMinFrameRate = 0.001;
  constexpr double kMaxFrameRate = 1e6;
  const std::vector<std::string> terms = absl::StrSplit(text, '/');
  uint32_t numerator = 0;
  uint32_t denominator = 0;
  double frame_rate = 0;
  if (terms.size() == 2 && absl::SimpleAtoi(terms[0], &numerator) &&
      absl::SimpleAtoi(terms[1], &denominator) && denominator > 0) {
    frame_rate = static_cast<double>(numerator) / denominator;
  } else if (!absl::SimpleAtod(text, &frame_rate) || std::isnan(frame_rate)) {
    frame_rate = 0;
  }
  if (frame_rate < kMinFrameRate || frame_rate > kMaxFrameRate) {
    throw CLI::ValidationError(
        "--fps", fmt::format("expected a number or a fraction such as 30000/1001, from {} to the "
                             "limit of {}, but found {}",
                             kMinFrameRate, kMaxFrameRate, text));
  }
  job.set_frames_per_second(frame_rate);
}

void AddImageOptions(CLI::App& command, proto::JobOptions& job) {
  command
      .add_option_function<std::string>(
          "-o", [&](const std::string& pattern) { job.set_output_pattern(pattern); },
          "Output name; #### or %04d is the frame, {name} the scene's stem")
      ->check(ValidateOutputPattern)
      ->type_name("NAME");
  const auto set_format = [&](const std::string& name) {
    job.mutable_settings()->set_format(*image::DetectFormatFromName("." + name));
  };
  cli_support::SetChoices(
      command
          .add_option_function<std::string>("--format", set_format,
                                            "ppm, png or exr (default: from the file extension)")
          ->type_name("FORMAT"),
      kFormatNames);
  AddFrameOptions(command, job);
  command
      .add_option_function<std::string>(
          "--size", [&](const std::string& text) { SetSize(text, job); },
          "Replace the scene's width and height")
      ->type_name("WxH");
  command
      .add_option_function<int>(
          "--depth", [&](int depth) { job.set_max_depth(depth); },
          "Replace the scene's maximum ray depth (8 for a model)")
      ->check(MakeRangeValidator(0, scene::kMaxRayDepth))
      ->type_name("N");
  command
      .add_option_function<double>(
          "--fov", [&](double degrees) { SetFieldOfView(degrees, job); },
          "Replace the scene's horizontal field of view")
      ->type_name("DEGREES");
  command
      .add_option_function<int>(
          "--tile", [&](int size) { job.set_tile_size(size); },
          fmt::format("Tile width and height in pixels (default: {})", job::kDefaultTileSize))
      ->check(MakeRangeValidator(1, job::kMaxTileSize))
      ->type_name("N");
}

}  // namespace

std::string ValidateOutputPattern(const std::string& pattern) {
  if (pattern.empty() || pattern == "-")
    return "expected a file name; images cannot go to standard output";
  const std::filesystem::path file_name = std::filesystem::path(pattern).filename();
  if (file_name.empty() || file_name == "." || file_name == "..") {
    return fmt::format("expected a file name, but {} is a directory; use --out-dir for a directory",
                       pattern);
  }
  return GetMessage(output::CheckSupportedExtension(pattern));
}

void AddFrameOptions(CLI::App& command, proto::JobOptions& job) {
  command
      .add_option_function<std::string>(
          "--frames", [&](const std::string& text) { SetFrames(text, job); },
          "Frames to render, as in 7, 1-100, 1-100x5 or 1,5,9")
      ->type_name("RANGE");
  command
      .add_option_function<std::string>(
          "--fps", [&](const std::string& text) { SetFrameRate(text, job); },
          fmt::format("Frames per second, as in 30 or 30000/1001 (default: {})",
                      job::kDefaultFramesPerSecond))
      ->type_name("N");
}

void AddSceneOverrideOptions(CLI::App& command, proto::JobOptions& job) {
  using Overrides = proto::SceneOverrides;
  const auto add_text_option = [&](const char* name, const char* type, const char* help,
                                   void (*setter)(Overrides&, const std::string&)) {
    const auto callback = [&job, setter](const std::string& text) {
      setter(*job.mutable_scene_overrides(), text);
    };
    return command.add_option_function<std::string>(name, callback, help)->type_name(type);
  };
  const auto add_real_option = [&](const char* name, const char* type, const char* help,
                                   void (Overrides::*setter)(double)) {
    const auto callback = [&job, setter](double value) {
      (job.mutable_scene_overrides()->*setter)(value);
    };
    return command.add_option_function<double>(name, callback, help)->type_name(type);
  };
  const auto require_name = [](const std::string& name) {
    return name.empty() ? "expected a name, but found an empty string" : "";
  };

  cli_support::SetChoices(
      add_text_option(
          "--integrator", "whitted|path", "Replace the scene's integrator (path for a model)",
          [](Overrides& overrides, const std::string& name) {
            overrides.set_integrator(name == "path" ? Overrides::PATH : Overrides::WHITTED);
          }),
      kIntegratorNames);
  add_text_option(
      "--camera", "NAME", "A camera of the glTF scene (default: its first)",
      [](Overrides& overrides, const std::string& name) { overrides.set_camera_name(name); })
      ->check(require_name);
  add_text_option("--environment", "FILE|none", "Replace the scene's environment map",
                  [](Overrides& overrides, const std::string& name) {
                    overrides.set_environment_file(name == "none" ? "" : name);
                  })
      ->check(require_name);
  add_real_option("--environment-rotation", "DEGREES", "Set the environment's rotation about y",
                  &Overrides::set_environment_rotation_degrees)
      ->check(MakeRangeValidator(-1e6, 1e6));
  add_real_option("--environment-strength", "X", "Set the environment's strength",
                  &Overrides::set_environment_strength)
      ->check(MakeRangeValidator(0, 1e9));
  CLI::Option* const shutter =
      add_real_option("--shutter", "X", "Motion blur: the fraction of a frame that is exposed",
                      &Overrides::set_shutter)
          ->check(MakeRangeValidator(0, 1));
  command
      .add_option_function<int>(
          "--shutter-steps",
          [&](int count) { job.mutable_scene_overrides()->set_shutter_step_count(count); },
          fmt::format("Evaluations of the scene within the shutter (default: {})",
                      job::kDefaultShutterStepCount))
      ->check(MakeRangeValidator(2, scene::kMaxShutterSteps))
      ->type_name("N")
      ->needs(shutter);
}

void AddFrontEndOptions(CLI::App& command, FrontEndOptions& options) {
  command.add_option("-D", options.defines, "Define a macro (default value: 1)")
      ->type_name("NAME[=TOKENS]")
      ->allow_extra_args(false);
  command
      .add_option("-I", options.include_directories,
                  "Allow the scene to read this directory or file")
      ->type_name("DIR")
      ->check(CLI::Validator(CLI::ExistingPath).description(""))
      ->allow_extra_args(false);
}

void AddLimitFactorOption(CLI::App& command, proto::JobOptions& job) {
  command
      .add_option_function<double>(
          "--limit-factor", [&](double factor) { job.set_limit_factor(factor); },
          "Multiply the limits on steps, memory, rays, images and textures")
      ->check(MakeRangeValidator(gml::Limits::kMinFactor, gml::Limits::kMaxFactor))
      ->type_name("N");
}

void AddTimeLimitOption(CLI::App& command, double& seconds, const char* help) {
  command.add_option("--time-limit", seconds, help)
      ->check(MakeRangeValidator(0.001, 1e8))
      ->type_name("SECONDS");
}

void AddSceneOptions(CLI::App& command, SceneOptions& options) {
  command
      .add_option("SCENE", options.scene_path, "A GML file or a model (default: standard input)")
      ->type_name("");
  AddImageOptions(command, options.job);
  AddSceneOverrideOptions(command, options.job);
  AddRenderSettingsOptions(command, *options.job.mutable_settings());
  AddFrontEndOptions(command, options.front_end);
  AddLimitFactorOption(command, options.job);
  command
      .add_option("--priority", options.priority,
                  "Job priority on a cluster; higher runs first (default: 0)")
      ->type_name("N");
}

void AddOutputOptions(CLI::App& command, client::OutputOptions& options) {
  command
      .add_option("--out-dir", options.output_directory,
                  "Output directory (default: the current directory)")
      ->type_name("DIR");
  command.add_option("--video", options.video_path, "Also encode an MP4 or WebM video with ffmpeg")
      ->check([](const std::string& name) {
        return output::HasVideoExtension(name) ? "" : "expected a name that ends in .mp4 or .webm";
      })
      ->type_name("FILE");
  command.add_flag("--quiet", options.quiet, "Print only warnings and errors");
}

void ValidateSceneOptions(SceneOptions& options) {
  const std::string& pattern = options.job.output_pattern();
  proto::RenderSettings& settings = *options.job.mutable_settings();
  const std::optional<proto::ImageFormat> extension_format = image::DetectFormatFromName(pattern);
  if (settings.format() == proto::FORMAT_UNSPECIFIED) {
    if (!pattern.empty()) settings.set_format(extension_format.value_or(proto::PPM));
  } else if (extension_format && extension_format != settings.format()) {
    throw CLI::ValidationError("--format", "the format contradicts the extension of " + pattern);
  }
  if (options.scene_path == "-" && isatty(STDIN_FILENO) == 1) {
    PrintDiagnostic("tessera: reading GML from the terminal; end it with Ctrl-D");
  }
}

}  // namespace tessera::cli
