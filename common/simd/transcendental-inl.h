// Transcendental functions that give the same bits on every host and in every lane, unlike the C
// library's. Each reduces its argument to a small range and sums a Taylor series. Angles are in
// degrees.
#pragma once

#include <cmath>
#include <limits>
#include <numbers>

#include "common/base/array.h"
#include "common/simd/simd-inl.h"

namespace tessera::simd::series {

// sin(x)/x and cos(x), in powers of x².
template <int kFirstPower>
inline constexpr auto kSinCosCoefficients = [] {
  Array<double, 9> terms{1};
  for (int i = 1; i < 9; ++i) {
    terms[i] = -terms[i - 1] / ((2 * i + kFirstPower - 1) * (2 * i + kFirstPower));
  }
  return terms;
}();

// atanh(x)/x in powers of x², and atan(x)/x in powers of -x².
template <typename T>
inline constexpr auto kAtanCoefficients = [] {
  Array<T, sizeof(T) == 4 ? 5 : 12> terms{};
  for (size_t i = 0; i < decltype(terms)::size(); ++i) terms[i] = T{1} / static_cast<T>(2 * i + 1);
  return terms;
}();

template <typename T>
inline constexpr auto kExpCoefficients = [] {
  Array<T, sizeof(T) == 4 ? 7 : 14> terms{1};
  for (size_t i = 1; i < decltype(terms)::size(); ++i) terms[i] = terms[i - 1] / static_cast<T>(i);
  return terms;
}();

}  // namespace tessera::simd::series

SIMD_BEGIN_TARGET();
namespace tessera::simd::SIMD_NAMESPACE {

template <typename T, size_t kTerms>
SIMD_INLINE SimdVector<T> EvaluatePolynomial(const Array<T, kTerms>& terms, SimdVector<T> x) {
  SimdVector<T> sum = terms[kTerms - 1];
#pragma GCC unroll 16
  for (size_t i = kTerms - 1; i > 0; --i) sum = sum * x + terms[i - 1];
  return sum;
}

// Returns sin(`degrees` + 90 · `quarter_turns`): exact at multiples of 90, and otherwise within 2
// ulp.
SIMD_INLINE VDouble SinWithQuadrantOffset(VDouble degrees, int64_t quarter_turns) {
  if ((Abs(degrees) > 0x1p44).Any()) {  // Beyond this, 90 · quarters would round.
    auto angles = degrees.ToArray();
    for (double& angle : angles) angle = std::abs(angle) > 0x1p44 ? std::fmod(angle, 360) : angle;
    degrees = VDouble::Load(angles.data());
  }
  // Adding this rounds to an integer, and leaves it in the low bits.
  constexpr double kRounder = 0x1.8p52;
  const VDouble quarters = degrees * (1.0 / 90) + kRounder;
  const VDouble x = (degrees - (quarters - kRounder) * 90.0) * (std::numbers::pi / 180);
  const VInt64 quadrant = BitCast<int64_t>(quarters) + quarter_turns;
  const VDouble value =
      Select((quadrant & 1) == 0, x * EvaluatePolynomial(series::kSinCosCoefficients<1>, x * x),
             EvaluatePolynomial(series::kSinCosCoefficients<0>, x * x));
  return Select((quadrant & 2) == 0, value, VDouble(0.0) - value);
}

SIMD_INLINE VDouble Sin(VDouble degrees) { return SinWithQuadrantOffset(degrees, 0); }
SIMD_INLINE VDouble Cos(VDouble degrees) { return SinWithQuadrantOffset(degrees, 1); }

// Returns an angle in [-180, 180], and 0 at the origin: exact at multiples of 45, and otherwise
// within 4 ulp.
template <typename T>
SIMD_INLINE SimdVector<T> Atan2(SimdVector<T> y, SimdVector<T> x) {
  using Real = SimdVector<T>;
  const auto is_steep = Abs(y) > Abs(x);
  const Real rise = Select(is_steep, Abs(x), Abs(y));
  const Real run = Select(is_steep, Abs(y), Abs(x));

  // Measure from the nearest of 0°, 22.5° and 45°.
  const auto is_above_11_degrees = rise > run * T{0.2};
  const auto is_above_34_degrees = rise > run * T{0.668};
  const Real base =
      Select(is_above_34_degrees, Real(45), Select(is_above_11_degrees, Real(22.5), 0));
  const Real slope = Select(is_above_34_degrees, Real(1),
                            Select(is_above_11_degrees, Real(std::numbers::sqrt2 - 1), 0));
  const Real z = Select(rise == 0, rise, (rise - slope * run) / (run + slope * rise));
  Real angle = base + z * EvaluatePolynomial(series::kAtanCoefficients<T>, -(z * z)) *
                          (180 / std::numbers::pi);

  angle = Select(is_steep, Real(90) - angle, angle);
  return CopySign(Select(x < 0, Real(180) - angle, angle), y);
}

// These three return NaN outside [-1, 1].
SIMD_INLINE VDouble SqrtOneMinusSquare(VDouble x) { return Sqrt((VDouble(1.0) - x) * (x + 1.0)); }
SIMD_INLINE VDouble Asin(VDouble sine) { return Atan2(sine, SqrtOneMinusSquare(sine)); }
SIMD_INLINE VDouble Acos(VDouble cosine) { return Atan2(SqrtOneMinusSquare(cosine), cosine); }

// Returns the natural logarithm of a positive normal number, within 3 ulp.
template <typename T>
SIMD_INLINE SimdVector<T> LogNormalized(SimdVector<T> x) {
  using Bits = SignedInteger<T>;
  constexpr int kMantissaBits = std::numeric_limits<T>::digits - 1;
  constexpr Bits kSqrtHalfBits = std::bit_cast<Bits>(std::numbers::sqrt2_v<T> / 2);
  const SimdVector<Bits> exponent = (BitCast<Bits>(x) - kSqrtHalfBits) >> kMantissaBits;
  const SimdVector<T> mantissa = BitCast<T>(BitCast<Bits>(x) - (exponent << kMantissaBits));
  const SimdVector<T> z = (mantissa - 1) / (mantissa + 1);
  return Convert<T>(exponent) * std::numbers::ln2_v<T> +
         (z + z) * EvaluatePolynomial(series::kAtanCoefficients<T>, z * z);
}

// Returns e^x within 3 ulp if that is a normal number, and otherwise 0 or infinity.
template <typename T>
SIMD_INLINE SimdVector<T> Exp(SimdVector<T> x) {
  using Bits = SignedInteger<T>;
  constexpr int kMantissaBits = std::numeric_limits<T>::digits - 1;
  constexpr int kBias = std::numeric_limits<T>::max_exponent - 1;
  // ln 2 in two parts, the first so short that its multiples are exact.
  constexpr T kLn2High = 355.0 / 512;
  constexpr T kLn2Low = -2.1219444005469058e-4;
  const SimdVector<T> nearest = Floor(x * std::numbers::log2e_v<T> + T{0.5});
  const SimdVector<T> power_of_two = Clamp(nearest, -kBias, kBias + 1);
  const SimdVector<T> remainder =
      Select(nearest == power_of_two, x - power_of_two * kLn2High - power_of_two * kLn2Low, 0);
  const SimdVector<T> scale = BitCast<T>((Convert<Bits>(power_of_two) + kBias) << kMantissaBits);
  const auto is_number = x == x;  // NOLINT(misc-redundant-expression)
  return Select(is_number, EvaluatePolynomial(series::kExpCoefficients<T>, remainder) * scale, x);
}

// Returns the natural logarithm of any number: -infinity at 0, and NaN below it.
SIMD_INLINE VDouble Log(VDouble x) {
  using Limits = std::numeric_limits<double>;
  const VMask64 subnormal = x < Limits::min();
  const VDouble log = LogNormalized(Select(subnormal, x * 0x1p54, x)) -
                      Select(subnormal, VDouble(54 * std::numbers::ln2), 0.0);
  const VDouble special = Select(x == 0.0, VDouble(-Limits::infinity()), Sqrt(x));
  return Select((x > 0.0) & (x <= Limits::max()), log, special);
}

// Returns base^exponent by repeated squaring. `exponent` must be a non-negative integer.
template <typename T>
SIMD_INLINE SimdVector<T> PowInteger(SimdVector<T> base, SimdVector<T> exponent) {
  auto bits = Convert<SignedInteger<T>>(exponent);
  SimdVector<T> power = Select((bits & 1) == 1, base, 1);
  while ((bits > 1).Any()) {
    base = base * base;
    bits = bits >> 1;
    power = Select((bits & 1) == 1, power * base, power);
  }
  return power;
}

// Returns base^exponent: exact where a small integer exponent allows, and otherwise within about
// 1e-13. As in C, a negative base gives NaN unless the exponent is an integer.
SIMD_INLINE VDouble Pow(VDouble base, VDouble exponent) {
  const VMask64 is_integer = exponent == Floor(exponent);
  const VMask64 is_small_integer = is_integer & (Abs(exponent) < 64.0);
  const VDouble squared = PowInteger(base, Select(is_small_integer, Abs(exponent), 0.0));
  const VDouble integer_power = Select(exponent < 0.0, VDouble(1.0) / squared, squared);
  if (is_small_integer.All()) return integer_power;
  const VDouble magnitude = Exp(exponent * Log(Select(is_integer, Abs(base), base)));
  const VMask64 is_odd = is_integer & (Floor(exponent * 0.5) * 2.0 != exponent);
  return Select(is_small_integer, integer_power,
                Select(is_odd & (base < 0.0), -magnitude, magnitude));
}

// Returns base^exponent for a base in [0, 1], to about 1e-5, for highlights and spotlights. Only
// `lanes` are valid.
SIMD_INLINE VFloat PowCosineLobe(VFloat base, VFloat exponent, VMask lanes) {
  // Most exponents are small integers, and squaring is far cheaper than Exp and Log.
  const VMask is_integer = lanes & (exponent == Floor(Clamp(exponent, 0, 127)));
  const VFloat power = PowInteger(base, Select(is_integer, exponent, 0));
  if (!(lanes & ~is_integer).Any()) return power;
  return Select(is_integer, power, Exp(exponent * LogNormalized(Max(base, 1e-30F))));
}

}  // namespace tessera::simd::SIMD_NAMESPACE
SIMD_END_TARGET();
