// The camera as the kernel reads it, in render space.
#pragma once

#include "common/base/array.h"

namespace tessera::kernel {

struct KernelCamera {
  bool has_lens() const { return lens_radius > 0; }

  Array<float, 3> origin;
  // The unit vectors to the right, up and forward.
  Array<Array<float, 3>, 3> axes;
  // The side of a pixel: at unit distance, or at any distance if the camera is orthographic.
  float pixel_size;
  // The pixel coordinates of the optical axis, where the center of the first pixel is (0, 0).
  float center_x;
  float center_y;
  bool is_orthographic;
  float lens_radius;
  float focus_distance;
};

}  // namespace tessera::kernel
