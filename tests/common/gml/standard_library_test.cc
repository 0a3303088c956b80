// The functions of std.ins whose results are numbers. tests/worker/kernel/library_shapes_test.cc
// has its solids.

#include <gtest/gtest.h>

#include <string>

#include "tests/support/gml.h"

namespace tessera::test {
namespace {

std::string EvaluateWithLibrary(const std::string& text) {
  return EvaluateGml("#include \"std.ins\"\n" + text);
}

TEST(StandardLibrary, ComparesAndRemaps) {
  EXPECT_EQ(EvaluateWithLibrary(
                "[ greateri greatereqi lesseqi neqi ] { /f 1 2 f apply 2 2 f apply } each apply"),
            "false false false true true true true false");
  EXPECT_EQ(
      EvaluateWithLibrary(
          "[ greaterf greatereqf lesseqf neqf ] { /f 3.0 2.0 f apply 2.0 2.0 f apply } each apply"),
      "true false true true false true true false");
  EXPECT_EQ(EvaluateWithLibrary(
                "15.0 10.0 20.0 1.0 -3.0 remap apply  180.0 tan apply absf apply 0.0 eqf"),
            "-1.0 true");
  EXPECT_EQ(EvaluateWithLibrary("60.0 tan apply 1000.0 mulf floor"), "1732");
}

TEST(StandardLibrary, InterpolatesKeyframesAndHoldsAtEnds) {
  EXPECT_EQ(EvaluateWithLibrary("[ -1.0 0.0 1.0 2.0 3.0 9.0 ] { /t [ 0 0  2.0 8.0  6 0 ] t linear "
                                "keyframef apply } each apply"),
            "0.0 0.0 4.0 8.0 6.0 0.0");
  EXPECT_EQ(EvaluateWithLibrary("[ 0 black 4 white ] 1.0 ease-in keyframep apply"),
            "(0.0625 0.0625 0.0625)");
  EXPECT_EQ(EvaluateWithLibrary("[ 1 7 ] 3.0 ease keyframef apply  [ 1 7 ] 0.0 splinef apply"),
            "7.0 7.0");
}

TEST(StandardLibrary, SplineReproducesParabolaThroughUnevenKeys) {
  EXPECT_EQ(EvaluateWithLibrary("[ -1.0 1.0 2.0 3.0 5.0 8.0 ] { /t [ 0 0  1 1  3 9  5 25 ] t "
                                "splinef apply 1000.0 mulf 0.5 addf floor } each apply"),
            "0 1000 4000 9000 25000 25000");
  EXPECT_EQ(EvaluateWithLibrary("[ 0 black 2 white ] 1.0 splinep apply"), "(0.5 0.5 0.5)");
}

TEST(StandardLibrary, ColorMapsClampToTheirEnds) {
  EXPECT_EQ(EvaluateWithLibrary(
                "-1.0 viridis apply  0.5 coolwarm apply  2.0 [ black red ] gradient apply"),
            "(0.267 0.005 0.329) (0.865 0.865 0.865) (1 0 0)");
  EXPECT_EQ(EvaluateWithLibrary("128 128 128 rgb apply decode-srgb apply getx 1000.0 mulf floor"),
            "215");
}

}  // namespace
}  // namespace tessera::test
