// Renders an image in the test process, and gives access to its pixels.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "coordinator/job/render_request.h"
#include "worker/device/cpu/isa_dispatch.h"
#include "worker/device/tile_renderer.h"

namespace tessera::test {

class RenderedImage {
 public:
  // Renders in the EXR pixel layout, regardless of the output name in `request`.
  explicit RenderedImage(const job::RenderRequest& request,
                         const device::SimdIsa& isa = device::ListSupportedIsas().front(),
                         int tile_width = 32, bool instance_all = false);

  int width() const { return layout_.data_window().width; }
  int height() const { return layout_.data_window().height; }
  float GetChannelValue(const std::string& name, int x, int y) const;
  math::Vector3 GetColor(int x, int y) const {
    return {GetChannelValue("R", x, y), GetChannelValue("G", x, y), GetChannelValue("B", x, y)};
  }

  const std::string& bytes() const { return bytes_; }
  bool is_camera_inside_solid() const { return is_camera_inside_solid_; }
  const kernel::RenderStats& stats() const { return stats_; }
  const std::optional<device::RenderFailure>& failure() const { return failure_; }

 private:
  image::PixelLayout layout_;
  std::string bytes_;
  kernel::RenderStats stats_;
  std::optional<device::RenderFailure> failure_;
  bool is_camera_inside_solid_ = false;
};

// Returns a program that renders `solid` in white ambient light.
std::string WrapInAmbientScene(const std::string& solid, int width = 64, int height = 48);

// Returns a constant diffuse surface function. `color` is three GML reals.
std::string MakeMatteShader(const std::string& color);

}  // namespace tessera::test
