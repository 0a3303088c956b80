#include "common/math/affine.h"

#include <algorithm>
#include <bit>

#include "common/math/trigonometry.h"

namespace tessera::math {

Affine Affine::Translate(Vector3 offset) {
  Affine result;
  for (int axis = 0; axis < 3; ++axis) result.rows[axis].offset = offset[axis];
  return result;
}

Affine Affine::Scale(Vector3 factors) {
  return {{{{{factors.x, 0, 0}}, {{0, factors.y, 0}}, {{0, 0, factors.z}}}}};
}

Affine Affine::Rotate(int axis, double degrees) {
  const double sine = SinDegrees(degrees);
  const double cosine = CosDegrees(degrees);
  Affine result;
  Vector3& first_row = result.rows[(axis + 1) % 3].gradient;
  Vector3& second_row = result.rows[(axis + 2) % 3].gradient;
  const Vector3 rotated_first_row = first_row * cosine - second_row * sine;
  second_row = first_row * sine + second_row * cosine;
  first_row = rotated_first_row;
  return result;
}

Affine Affine::FromElements(std::span<const double> elements) {
  std::array<double, kElementCount> copy;
  std::ranges::copy(elements.first<kElementCount>(), copy.begin());
  return std::bit_cast<Affine>(copy);
}

std::array<double, Affine::kElementCount> Affine::ToElements() const {
  return std::bit_cast<std::array<double, kElementCount>>(*this);
}

std::optional<Affine> Affine::Inverse() const {
  const Vector3 x = Cross(rows[1].gradient, rows[2].gradient);
  const Vector3 y = Cross(rows[2].gradient, rows[0].gradient);
  const Vector3 z = Cross(rows[0].gradient, rows[1].gradient);
  const double determinant = Dot(rows[0].gradient, x);
  const Vector3 origin = *this * Vector3{};
  if (!std::isfinite(determinant)) return std::nullopt;

  Affine inverse;
  for (int axis = 0; axis < 3; ++axis) {
    const Vector3 gradient = Vector3{x[axis], y[axis], z[axis]} / determinant;
    inverse.rows[axis] = {gradient, -Dot(gradient, origin)};
    if (!std::isfinite(inverse.rows[axis].offset)) return std::nullopt;
  }
  return inverse;
}

Affine operator*(const Affine& outer, const Affine& inner) {
  const auto& [x, y, z] = inner.rows;
  Affine result;
  for (int axis = 0; axis < 3; ++axis) {
    const Affine::Row& row = outer.rows[axis];
    result.rows[axis] = {
        x.gradient * row.gradient.x + y.gradient * row.gradient.y + z.gradient * row.gradient.z,
        row({x.offset, y.offset, z.offset})};
  }
  return result;
}

}  // namespace tessera::math
