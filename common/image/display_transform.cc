#include "common/image/display_transform.h"

#include <cstddef>
#include <cstdint>
#include <utility>

#include "common/image/display_transform-inl.h"
#include "common/image/render_settings.h"

namespace tessera::image {

using namespace SIMD_NAMESPACE;
static_assert(kSimdWidth == 1);

DisplayTransform DisplayTransform::FromSettings(const proto::RenderSettings& settings) {
  return {.exposure_scale = static_cast<float>(Pow(2.0, settings.exposure_stops()).GetFirstLane()),
          .has_tone_mapping = settings.tone_mapping() == proto::PBR_NEUTRAL,
          .gamma = settings.gamma(),
          .has_dithering = settings.path_traced() && !IsSurfacePass(settings.display_pass())};
}

DisplayTransform DisplayTransform::ForExr(proto::RenderSettings job_settings, bool is_path_traced) {
  job_settings.set_format(proto::EXR);
  return FromSettings(ResolveSettings(std::move(job_settings), "", is_path_traced));
}

std::string QuantizePixels(const DisplayTransform& transform, const Rect& rect,
                           std::span<const float> rgb, std::span<const float> alpha) {
  const int bytes_per_pixel = alpha.empty() ? 3 : 4;
  std::string bytes;
  bytes.reserve(bytes_per_pixel * rect.area());
  size_t index = 0;
  for (int y = rect.y; y < rect.bottom(); ++y) {
    for (int x = rect.x; x < rect.right(); ++x, ++index) {
      const VFloat3 color = {rgb[3 * index], rgb[3 * index + 1], rgb[3 * index + 2]};
      const VInt pixel = alpha.empty() ? PackRgb8(transform, color, x, y)
                                       : PackRgba8(transform, color, alpha[index], x, y);
      for (int byte = 0; byte < bytes_per_pixel; ++byte)
        bytes.push_back(static_cast<char>(pixel.GetFirstLane() >> (8 * byte)));
    }
  }
  return bytes;
}

}  // namespace tessera::image
