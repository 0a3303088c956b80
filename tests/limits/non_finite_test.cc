// NaN and infinity produce either an error at the operator or a well-defined image.

#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>

#include <array>
#include <string>
#include <vector>

#include "tests/limits/rlimit_fixture.h"
#include "tests/support/gml.h"
#include "tests/support/scenes.h"

namespace tessera::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

using NonFinite = RlimitTest;

constexpr std::array kNonFiniteExpressions = {"0.0 0.0 divf", "1.0 0.0 divf", "-1.0 0.0 divf"};

TEST_F(NonFinite, IsRejectedInEachSceneOperatorOperand) {
  for (const std::string pattern :
       {"s X X X translate", "s X X X scale", "s X uscale", "s X rotatex", "s X rotatey",
        "s X rotatez", "s X X glass", "s X X finish", "X X X point X X X point light",
        "X X X point X X X point pointlight", "X X X point X X X point X X X point X X spotlight",
        "X X X point X X X point X X X point camera"}) {
    const std::string expected =
        fmt::format("`{}` expects finite", pattern.substr(pattern.rfind(' ') + 1));
    for (size_t index = pattern.find('X'); index != std::string::npos;
         index = pattern.find('X', index + 1)) {
      for (const char* expression : kNonFiniteExpressions) {
        const std::string text =
            absl::StrReplaceAll(std::string(pattern).replace(index, 1, expression), {{"X", "1.0"}});
        EXPECT_THAT(EvaluateGml("{ } cube /s " + text), HasSubstr(expected)) << text;
      }
    }
  }
}

TEST_F(NonFinite, IsRejectedInAmbientColorAndFieldOfView) {
  for (const char* expression : kNonFiniteExpressions) {
    EXPECT_THAT(RenderExpectingFailure(fmt::format(
                    "1.0 {} 1.0 point [ ] {{ }} cube 1 90.0 1 1 \"a\" render", expression)),
                HasSubstr("`render` expects a finite ambient color"));
    EXPECT_THAT(RenderExpectingFailure(fmt::format(
                    "1.0 1.0 1.0 point [ ] {{ }} cube 1 {} 1 1 \"a\" render", expression)),
                HasSubstr("field of view between 0 and 180"));
  }
}

TEST_F(NonFinite, ColorIsClampedOrBlack) {
  EXPECT_THAT(
      RenderPixels(
          MakeSphereScene("a.ppm", "{ 0.0 0.0 divf 1.0 0.0 divf -1.0 0.0 divf point 1.0 0.0 1.0 }"),
          {"--size", "1x1", "--depth", "0"}),
      ElementsAre(0, 1, 0));
}

// Each dielectric hit splits a ray in two, and a throughput of 1 or more never falls below the
// cutoff.
TEST_F(NonFinite, SpecularRecursionTerminates) {
  const std::string scene = R"(
      { /v /u /face COLOR /c c c c point 1.0 1.0 1.0 } /bright
      1.0 1.0 1.0 point [ ]
      bright sphere 9.0 uscale bright sphere 8.0 uscale difference
      bright sphere 1.0 1.5 glass 0.0 0.0 2.0 translate union
      10000 20.0 2 2 "a.ppm" render)";
  for (const std::string color : {"1.0 0.0 divf", "1e30", "1.0"}) {
    EXPECT_THAT(RenderExpectingFailure(scene, {"-D", "COLOR=" + color}),
                HasSubstr("limit of 100000 rays"));
  }
  EXPECT_THAT(RenderExpectingFailure(scene, {"-D", "COLOR=1.0", "--local-workers", "1"}),
              HasSubstr("100000 rays"));
  EXPECT_THAT(RenderPixels(scene, {"-D", "COLOR=0.45"}), Each(testing::Gt(0.45)));
  EXPECT_THAT(RenderPixels(scene, {"-D", "COLOR=0.0 0.0 divf"}), Each(0));
}

// The renderer uses single precision and composes transforms, so finite operands can overflow
// later.
TEST_F(NonFinite, IntermediateOverflowDoesNotAffectOtherSolids) {
  const auto make_scene = [](const std::string& lights, const std::string& solid) {
    return fmt::format(R"({0} /w  1.0 1.0 1.0 point /p  0.0 0.0 0.0 point /o
        0.5 0.5 0.5 point [ {1} ] w sphere 0.0 0.0 2.0 translate {2} 3 60.0 16 12 "a.ppm" render)",
                       kWhiteShader, lights, solid);
  };
  const std::vector<float> expected = RenderPixels(make_scene("", ""));
  for (const char* solid :
       {"w cube 1e200 uscale 1e200 uscale union", "w cube 1e-200 uscale 1e-200 uscale union",
        "w cone 1e308 0.0 0.0 translate 1e308 0.0 0.0 translate 30.0 rotatey difference",
        "w cube w cone union 1.0 1.5 glass 1e200 uscale 1e200 uscale 30.0 rotatex union",
        "w cylinder 0.0 0.0 1e300 translate union", "w plane 0.0 -1e300 0.0 translate union"}) {
    EXPECT_EQ(RenderPixels(make_scene("", solid)), expected) << solid;
  }
  for (const char* light : {"o p light", "0.0 1e300 0.0 point p pointlight",
                            "0.0 0.0 -2.0 point /q q q p 30.0 1.0 spotlight"}) {
    EXPECT_EQ(RenderPixels(make_scene(light, "")), expected) << light;
  }
}

}  // namespace
}  // namespace tessera::test
