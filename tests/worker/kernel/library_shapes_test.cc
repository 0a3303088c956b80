// The solids and texture lookups of std.ins, by what an orthographic camera sees of them.

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <string>

#include "common/system/file_io.h"
#include "tests/support/gml.h"
#include "tests/support/rendered_image.h"
#include "tests/support/temp_directory.h"

namespace tessera::test {
namespace {

constexpr double kPi = std::numbers::pi;

// Returns the area that `solid` covers in the square from -2 to 2 of the xy plane.
double MeasureSilhouette(const std::string& solid) {
  constexpr int kSide = 200;
  const RenderedImage image(EvaluateFirstRequest(
      "#include \"std.ins\"\n white matte surface apply /f white [ 4.0 orthographic ] " + solid +
      " 0.0 0.0 9.0 translate 0 90.0 200 200 \"a.exr\" render"));
  double coverage = 0;
  for (int y = 0; y < kSide; ++y) {
    for (int x = 0; x < kSide; ++x) coverage += image.GetChannelValue("A", x, y);
  }
  return coverage * 16 / (kSide * kSide);
}

TEST(LibraryShapes, SolidsHaveExpectedSilhouettes) {
  EXPECT_NEAR(MeasureSilhouette("f 4.0 2.0 1.0 point box apply"), 8, 0.01);
  EXPECT_NEAR(MeasureSilhouette("f 3.0 2.0 2.0 point 0.8 rounded-box apply"), 6 - 0.64 * (4 - kPi),
              0.02);
  EXPECT_NEAR(MeasureSilhouette("f -1.0 -1.0 0.0 point 0.8 1.4 0.0 point 0.25 rod apply"), 1.5,
              0.02);
  // The shaft is 1.8 by 0.4, and the head 1.2 by 1.
  EXPECT_NEAR(MeasureSilhouette("f -1.0 -1.0 0.0 point 0.8 1.4 0.0 point 0.2 arrow apply"), 1.32,
              0.02);
  // From the side: the floor, the wall and the fillet between them.
  EXPECT_NEAR(MeasureSilhouette("f 1.0 1.8 1.8 point 1.0 backdrop apply 90.0 rotatey"),
              0.37 + 1 - kPi / 4, 0.02);
}

TEST(LibraryShapes, MeshesHaveExpectedSilhouettes) {
  EXPECT_NEAR(MeasureSilhouette("f 1.0 0.5 torus apply 90.0 rotatex"), 2 * kPi, 0.03);
  EXPECT_NEAR(MeasureSilhouette("f [ 0 -1  1.5 -1  0 1 ] lathe apply"), 3, 0.02);
  EXPECT_NEAR(MeasureSilhouette("f 4 { /z /x x z mulf } heightfield apply"), 0.5, 0.02);
  for (const char* outline :
       {"-1 -1  1 -1  1 0  0 0  0 1  -1 1", "0 0  1 0  1 -1  -1 -1  -1 1  0 1"}) {
    EXPECT_NEAR(
        MeasureSilhouette("f [ " + std::string(outline) + " ] 0.5 extrude apply 90.0 rotatex"), 3,
        0.01);
    EXPECT_NEAR(MeasureSilhouette("f [ " + std::string(outline) + " ] 0.5 extrude apply"), 1, 0.01);
  }
}

TEST(LibraryShapes, ClampedLookupDoesNotBlendPoles) {
  const std::string texture =
      sys::ReadFile(GetSourceDirectory() / "tests/regressions/red_over_blue.png", 1 << 20).value();
  const auto look_up = [&](const std::string& lookup) {
    return EvaluateGml("#include \"std.ins\"\n\"a.png\" image 0.3 " + lookup, {{"a.png", texture}});
  };
  EXPECT_EQ(look_up("1.0 texel"), "(0.5 0 0.5)");
  EXPECT_EQ(look_up("1.0 texel-clamped apply"), "(1 0 0)");
  EXPECT_EQ(look_up("0.49 texel-nearest apply"), "(0 0 1)");
}

TEST(LibraryShapes, SunMatchesDirectionalLight) {
  const RenderedImage image(EvaluateFirstRequest(R"(
    #include "std.ins"
    black [ 64 pathtracer ] white matte surface apply plane -90.0 rotatex
    0.0 -1.0 1.0 point white 2.0 sun apply union 0 10.0 1 1 "a.exr" render)"));
  EXPECT_NEAR(image.GetChannelValue("G", 0, 0), std::sqrt(0.5), 0.01);
}

}  // namespace
}  // namespace tessera::test
