// The distance attenuation that GML specifies for point lights and spotlights.
#pragma once

namespace tessera::math {

// The intensity at distance d is multiplied by scale / (d² + offset), which is 1 at unit distance.
// SIMD code uses the constants, since it cannot inline a function of another instruction set.
inline constexpr float kLightFalloffScale = 100;
inline constexpr float kLightFalloffOffset = 99;

inline double ComputeLightFalloff(double distance_squared) {
  return kLightFalloffScale / (distance_squared + kLightFalloffOffset);
}

}  // namespace tessera::math
