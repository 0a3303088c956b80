// Maps points of the unit square to directions.
#pragma once

#include <numbers>

#include "common/base/array.h"
#include "common/simd/transcendental-inl.h"
#include "worker/kernel/base.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

inline constexpr float kPi = std::numbers::pi_v<float>;
inline constexpr float kInversePi = std::numbers::inv_pi_v<float>;
inline constexpr float kMaxUniformSample = 1 - 0x1p-24F;

SIMD_INLINE VFloat Square(VFloat x) { return x * x; }
SIMD_INLINE VFloat SafeSqrt(VFloat x) { return Sqrt(Max(x, 0)); }
SIMD_INLINE VFloat SumComponents(const VFloat3& a) { return a.x + a.y + a.z; }
SIMD_INLINE VFloat SumAbsComponents(const VFloat3& a) { return Abs(a.x) + Abs(a.y) + Abs(a.z); }

// Returns the position of `u` within [begin, begin + width), so that a sample that has chosen that
// interval can be used again.
SIMD_INLINE VFloat RemapSample(VFloat u, VFloat begin, VFloat width) {
  return Clamp((u - begin) / width, 0, kMaxUniformSample);
}

// Returns the lanes in which `u` chooses the first of two alternatives, which has `probability`,
// and makes `u` uniform again.
SIMD_INLINE VMask ChooseFirst(VFloat probability, VFloat& u) {
  const VMask is_first = u < probability;
  u = RemapSample(u, Select(is_first, VFloat(0), probability),
                  Select(is_first, probability, VFloat(1) - probability));
  return is_first;
}

struct SineCosine {
  VFloat sine;
  VFloat cosine;
};

// Takes an angle in units of 360°, and is accurate to about 10⁻⁷.
SIMD_INLINE SineCosine ComputeSinCosOfTurns(VFloat turns) {
  constexpr Array<float, 5> kSineTerms = {1, -1.0F / 6, 1.0F / 120, -1.0F / 5040, 1.0F / 362880};
  constexpr Array<float, 5> kCosineTerms = {1, -1.0F / 2, 1.0F / 24, -1.0F / 720, 1.0F / 40320};
  const VFloat quarters = Floor(turns * 4 + 0.5F);
  const VFloat x = (turns * 4 - quarters) * (kPi / 2);
  const VFloat sine = x * EvaluatePolynomial(kSineTerms, x * x);
  const VFloat cosine = EvaluatePolynomial(kCosineTerms, x * x);
  const VInt quadrant = Convert<int32_t>(Clamp(quarters, -4, 4));
  const VMask is_even = (quadrant & 1) == 0;
  return {Select((quadrant & 2) == 0, VFloat(1), -1) * Select(is_even, sine, cosine),
          Select(((quadrant + 1) & 2) == 0, VFloat(1), -1) * Select(is_even, cosine, sine)};
}

// An orthonormal basis.
struct Frame {
  // Duff et al. 2017, "Building an Orthonormal Basis, Revisited".
  static SIMD_INLINE Frame FromZ(const VFloat3& z) {
    const VFloat sign = CopySign(VFloat(1), z.z);
    const VFloat a = VFloat(-1) / (sign + z.z);
    const VFloat b = z.x * z.y * a;
    return {{sign * z.x * z.x * a + 1, sign * b, -sign * z.x}, {b, sign + z.y * z.y * a, -z.y}, z};
  }

  SIMD_INLINE VFloat3 ToLocal(const VFloat3& a) const { return {Dot(a, x), Dot(a, y), Dot(a, z)}; }
  SIMD_INLINE VFloat3 FromLocal(const VFloat3& a) const { return x * a.x + y * a.y + z * a.z; }

  VFloat3 x;
  VFloat3 y;
  VFloat3 z;
};

// The density is z / π.
SIMD_INLINE VFloat3 SampleCosineHemisphere(SineCosine azimuth, VFloat u) {
  const VFloat radius = Sqrt(u);
  return {radius * azimuth.cosine, radius * azimuth.sine, Sqrt(VFloat(1) - u)};
}

// Samples the cap of the unit sphere above z = 1 - `height`. The density is 1 / (2π · `height`).
SIMD_INLINE VFloat3 SampleSphericalCap(VFloat height, SineCosine azimuth, VFloat u) {
  const VFloat depth = height * u;
  const VFloat radius = SafeSqrt(depth * (VFloat(2) - depth));
  return {radius * azimuth.cosine, radius * azimuth.sine, VFloat(1) - depth};
}

// The vertices are unit vectors.
struct SphericalTriangle {
  // Van Oosterom and Strackee 1983.
  SIMD_INLINE VFloat ComputeSolidAngle() const {
    return Atan2(Abs(Dot(a, Cross(b - a, c - a))), Dot(a, b) + Dot(b, c) + Dot(c, a) + 1) *
           (kPi / 90);
  }

  // Returns a uniformly distributed direction (Arvo 1995). `u` cuts off that fraction of
  // `solid_angle` with an arc from b to the side ac, and `v` selects a point of that arc.
  SIMD_INLINE VFloat3 Sample(VFloat solid_angle, VFloat u, VFloat v) const {
    auto [sine, cosine] = ComputeSinCosOfTurns(solid_angle * u * (kInversePi / 4));
    VFloat3 tangent = Normalize((c - a) - a * Dot(a, c - a));
    // By the formula above, x / y is the tangent of half the angle from a to the arc's end.
    const VFloat x = sine * (Dot(a, b) + 1);
    const VFloat y = cosine * Abs(Dot(a, Cross(b, tangent))) - sine * Dot(b, tangent);
    VFloat3 arc_end = Normalize(a * (y * y - x * x) + tangent * (x * y * 2));
    const VFloat arc_height = Dot(arc_end - b, arc_end - b) * 0.5F;
    const VFloat height = arc_height * v;
    const VFloat scale = SafeSqrt(v * (VFloat(2) - height) / (VFloat(2) - arc_height));
    return Normalize(b * (VFloat(1) - height) + (arc_end - b + b * arc_height) * scale);
  }

  VFloat3 a;
  VFloat3 b;
  VFloat3 c;
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
