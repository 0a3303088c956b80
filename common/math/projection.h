// The projections that the renderer, the image metadata and the viewer share.
#pragma once

#include "common/math/trigonometry.h"

namespace tessera::math {

// Returns the width of the image on the plane z = 1 of camera space, which is 2·tan(fov / 2) for
// the horizontal field of view `fov_degrees`.
inline double ComputeScreenWidth(double fov_degrees) {
  return 2 * SinDegrees(fov_degrees / 2) / CosDegrees(fov_degrees / 2);
}

// Returns the width in camera space of an image whose width is `aspect_ratio` times its height: at
// any depth if `orthographic_height` is positive, and otherwise on the plane z = 1.
inline double ComputeScreenWidth(double fov_degrees, double orthographic_height,
                                 double aspect_ratio) {
  return orthographic_height > 0 ? orthographic_height * aspect_ratio
                                 : ComputeScreenWidth(fov_degrees);
}

}  // namespace tessera::math
