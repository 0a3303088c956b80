// Within the limits, no input overflows the native stack or takes quadratic time. Each long chain
// must render the same pixels as a short equivalent scene, and they depend on its deepest element.

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "tests/limits/rlimit_fixture.h"
#include "tests/support/gml.h"

namespace tessera::test {
namespace {

constexpr int kMillion = 1'000'000;

class LongChain : public RlimitTest {
 protected:
  // Expects `solid` and `reference_solid` to render identically. Both may use the surface functions
  // `red` and `green`, and `i small-sphere apply`, which creates a small sphere inside the unit
  // sphere.
  void ExpectSamePixels(const std::string& solid, const std::string& reference_solid,
                        const std::string& size = "16 12") const {
    const auto render_solid = [&](const std::string& text) {
      return RenderPixels(fmt::format(R"({}
          {{ /v /u /face 1.0 0.0 0.0 point 1.0 0.0 1.0 }} /red
          {{ /v /u /face 0.0 1.0 0.0 point 1.0 0.0 1.0 }} /green
          {{ /i green sphere 0.001 uscale i 100 modi real 0.004 mulf
            i 100 divi 100 modi real 0.004 mulf i 10000 divi real 0.004 mulf translate }} /small-sphere
          {} /solid
          0.2 0.2 0.2 point [ 1.0 -1.0 1.0 point 0.8 0.8 0.8 point light ]
          solid 0.0 0.0 2.0 translate 1 60.0 {} "a.ppm" render)",
                                      kRepeatFunction, text, size));
    };
    const std::vector<float> expected = render_solid(reference_solid);
    EXPECT_THAT(expected, testing::Contains(testing::Gt(0.1)));
    EXPECT_EQ(render_solid(solid), expected);
  }
};

TEST_F(LongChain, RendersLeftDeepUnions) {
  ExpectSamePixels("red sphere 1000000 { small-sphere apply union } repeat apply", "red sphere");
}

TEST_F(LongChain, RendersRightDeepUnions) {
  ExpectSamePixels("red sphere 1000000 { /i /s i small-sphere apply s union } repeat apply",
                   "red sphere");
}

TEST_F(LongChain, RendersUnionsOfCoincidentSolids) {
  ExpectSamePixels("red sphere 1000000 { /i green sphere union } repeat apply", "red sphere",
                   "4 3");
}

TEST_F(LongChain, RendersLeftDeepDifferences) {
  const std::string difference = "red sphere green sphere -0.5 0.0 -1.5 translate difference";
  ExpectSamePixels(difference + " 100000 { small-sphere apply difference } repeat apply",
                   difference);
}

// s - (s - (s - ... x)) is x within s, for an even count.
TEST_F(LongChain, RendersRightDeepDifferences) {
  ExpectSamePixels("red sphere 100000 { /i /s green sphere 1.5 uscale s difference } repeat apply",
                   "red sphere", "4 3");
}

TEST_F(LongChain, RendersIntersections) {
  ExpectSamePixels("red sphere 100000 { /i green sphere 2.0 uscale intersect } repeat apply",
                   "red sphere");
}

TEST_F(LongChain, RendersConsecutiveTransforms) {
  const std::string translated = "red sphere 1.0 0.0 0.0 translate";
  ExpectSamePixels(translated + " 1000001 { /i 90.0 rotatez } repeat apply",
                   translated + " 90.0 rotatez");
}

TEST_F(LongChain, RendersTransformsInterleavedWithModifiers) {
  const std::string translated = "red sphere 1.0 0.0 0.0 translate";
  ExpectSamePixels(translated + " 1000001 { /i 90.0 rotatez 1.0 0.0 finish } repeat apply",
                   translated + " 90.0 rotatez");
}

TEST_F(LongChain, RendersShaderThatReadsNestedArrays) {
  ExpectSamePixels(RepeatText(kMillion, "[") + "red" + RepeatText(kMillion, "]") +
                       "/a { a 1000000 { /i 0 get } repeat apply apply } sphere",
                   "red sphere", "4 3");
}

TEST_F(LongChain, RendersNestedFunctionLiterals) {
  ExpectSamePixels(
      RepeatText(kMillion, "{") + "red apply" + RepeatText(kMillion - 1, "} apply") + "} sphere",
      "red sphere", "4 3");
}

TEST_F(LongChain, RendersNestedCaptures) {
  ExpectSamePixels("red 1000000 { /i /f { f apply } } repeat apply sphere", "red sphere", "4 3");
}

TEST_F(LongChain, RendersBindingsInProgramAndShader) {
  std::string chain = "red /n0 ";
  for (int i = 1; i <= kMillion; ++i) chain += fmt::format("n{} /n{}\n", i - 1, i);
  ExpectSamePixels(chain + "n1000000 sphere", "red sphere");
  ExpectSamePixels("{ " + chain + "n1000000 apply } sphere", "red sphere", "4 3");
  EXPECT_THAT(RenderExpectingFailure(chain.replace(0, 3, "0") + "m1000000"),
              testing::StartsWith("scene.gml:1000001:1: error: `m1000000` is not an operator or a "
                                  "bound name; did you mean `n1000000`?"));
}

TEST_F(LongChain, RendersNestedMacrosAndConditionals) {
  std::string macros = "\n#define M0 red\n";
  for (int i = 1; i <= kMillion; ++i) macros += fmt::format("#define M{} M{}\n", i, i - 1);
  ExpectSamePixels(macros + RepeatText(kMillion, "#ifdef M0\n") + "M1000000 sphere\n" +
                       RepeatText(kMillion, "#endif\n"),
                   "red sphere");
}

}  // namespace
}  // namespace tessera::test
