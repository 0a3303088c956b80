// Walls, layers and gaps that are too thin for float to resolve at their distance.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <string>
#include <vector>

#include "common/system/file_io.h"
#include "tests/support/gml.h"
#include "tests/support/random.h"
#include "tests/support/rendered_image.h"
#include "tests/support/temp_directory.h"
#include "tests/worker/reference/random_scene.h"

namespace tessera::test {
namespace {

job::RenderRequest LoadRegression(const std::string& file_name) {
  return EvaluateFirstRequest(
      sys::ReadFile(GetSourceDirectory() / "tests/regressions" / file_name, 1 << 20).value());
}

template <typename Predicate>
int CountPixels(const RenderedImage& image, const Predicate& predicate) {
  int count = 0;
  for (int y = 0; y < image.height(); ++y) {
    for (int x = 0; x < image.width(); ++x) count += predicate(image.GetColor(x, y)) ? 1 : 0;
  }
  return count;
}

// Returns a program that fills the image with `solid`, which is about two units across, from
// `distance` away. It defines `red`, `blue`, and as `w` 1e-8 of the distance.
std::string MakeDistantScene(const std::string& solid, double distance,
                             const std::string& lighting = "1.0 1.0 1.0 point [ ]") {
  return fmt::format(
      "{} /red {} /blue {:e} /w {} {} 0.0 0.0 {:e} translate 12 {:e} 48 48 \"a.exr\" render",
      MakeMatteShader("1.0 0.0 0.0"), MakeMatteShader("0.0 0.0 1.0"), distance * 1e-8, lighting,
      solid, distance - 1, 2 * std::atan(1.6 / distance) * 180 / std::numbers::pi);
}

TEST(Precision, ShowsDistantShellAndDecal) {
  for (const char* file_name : {"distant_shell.gml", "distant_decal.gml"}) {
    EXPECT_EQ(RenderedImage(LoadRegression(file_name)).GetColor(4, 4), (math::Vector3{1, 0, 0}))
        << file_name;
  }
}

TEST(Precision, LeavesNoFalseShadowWhereCutIsTangentToWall) {
  const RenderedImage image(LoadRegression("tangent_cove.gml"));
  // The bottom right corner shows the block's true shadow on the wall.
  int dark_count = 0;
  for (int y = 0; y < 500; ++y) {
    for (int x = 0; x < image.width(); ++x)
      dark_count += image.GetChannelValue("R", x, y) < 0.15 ? 1 : 0;
  }
  EXPECT_EQ(dark_count, 0);
}

// In each solid, a red layer of thickness `w` covers everything blue.
RC_GTEST_PROP(Precision, ShowsLayerOf1eMinus8OfItsDistance, ()) {
  const std::string inset = "0.0 -0.5 0.0 translate 1.0 w subf 1.0 w subf w subf 1.0 w subf scale ";
  const std::string centered = "cube -0.5 -0.5 -0.5 translate ";
  const std::vector<std::string> solids = {
      "red sphere blue sphere 1.0 w subf uscale difference ",
      "red sphere blue sphere 1.0 w subf uscale difference 1.0 0.6 0.8 scale ",
      "blue sphere 1.0 w subf uscale red sphere union ",
      "blue sphere red sphere 1.0 w subf uscale intersect ",
      "red cylinder 0.0 -0.5 0.0 translate blue cylinder " + inset + "difference ",
      "red " + centered + "blue " + centered + "1.0 w subf w subf uscale difference ",
      "blue " + centered + "1.0 w subf w subf uscale red " + centered + "union ",
      "red sphere blue sphere 1.0 w subf uscale blue sphere 0.5 uscale difference difference ",
      "red sphere blue sphere 1.0 w subf uscale difference /shell shell shell 0.5 uscale union ",
      "red sphere red cube 0.1 uscale union /a blue sphere blue cube 0.1 uscale union /b " +
          std::string("b 1.0 w subf uscale b 0.5 uscale union a union a 0.5 uscale union "),
  };
  const std::string& solid = solids[GenerateInt(0, static_cast<int>(solids.size()) - 1)];
  const std::string program =
      MakeDistantScene(solid + MakeRandomRotation(), std::pow(10, GenerateReal(0.7, 4.3)));
  RC_LOG() << program;
  const job::RenderRequest request = EvaluateFirstRequest(program);
  const bool instance_all = GenerateInt(0, 1) == 1;
  const RenderedImage image(request, device::ListSupportedIsas().front(), 32, instance_all);
  RC_ASSERT(CountPixels(image, [](math::Vector3 color) { return color.z > 0; }) == 0);
  RC_ASSERT(CountPixels(image, [](math::Vector3 color) { return color.x > 0; }) > 0);
  RC_ASSERT(
      RenderedImage(request, device::ListSupportedIsas().back(), GenerateInt(1, 33), instance_all)
          .bytes() == image.bytes());
}

TEST(Precision, ShowsSlabBetweenTwoHalfSpaces) {
  const RenderedImage image(EvaluateFirstRequest(MakeDistantScene(
      "red plane blue plane 0.0 w negf 0.0 translate difference -50.0 rotatex 20.0 rotatez", 1e3)));
  EXPECT_EQ(CountPixels(image, [](math::Vector3 color) { return color != math::Vector3{1, 0, 0}; }),
            0);
}

TEST(Precision, ShowsFrontFaceOfThinSheet) {
  const std::string sheet =
      "{ /v /u /face face real 1.0 0.0 point 1.0 0.0 1.0 } cube -0.5 -0.5 0.0 translate "
      "1.0 1.0 w scale ";
  EXPECT_EQ(RenderedImage(EvaluateFirstRequest(MakeDistantScene(sheet, 10))).GetColor(24, 24),
            (math::Vector3{0, 1, 0}));
  EXPECT_EQ(RenderedImage(EvaluateFirstRequest(MakeDistantScene(sheet + "180.0 rotatey", 10)))
                .GetColor(24, 24),
            (math::Vector3{1, 1, 0}));
}

TEST(Precision, ThinShellCastsShadowButNotOnItself) {
  const auto render = [](const std::string& sphere) {
    return RenderedImage(EvaluateFirstRequest(
        MakeDistantScene(sphere + " blue plane -90.0 rotatex 0.0 0.0 1.0 translate union", 100,
                         "0.0 0.0 0.0 point [ 1.0 -0.7 1.0 point 1.0 1.0 1.0 point light ]")));
  };
  const RenderedImage solid = render("red sphere");
  const RenderedImage shell = render("red sphere blue sphere 1.0 w subf uscale difference");
  for (int y = 0; y < solid.height(); ++y) {
    for (int x = 0; x < solid.width(); ++x) {
      EXPECT_LT(Length(shell.GetColor(x, y) - solid.GetColor(x, y)), 0.002) << x << "," << y;
    }
  }
}

TEST(Precision, RefractsAtBothSidesOfThinGlass) {
  // Each surface passes kt = 0.5, and the backdrop is lit through both as well.
  for (const std::string pane :
       {"cube -0.5 -0.5 0.0 translate 9.0 9.0 w scale",
        "plane red plane 0.0 w negf 0.0 translate difference -90.0 rotatex"}) {
    const RenderedImage image(EvaluateFirstRequest(MakeDistantScene(
        "{ /v /u /face 1.0 1.0 1.0 point 0.0 0.0 1.0 } " + pane +
            " { /p 1.0 1.0 1.0 point 0.0 0.0 1.0 } paint 0.5 1.0 glass 25.0 rotatey "
            "red plane -90.0 rotatex 0.0 0.0 3.0 translate union",
        100, "0.0 0.0 0.0 point [ 0.0 0.0 1.0 point 1.0 1.0 1.0 point light ]")));
    EXPECT_EQ(
        CountPixels(image, [](math::Vector3 color) { return std::abs(color.x - 0.0625) > 0.001; }),
        0)
        << pane;
  }
}

// A prism returns rays by two total reflections. The image is 2e-5 across, and centered on the edge
// between the two faces. Only rays that leave towards the camera see a white background.
TEST(Precision, KeepsLightThatIsReflectedInCornerOfGlass) {
  for (const std::string block :
       {"s cube", "s cube 1.0 0.5 1.0 scale s cube 0.9 1.0 1.0 scale union"}) {
    const RenderedImage image(EvaluateFirstRequest(
        fmt::format("{{ /v /u /face 1.0 1.0 1.0 point 0.0 0.0 1.0 }} /s 0.0 0.0 0.0 point "
                    "[ {{ /d d getz negf 2.0 mulf clampf /g g g g point }} background ] "
                    "{} 0.0 -0.3 0.0 translate 135.0 rotatey "
                    "s plane -90.0 rotatex 0.0 0.0 -0.3 translate intersect 1.0 1.5 glass "
                    "7.0 rotatex 0.0 0.0 2.0 translate 4 0.0004 400 8 \"a.exr\" render",
                    block)));
    // 4% is reflected on entry, and 96% of the rest leaves after the two reflections.
    constexpr double kExpected = 0.04 + 0.96 * 0.96;
    EXPECT_EQ(CountPixels(
                  image, [](math::Vector3 color) { return std::abs(color.x - kExpected) > 0.003; }),
              0)
        << block;
  }
}

}  // namespace
}  // namespace tessera::test
