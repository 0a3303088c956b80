#include <gmock/gmock.h>

#include <cmath>
#include <memory>
#include <string>
#include <utility>

#include "common/gml/vm/operators.h"
#include "common/image/texture.h"
#include "coordinator/job/evaluator.h"
#include "tests/common/textured_scene.h"
#include "tests/support/gml.h"
#include "tests/support/process.h"

namespace tessera::test {
namespace {

math::Vector3 SampleColor(const image::Texture& texture, double u, double v) {
  return gml::SampleTexture(gml::Opcode::kTexel, texture, u, v).point();
}

constexpr double kGrayLevel = 128.0 / 255;
constexpr double kGrayUnderSrgb = 0.2158605;

class TextureGamma : public testing::Test {
 protected:
  TextureGamma() { directory_.WriteFile("gray.ppm", kGrayTexture); }

  void RenderScene(const std::string& scene, const std::string& options = "") {
    directory_.WriteFile("scene.gml", scene);
    const ProcessResult result = RunShell(directory_, "tessera render scene.gml " + options);
    ASSERT_EQ(result.exit_code, 0) << result.err;
  }

  // The tolerance allows for half floats, and is less than one 8-bit level.
  void ExpectUniformImage(const std::string& name, double expected) const {
    EXPECT_THAT(image::ReadBitmap(directory_.ReadContents(name)).value().rgb,
                testing::Each(testing::FloatNear(expected, 5e-4)))
        << name;
  }

  TempDirectory directory_;
};

TEST_F(TextureGamma, DefaultsToSrgbForExrOutput) {
  RenderScene(MakeTexturedScene("gray.ppm", "a.exr"));
  ExpectUniformImage("a.exr", kGrayUnderSrgb);
  RenderScene(MakeTexturedScene("gray.ppm", "b.ppm"), "--format exr");
  ExpectUniformImage("b.exr", kGrayUnderSrgb);
  RenderScene(MakeTexturedScene("gray.ppm", "c.ppm"), "-o other.exr");
  ExpectUniformImage("other.exr", kGrayUnderSrgb);
}

TEST_F(TextureGamma, ExplicitGammaOverridesExrDefault) {
  RenderScene(MakeTexturedScene("gray.ppm", "a.exr"), "--gamma 1");
  ExpectUniformImage("a.exr", kGrayLevel);
  RenderScene(MakeTexturedScene("gray.ppm", "b.exr"), "--gamma 2");
  ExpectUniformImage("b.exr", kGrayLevel * kGrayLevel);
}

TEST_F(TextureGamma, EachOutputImageDecodesWithItsOwnGamma) {
  // The texture is captured directly, in an array, and by a nested function. In the last color, a
  // stack depth that depends on `u` makes the interpreter run the function.
  for (const char* color : {"t u v texel", "list 0 get u v texel", "u v lookup apply",
                            "u 0.5 lessf { 1 } { } if t u v texel"}) {
    SCOPED_TRACE(color);
    RenderScene(R"("gray.ppm" image /t [ t ] /list { /y /x t x y texel } /lookup)" +
                MakeFlatScene(color, "a.ppm") + MakeFlatScene(color, "b.exr") +
                MakeFlatScene(color, "c.png"));
    ExpectUniformImage("a.ppm", kGrayLevel);
    ExpectUniformImage("b.exr", kGrayUnderSrgb);
    ExpectUniformImage("c.png", kGrayLevel);
  }
}

TEST_F(TextureGamma, TexelOutsideSurfaceFunctionDecodesOnlyWithExplicitGamma) {
  const std::string scene =
      R"("gray.ppm" image 0.5 0.5 texel /color)" + MakeFlatScene("color", "a.exr");
  RenderScene(scene);
  ExpectUniformImage("a.exr", kGrayLevel);
  RenderScene(scene, "--gamma srgb");
  ExpectUniformImage("a.exr", kGrayUnderSrgb);
}

TEST_F(TextureGamma, ExrTextureIsNotDecoded) {
  RenderScene(MakeFlatScene("0.5 0.5 0.5 point", "half.exr"));
  RenderScene(MakeTexturedScene("half.exr", "a.exr"));
  ExpectUniformImage("a.exr", 0.5);
}

TEST_F(TextureGamma, ExplicitDefaultProducesIdenticalFile) {
  for (const auto& [name, option] : {std::pair("a.exr", "--gamma srgb"), {"a.png", "--gamma 1"}}) {
    RenderScene(MakeTexturedScene("gray.ppm", name));
    const std::string expected = directory_.ReadContents(name);
    RenderScene(MakeTexturedScene("gray.ppm", name), option);
    EXPECT_EQ(directory_.ReadContents(name), expected) << name;
  }
}

TEST_F(TextureGamma, FilterKeepsLargestSamplesFinite) {
  RenderScene(MakeFlatScene("u 0.5 lessf { 3.4e38 } { -3.4e38 } if 3.4e38 0.25 point", "large.exr"),
              "--float");
  proto::TextureSource source;
  source.set_file_contents(directory_.ReadContents("large.exr"));
  const std::shared_ptr<const image::Texture> texture = image::Texture::Decode(source).value();
  const float largest_sample = texture->bitmap.rgb[1];
  ASSERT_GE(largest_sample, 1e30F);
  for (int step = 0; step <= 64; ++step) {
    const math::Vector3 color = SampleColor(*texture, step / 64.0, step / 50.0);
    EXPECT_LE(std::abs(color.x), largest_sample);
    EXPECT_EQ(color.y, largest_sample);
    EXPECT_EQ(color.z, 0.25);
  }
  EXPECT_EQ(SampleColor(*texture, 0.5, 0.5).x, 0);
}

TEST(TextureVariants, DecodeEachLevel) {
  proto::TextureSource source;
  source.set_file_contents("P3 1 1 255  1 128 255");
  source.mutable_gamma()->set_srgb(true);
  const math::Vector3 srgb = SampleColor(*image::Texture::Decode(source).value(), 0.5, 0.5);
  EXPECT_NEAR(srgb.x, 0.000303527, 1e-6);
  EXPECT_NEAR(srgb.y, kGrayUnderSrgb, 1e-6);
  EXPECT_NEAR(srgb.z, 1, 1e-6);

  source.set_file_contents("P3 1 1 5  0 1 5");
  source.mutable_gamma()->set_exponent(2);
  const math::Vector3 squared = SampleColor(*image::Texture::Decode(source).value(), 0.5, 0.5);
  EXPECT_EQ(squared.x, 0);
  EXPECT_NEAR(squared.y, 0.04, 1e-6);
}

TEST(TextureVariants, ShareOneBitmap) {
  const auto program =
      CompileGml(MakeTexturedScene("gray.ppm", "a.ppm") + MakeTexturedScene("gray.ppm", "b.exr") +
                     MakeTexturedScene("gray.ppm", "c.exr"),
                 {{"gray.ppm", kGrayTexture}})
          .value();
  const proto::JobOptions options;
  job::Evaluator evaluator(*program, options);
  const auto get_next_texture = [&] {
    return evaluator.EvaluateNextRequest().value()->scene->scene().textures.at(0);
  };
  const auto linear = get_next_texture();
  const auto srgb = get_next_texture();
  EXPECT_EQ(&linear->bitmap, &srgb->bitmap);
  EXPECT_NE(linear->digest, srgb->digest);
  EXPECT_EQ(get_next_texture(), srgb);
}

}  // namespace
}  // namespace tessera::test
