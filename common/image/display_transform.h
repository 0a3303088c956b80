// Converts linear radiance to 8-bit values: exposure, tone mapping, the transfer function and
// dithering, in that order. Files, videos and previews share it, so their colors are equal.
#pragma once

#include <span>
#include <string>

#include "common/image/rect.h"
#include "proto/render_settings.pb.h"

namespace tessera::image {

// The default only clamps and rounds.
struct DisplayTransform {
  // `settings` are those of one image (ResolveSettings).
  static DisplayTransform FromSettings(const proto::RenderSettings& settings);
  // Returns the transform for an EXR of a job whose settings are `job_settings`.
  static DisplayTransform ForExr(proto::RenderSettings job_settings, bool is_path_traced);

  float exposure_scale = 1;
  bool has_tone_mapping = false;  // Khronos PBR Neutral
  proto::Gamma gamma;
  bool has_dithering = false;
};

// Returns the bytes that the renderer would store for the pixels of `rect`, whose premultiplied
// colors are `rgb`, in row-major order. They are RGB if `alpha` is empty, and otherwise RGBA.
std::string QuantizePixels(const DisplayTransform& transform, const Rect& rect,
                           std::span<const float> rgb, std::span<const float> alpha = {});

}  // namespace tessera::image
