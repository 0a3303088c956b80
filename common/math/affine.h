// Affine transforms in double precision. Name them by direction: `world_from_object * point`.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "common/math/vector3.h"

namespace tessera::math {

struct Affine {
  // One coordinate of the result, as a function of the point.
  struct Row {
    Vector3 gradient;
    double offset = 0;

    double operator()(Vector3 point) const { return Dot(gradient, point) + offset; }
  };

  static constexpr int kElementCount = 12;

  static Affine Translate(Vector3 offset);
  static Affine Scale(Vector3 factors);
  // A rotation about x (axis 0) takes y toward z, about y takes z toward x, and about z takes x
  // toward y.
  static Affine Rotate(int axis, double degrees);

  // The elements are in row-major order. FromElements reads the first twelve.
  static Affine FromElements(std::span<const double> elements);
  std::array<double, kElementCount> ToElements() const;

  // Returns `direction` transformed without the translation.
  Vector3 TransformVector(Vector3 direction) const {
    return {Dot(rows[0].gradient, direction), Dot(rows[1].gradient, direction),
            Dot(rows[2].gradient, direction)};
  }

  // Returns nothing if the transform is singular or not finite.
  std::optional<Affine> Inverse() const;

  std::array<Row, 3> rows = {{{{1, 0, 0}}, {{0, 1, 0}}, {{0, 0, 1}}}};
};

// Returns the transform that applies `inner` and then `outer`.
Affine operator*(const Affine& outer, const Affine& inner);

inline Vector3 operator*(const Affine& transform, Vector3 point) {
  return {transform.rows[0](point), transform.rows[1](point), transform.rows[2](point)};
}

}  // namespace tessera::math
