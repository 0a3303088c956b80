#include <cmath>
#include <numbers>

#include "common/math/affine.h"
#include "common/simd/transcendental-inl.h"
#include "tests/support/random.h"

namespace tessera::test {
namespace {

namespace scalar = simd::scalar;
using scalar::VDouble;
using scalar::VFloat;

constexpr long double kDegree = std::numbers::pi_v<long double> / 180;

TEST(Trigonometry, IsExactAtRightAngles) {
  for (int quarter = -400; quarter <= 400; ++quarter) {
    EXPECT_EQ(scalar::Sin(90.0 * quarter).GetFirstLane(),
              std::round(std::sin(90 * kDegree * quarter)));
    EXPECT_EQ(scalar::Cos(90.0 * quarter).GetFirstLane(),
              std::round(std::cos(90 * kDegree * quarter)));
  }
  EXPECT_EQ(scalar::Asin(1.0).GetFirstLane(), 90);
  EXPECT_EQ(scalar::Acos(-1.0).GetFirstLane(), 180);
  EXPECT_EQ(scalar::Acos(0.0).GetFirstLane(), 90);
  EXPECT_TRUE(std::isnan(scalar::Asin(1.5).GetFirstLane()));
}

RC_GTEST_PROP(Trigonometry, MatchesLibmAtAnyMagnitude, ()) {
  const double degrees = GenerateReal(-1, 1) * std::pow(10, GenerateInt(-3, 25));
  const long double radians = std::fmod(degrees, 360) * kDegree;
  RC_ASSERT(std::abs(scalar::Sin(degrees).GetFirstLane() - std::sin(radians)) < 3e-16);
  RC_ASSERT(std::abs(scalar::Cos(degrees).GetFirstLane() - std::cos(radians)) < 3e-16);
}

RC_GTEST_PROP(Trigonometry, InversesMatchLibm, ()) {
  const double y = GenerateReal(-1, 1);
  const double x = GenerateReal(-1, 1);
  RC_ASSERT(std::abs(scalar::Atan2(VDouble(y), VDouble(x)).GetFirstLane() -
                     std::atan2(y, x) / kDegree) < 1e-13);
  RC_ASSERT(std::abs(scalar::Asin(y).GetFirstLane() - std::asin(y) / kDegree) < 1e-13);
  RC_ASSERT(std::abs(scalar::Acos(y).GetFirstLane() - std::acos(y) / kDegree) < 1e-13);
}

RC_GTEST_PROP(PowCosineLobe, MatchesPow, ()) {
  const auto base = static_cast<float>(1 - std::pow(GenerateReal(0, 1), 4));
  const auto exponent =
      static_cast<float>(GenerateInt(0, 1) == 0 ? GenerateInt(0, 300) : GenerateReal(0.1, 300));
  const float power = scalar::PowCosineLobe(base, exponent, VFloat(0) == 0).GetFirstLane();
  RC_ASSERT(std::abs(power - std::pow(double{base}, exponent)) < 2e-5);
}

TEST(Affine, RotatesInGmlDirections) {
  EXPECT_EQ((math::Affine::Rotate(0, 90) * math::Vector3{0, 1, 0}), (math::Vector3{0, 0, 1}));
  EXPECT_EQ((math::Affine::Rotate(1, 90) * math::Vector3{0, 0, 1}), (math::Vector3{1, 0, 0}));
  EXPECT_EQ((math::Affine::Rotate(2, 90) * math::Vector3{1, 0, 0}), (math::Vector3{0, 1, 0}));
}

RC_GTEST_PROP(Affine, InverseRestoresPoint, ()) {
  const auto generate_vector = [] {
    return math::Vector3{GenerateReal(0.1, 9), GenerateReal(-9, -0.1), GenerateReal(0.1, 9)};
  };
  const math::Affine transform = math::Affine::Translate(generate_vector()) *
                                 math::Affine::Rotate(GenerateInt(0, 2), GenerateReal(0, 360)) *
                                 math::Affine::Scale(generate_vector());
  const math::Vector3 point = generate_vector();
  RC_ASSERT(Length(transform.Inverse().value_or(math::Affine()) * (transform * point) - point) <
            1e-12);
}

}  // namespace
}  // namespace tessera::test
