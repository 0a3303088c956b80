// The options that select a scene, its render settings and its output files.
#pragma once

#include <CLI/CLI.hpp>
#include <string>

#include "coordinator/cli/scene_input.h"
#include "coordinator/client/output_options.h"

namespace tessera::cli {

// Adds --frames and --fps.
void AddFrameOptions(CLI::App& command, proto::JobOptions& job);
// Adds an option for each field of proto::SceneOverrides.
void AddSceneOverrideOptions(CLI::App& command, proto::JobOptions& job);
// Adds -D and -I.
void AddFrontEndOptions(CLI::App& command, FrontEndOptions& options);
void AddLimitFactorOption(CLI::App& command, proto::JobOptions& job);
void AddTimeLimitOption(CLI::App& command, double& seconds, const char* help);
// Adds --out-dir, --video and --quiet.
void AddOutputOptions(CLI::App& command, client::OutputOptions& options);

// A CLI11 validator for -o. Returns an error message, or an empty string.
std::string ValidateOutputPattern(const std::string& pattern);

// Adds an option for each field of `options`. Call ValidateSceneOptions after parsing.
void AddSceneOptions(CLI::App& command, SceneOptions& options);
// Sets the image format from -o unless --format has set it, and throws CLI::ValidationError if they
// conflict. With neither option, each image's name determines its format.
void ValidateSceneOptions(SceneOptions& options);

}  // namespace tessera::cli
