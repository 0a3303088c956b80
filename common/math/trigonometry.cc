#include "common/math/trigonometry.h"

#include "common/simd/transcendental-inl.h"

namespace tessera::math {

double SinDegrees(double degrees) { return simd::SIMD_NAMESPACE::Sin(degrees).GetFirstLane(); }
double CosDegrees(double degrees) { return simd::SIMD_NAMESPACE::Cos(degrees).GetFirstLane(); }
double Atan2Degrees(double y, double x) {
  return simd::SIMD_NAMESPACE::Atan2<double>(y, x).GetFirstLane();
}

}  // namespace tessera::math
