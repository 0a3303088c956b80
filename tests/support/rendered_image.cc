#include "tests/support/rendered_image.h"

#define IMATH_HALF_NO_LOOKUP_TABLE
#include <half.h>

#include <algorithm>
#include <cstring>

#include "common/scene/instancing_plan.h"

namespace tessera::test {
namespace {

image::PixelLayout MakeExrLayout(const job::RenderRequest& request) {
  proto::RenderSettings settings = request.header.layout.settings();
  settings.set_format(proto::EXR);
  const scene::RenderOptions& options = request.scene->scene().options;
  return {static_cast<int>(options.width), static_cast<int>(options.height), settings};
}

}  // namespace

RenderedImage::RenderedImage(const job::RenderRequest& request, const device::SimdIsa& isa,
                             int tile_width, bool instance_all)
    : layout_(MakeExrLayout(request)), bytes_(layout_.GetByteCount(layout_.data_window()), '\0') {
  const scene::Scene& scene = request.scene->scene();
  // Shared by all tests, so that a false cache hit causes a wrong image.
  static shader::ShaderProgramCache program_cache;
  const accel::CompiledScene compiled_scene = accel::CompileScene(
      {request.scene, &scene},
      instance_all ? scene::PlanInstancingWithThreshold(scene, 2, 2) : scene::PlanInstancing(scene),
      program_cache);
  const std::unique_ptr<device::TileRenderer> renderer = isa.make_tile_renderer();
  is_camera_inside_solid_ = renderer->FindSolidContainingCamera(compiled_scene).has_value();
  for (const image::Rect& strip : layout_.SplitIntoStrips(layout_.data_window())) {
    const device::StripBuffer buffer = {
        layout_, strip, &bytes_[layout_.GetByteOffset(layout_.data_window(), 0, strip.x, strip.y)]};
    for (int x = strip.x; x < strip.right() && !failure_; x += tile_width) {
      failure_ = renderer->RenderTile(
          compiled_scene, {}, image::IntersectRects(strip, {x, strip.y, tile_width, strip.height}),
          buffer, stats_);
    }
  }
}

float RenderedImage::GetChannelValue(const std::string& name, int x, int y) const {
  const auto channel = std::ranges::find(layout_.channels(), name, &image::ChannelLayout::name);
  TESSERA_CHECK(channel != layout_.channels().end());
  uint32_t bits = 0;
  std::memcpy(&bits,
              &bytes_[layout_.GetByteOffset(layout_.data_window(),
                                            channel - layout_.channels().begin(), x, y)],
              channel->bytes_per_pixel());
  return channel->pixel_type == image::PixelType::kHalf ? imath_half_to_float(bits)
                                                        : std::bit_cast<float>(bits);
}

std::string WrapInAmbientScene(const std::string& solid, int width, int height) {
  return fmt::format("{} /scene 1.0 1.0 1.0 point [ ] scene 0 60.0 {} {} \"a.exr\" render", solid,
                     width, height);
}

std::string MakeMatteShader(const std::string& color) {
  return "{ /v /u /face " + color + " point 1.0 0.0 1.0 } ";
}

}  // namespace tessera::test
