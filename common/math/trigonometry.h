// Scalar wrappers of simd/transcendental-inl.h. Unlike the C library's functions, they give the
// same bits on every host.
#pragma once

namespace tessera::math {

double SinDegrees(double degrees);
double CosDegrees(double degrees);
double Atan2Degrees(double y, double x);

}  // namespace tessera::math
