#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <string>
#include <utility>

#include "common/gml/frontend/standard_library.h"
#include "common/gml/vm/scalar_arithmetic.h"
#include "coordinator/job/evaluator.h"
#include "tests/support/gml.h"
#include "tests/support/random.h"
#include "tests/support/scenes.h"

namespace tessera::test {
namespace {

using testing::HasSubstr;

double EvaluateRealOperator(gml::Opcode op, double a, double b = 0, double c = 0) {
  return std::bit_cast<double>(
      gml::EvaluateArithmetic(op, std::bit_cast<gml::OperandBits>(math::Vector3{a, b, c}))
          .value_or(0));
}

TEST(Extensions, NamesCanBeRebound) {
  EXPECT_EQ(EvaluateGml("1 /glass 2 /camera { } /image glass camera \"a\" image apply"),
            "1 2 \"a\"");
  EXPECT_EQ(EvaluateGml("{ 5 /frame frame } apply frame time"), "5 0 0.0");
}

TEST(Extensions, EvaluatesMathOperators) {
  EXPECT_EQ(EvaluateGml("2.0 10.0 powf  -2.0 3.0 powf  2.0 -2.0 powf  0.0 0.0 powf  0.0 0.5 powf  "
                        "-1.0 0.5 powf  -1.0 101.0 powf"),
            "1024.0 -8.0 0.25 1.0 0.0 nan -1.0");
  EXPECT_EQ(EvaluateGml("0.0 expf  1.0 logf  0.0 logf  -1.0 logf  1e9 expf  -1e9 expf"),
            "1.0 0.0 -inf nan inf 0.0");
  EXPECT_EQ(EvaluateGml("1.0 1.0 atan2  1.0 -1.0 atan2  -2.0 0.0 atan2  0.0 0.0 atan2"),
            "45.0 135.0 -90.0 0.0");
}

RC_GTEST_PROP(Extensions, MathOperatorsMatchLibm, ()) {
  const double x = GenerateReal(0.1, 10) * std::pow(10, GenerateInt(-320, 300));
  const double y = GenerateReal(-700, 700);
  const double base = GenerateReal(0.01, 20);
  RC_ASSERT(std::abs(EvaluateRealOperator(gml::Opcode::kLogf, x) - std::log(x)) <
            1e-15 * (1 + std::abs(std::log(x))));
  RC_ASSERT(std::abs(EvaluateRealOperator(gml::Opcode::kExpf, y) / std::exp(y) - 1) < 1e-15);
  RC_ASSERT(
      std::abs(EvaluateRealOperator(gml::Opcode::kPowf, base, y / 10) / std::pow(base, y / 10) -
               1) < 2e-13);
}

TEST(Extensions, NoiseIsContinuousBoundedAndNonconstant) {
  double min_value = 0;
  double max_value = 0;
  double previous_value = 0;
  for (int step = 0; step < 200'000; ++step) {
    const double value =
        EvaluateRealOperator(gml::Opcode::kNoise, step * 0.003 - 300, step * -0.002, step * 0.0011);
    ASSERT_LT(std::abs(value - std::exchange(previous_value, value)), 0.015);
    min_value = std::min(min_value, value);
    max_value = std::max(max_value, value);
  }
  EXPECT_THAT(max_value, testing::AllOf(testing::Gt(0.6), testing::Le(1)));
  EXPECT_THAT(min_value, testing::AllOf(testing::Lt(-0.6), testing::Ge(-1)));
}

TEST(Extensions, TexelFiltersBilinearlyAndWrapsWithBottomLeftOrigin) {
  const auto sample_texture = [](const std::string& coordinates) {
    return EvaluateGml("\"a\" image " + coordinates + " texel",
                       {{"a", "P3 2 2 4  4 0 0  0 4 0  0 0 4  4 4 4"}});
  };
  EXPECT_EQ(sample_texture("0.25 0.75"), "(1 0 0)");
  EXPECT_EQ(sample_texture("0.25 0.25"), "(0 0 1)");
  EXPECT_EQ(sample_texture("0.375 0.75"), "(0.75 0.25 0)");
  EXPECT_EQ(sample_texture("3.0 -1.25"), "(0.5 0.5 0)");
  EXPECT_EQ(sample_texture("0.0 0.0 divf 1.0 0.0 divf"), "(0.5 0.5 0.5)");
}

TEST(Extensions, ReportsCauseOfInvalidInput) {
  EXPECT_THAT(EvaluateGml("\n\"absent.png\" image"),
              HasSubstr("main.gml:2:1: error: cannot find \"absent.png\""));
  EXPECT_THAT(EvaluateGml("\"a\" image", {{"a", "GIF89a"}}), HasSubstr("not a PNG, PPM, EXR"));
  EXPECT_THAT(EvaluateGml("\"a\" /name name image"), HasSubstr("directly before it"));
  EXPECT_THAT(EvaluateGml("{ } cube 1.0 0.0 glass"),
              HasSubstr("index of refraction above 0, but found 0.0"));
  EXPECT_THAT(EvaluateGml("0.0 0.0 0.0 point /o  o 0.0 2.0 0.0 point 0.0 -1.0 0.0 point camera"),
              HasSubstr("not parallel to the view"));
  EXPECT_THAT(EvaluateGml("0.0 1.0 0.0 point /p  p p p camera"), HasSubstr("differs from the eye"));
}

TEST(Extensions, DigestDependsOnFrameOnlyIfSceneUsesIt) {
  const auto compute_digest = [](const std::string& text, int64_t frame) {
    const auto program = CompileGml(text);
    const proto::JobOptions options;
    return job::Evaluator(**program, options, {frame, 0.5})
        .EvaluateNextRequest()
        ->value()
        .header.digest;
  };
  EXPECT_EQ(compute_digest(MakeSphereScene("a"), 1), compute_digest(MakeSphereScene("a"), 2));
  EXPECT_NE(compute_digest(MakeSphereScene("a", "{ frame }"), 1),
            compute_digest(MakeSphereScene("a", "{ frame }"), 2));
  EXPECT_EQ(compute_digest(MakeSphereScene("a", "{ frame time }"), 7),
            compute_digest(MakeSphereScene("a", "{ 7 0.5 }"), 0));
}

std::string EvaluateWithLibrary(const std::string& text) {
  return EvaluateGml("#include \"std.ins\"\n" + text,
                     {{"std.ins", std::string(gml::GetStandardLibrarySource())}});
}

TEST(StandardLibrary, EvaluatesArithmeticFunctions) {
  EXPECT_EQ(EvaluateWithLibrary("1 2 swap apply 3 dup apply pop apply"), "2 1 3");
  EXPECT_EQ(EvaluateWithLibrary("true false and apply  true false or apply  true not apply"),
            "false true false");
  EXPECT_EQ(EvaluateWithLibrary(
                "-2.0 absf apply  1.0 2.0 minf apply  1.0 2.0 maxf apply  -0.25 wrap apply "
                " 2.0 4.0 0.25 mixf apply"),
            "2.0 1.0 2.0 0.75 2.5");
  EXPECT_EQ(
      EvaluateWithLibrary(
          "0.5 ease-in apply  0.5 ease-out apply  0.25 ease apply  2.0 4.0 9.0 smoothstep apply"),
      "0.25 0.75 0.15625 1.0");
  EXPECT_EQ(EvaluateWithLibrary(
                "red green cross apply  yellow orange dot apply  0.0 3.0 4.0 point norm apply"),
            "(0 0 1) 1.5 5.0");
  EXPECT_EQ(
      EvaluateWithLibrary("red blue addp apply 2.0 scalep apply  white red subp apply orange mulp "
                          "apply  red blue 0.25 mixp apply"),
      "(2 0 2) (0 0.5 0) (0.75 0 0.25)");
}

TEST(StandardLibrary, EvaluatesLoops) {
  // Consecutive random values are independent, so their mean absolute difference is 1/3.
  EXPECT_EQ(EvaluateWithLibrary(
                "0.0 0 3000 { /i i random apply i 1 addi random apply subf absf apply addf "
                "} for apply 100.0 divf 0.5 addf floor"),
            "10");
  EXPECT_EQ(EvaluateWithLibrary("[ 2 5 { } for apply ]  0 [ 4 5 ] { addi } each apply"),
            "[2 3 4] 9");
  EXPECT_EQ(
      EvaluateWithLibrary("0.0 0 4000 { random apply addf } for apply 400.0 divf 0.5 addf floor"),
      "5");
}

TEST(StandardLibrary, EvaluatesColorsAndPatterns) {
  EXPECT_EQ(EvaluateWithLibrary(
                "0.0 1.0 1.0 hsv apply  180.0 0.5 1.0 hsv apply getx  255 0 51 rgb apply"),
            "(1 0 0) 0.5 (1 0 0.2)");
  EXPECT_EQ(EvaluateWithLibrary(
                "red blue checker apply /c  0.5 0.0 0.5 point c apply  -0.5 0.0 0.5 point c apply"),
            "(1 0 0) (0 0 1)");
  EXPECT_EQ(EvaluateWithLibrary(
                "green white blue sky apply apply  0 0.5 0.5 red matte surface apply apply"),
            "(0 0 1) (1 0 0) 1.0 0.0 1.0");
}

}  // namespace
}  // namespace tessera::test
