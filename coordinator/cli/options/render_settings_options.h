// The options that determine pixel values and their encoding, such as --samples and --aov.
#pragma once

#include <CLI/CLI.hpp>

#include "proto/render_settings.pb.h"

namespace tessera::cli {

void AddRenderSettingsOptions(CLI::App& command, proto::RenderSettings& settings);

}  // namespace tessera::cli
