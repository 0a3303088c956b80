// A thin-lens or orthographic camera. common/math/projection.h has its projection.
#pragma once

#include "common/math/affine.h"

namespace tessera::scene {

struct Camera {
  // In camera space the camera is at the origin and looks along +z, with +x right and +y up.
  math::Affine camera_from_world = math::Affine::Translate({0, 0, 1});
  double fov_degrees = 90;  // horizontal
  double lens_radius = 0;   // 0 for a pinhole
  double focus_distance = 1;
  // If positive, the rays are parallel and cover a view of this height.
  double orthographic_height = 0;
  // The distance to the point that the camera was aimed at, or 0 if there is none. It is for the
  // viewer, and is not serialized.
  double target_distance = 0;
};

}  // namespace tessera::scene
