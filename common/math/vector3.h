// A point, direction or color in double precision.
#pragma once

#include <cmath>

#include "common/base/array.h"

namespace tessera::math {

struct Vector3 {
  double x = 0;
  double y = 0;
  double z = 0;

  double operator[](int axis) const {
    if (axis == 0) return x;
    return axis == 1 ? y : z;
  }
  bool operator==(const Vector3&) const = default;
};

inline Vector3 operator+(Vector3 a, Vector3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
inline Vector3 operator-(Vector3 a, Vector3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
inline Vector3 operator-(Vector3 a) { return {-a.x, -a.y, -a.z}; }
inline Vector3 operator*(Vector3 a, double k) { return {a.x * k, a.y * k, a.z * k}; }
inline Vector3 operator/(Vector3 a, double k) { return {a.x / k, a.y / k, a.z / k}; }

inline double Dot(Vector3 a, Vector3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
inline Vector3 Cross(Vector3 a, Vector3 b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
inline double Length(Vector3 a) { return std::sqrt(Dot(a, a)); }
inline Vector3 Normalize(Vector3 a) { return a / Length(a); }
inline Array<float, 3> ToFloats(Vector3 a) {
  return {static_cast<float>(a.x), static_cast<float>(a.y), static_cast<float>(a.z)};
}
inline bool IsFinite(Vector3 a) {
  return std::isfinite(a.x) && std::isfinite(a.y) && std::isfinite(a.z);
}

}  // namespace tessera::math
