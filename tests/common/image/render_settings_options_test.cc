// End-to-end tests of the command-line options that set RenderSettings.

#include <ImfChannelList.h>
#include <ImfHeader.h>
#include <ImfInputFile.h>
#include <ImfIntAttribute.h>
#include <ImfRgbaFile.h>
#include <ImfStandardAttributes.h>
#include <gmock/gmock.h>

#include <cmath>
#include <numbers>
#include <string>
#include <tuple>
#include <vector>

#include "common/image/bitmap.h"
#include "common/image/format.h"
#include "tests/common/extended_scene.h"
#include "tests/support/process.h"
#include "tests/support/scenes.h"

namespace tessera::test {
namespace {

using testing::HasSubstr;

class RenderSettingsOptions : public testing::Test {
 protected:
  RenderSettingsOptions() {
    directory_.WriteFile("texture.ppm", kTexturePpm);
    directory_.WriteFile("scene.gml", MakeExtendedScene("a.ppm"));
  }

  ProcessResult RunRender(const std::string& options) {
    return RunShell(directory_, "tessera render scene.gml " + options);
  }

  image::Bitmap RenderBitmap(const std::string& file, const std::string& options = "") {
    const ProcessResult result = RunRender("-o " + file + " " + options);
    EXPECT_EQ(result.exit_code, 0) << result.err;
    const std::string bytes = directory_.ReadContents(file);
    EXPECT_EQ(image::DetectFormatFromSignature(bytes), image::DetectFormatFromName(file));
    return image::ReadBitmap(bytes).value_or(image::Bitmap());
  }

  TempDirectory directory_;
};

TEST_F(RenderSettingsOptions, RegionEqualsCropOfFullImage) {
  for (const char* file : {"a.ppm", "a.exr"}) {
    const image::Bitmap full_image = RenderBitmap(file, "--samples 3");
    std::vector<float> expected;
    for (int y = 5; y < 46; ++y) {
      const auto row = full_image.rgb.begin() + 3 * (y * full_image.width + 3);
      expected.insert(expected.end(), row, row + 3 * 70);
    }
    EXPECT_EQ(RenderBitmap(file, "--samples 3 --region 3,5,70,41").rgb, expected);
  }
  const Imf::InputFile file((directory_ / "a.exr").c_str());
  EXPECT_EQ(file.header().dataWindow(), Imath::Box2i({3, 5}, {72, 45}));
  EXPECT_EQ(file.header().displayWindow(), Imath::Box2i({0, 0}, {100, 58}));
}

TEST_F(RenderSettingsOptions, EncodingOptionsPreservePixels) {
  EXPECT_EQ(RenderBitmap("a.ppm", "--plain").rgb, RenderBitmap("b.ppm").rgb);
  EXPECT_THAT(directory_.ReadContents("a.ppm"), testing::StartsWith("P3\n"));
  EXPECT_EQ(RenderBitmap("a.exr", "--compression none").rgb, RenderBitmap("b.exr").rgb);
  EXPECT_EQ(Imf::InputFile((directory_ / "a.exr").c_str()).header().compression(),
            Imf::NO_COMPRESSION);
}

TEST_F(RenderSettingsOptions, HalfSamplesAreRoundedToNearest) {
  std::vector<float> floats = RenderBitmap("a.exr", "--float").rgb;
  const std::vector<float> halves = RenderBitmap("b.exr").rgb;
  EXPECT_NE(floats, halves);
  for (float& value : floats) value = half(value);
  EXPECT_EQ(floats, halves);
}

TEST_F(RenderSettingsOptions, ExrStoresAovChannelsAndCameraMatrices) {
  RenderBitmap("a.exr", "--aov id,depth,normal,position,uv,albedo --samples 4");
  const Imf::InputFile file((directory_ / "a.exr").c_str());
  const Imf::Header& header = file.header();
  std::string channels;
  for (auto channel = header.channels().begin(); channel != header.channels().end(); ++channel) {
    channels += fmt::format("{}:{} ", channel.name(), "uhf"[channel.channel().type]);
  }
  EXPECT_EQ(channels,
            "A:h B:h G:h N.X:h N.Y:h N.Z:h P.X:f P.Y:f P.Z:f R:h Z:f albedo.B:h albedo.G:h "
            "albedo.R:h id:f uv.U:f uv.V:f ");
  EXPECT_EQ(header.typedAttribute<Imf::IntAttribute>("tessera/samples").value(), 4);

  const Imath::M44f camera_from_world = Imf::worldToCamera(header);
  EXPECT_LT((Imath::V3f(1, 2.5, -5) * camera_from_world).length(), 1e-5);
  const float half_screen_width = std::tan(std::numbers::pi_v<float> / 6);
  const Imath::V3f top_right = Imath::V3f(half_screen_width, half_screen_width * 59 / 101, 1) * 7 *
                               camera_from_world.inverse() * Imf::worldToNDC(header);
  EXPECT_NEAR(top_right.x, 1, 1e-5);
  EXPECT_NEAR(top_right.y, 0, 1e-5);
}

TEST_F(RenderSettingsOptions, TextureRoundTripsWithAnyGamma) {
  std::string ramp = "P6 16 16 255 ";
  for (int i = 0; i < 3 * 256; ++i) ramp += static_cast<char>(i * 7);
  directory_.WriteFile("ramp.ppm", ramp);
  directory_.WriteFile(
      "scene.gml",
      R"(1.0 1.0 1.0 point [ ] { /v /u /face "ramp.ppm" image u v texel 1.0 0.0 1.0 } cube
                                 2.0 uscale -1.0 -1.0 0.0 translate 0 90.0 16 16 "a" render)");
  for (const char* gamma : {"1", "srgb", "2.2"}) {
    EXPECT_EQ(RenderBitmap("a.ppm", std::string("--gamma ") + gamma).rgb,
              image::ReadBitmap(ramp)->rgb)
        << gamma;
  }
}

TEST_F(RenderSettingsOptions, AppliesGammaAndDisplayPass) {
  directory_.WriteFile("scene.gml", MakeSphereScene("a", "{ 0.25 0.25 0.25 point 1.0 0.0 1.0 }"));
  EXPECT_EQ(RenderBitmap("a.ppm", "--size 1x1 --gamma 2.5").rgb[0], 146.0F / 255);
  EXPECT_THAT(RenderBitmap("a.exr", "--size 1x1 --show normal").rgb,
              testing::ElementsAre(0.5, 0.5, 0));
  EXPECT_FLOAT_EQ(RenderBitmap("a.exr", "--size 1x1 --show depth --float").rgb[0], 5.0F / 7);
}

TEST_F(RenderSettingsOptions, LocalStandardLibraryOverridesBuiltIn) {
  directory_.WriteFile("std.ins", "local");
  EXPECT_THAT(RunRender("").err, testing::StartsWith("std.ins:1:1: error: `local`"));
}

TEST_F(RenderSettingsOptions, RejectsInvalidOptionsWithoutWritingFiles) {
  for (const auto& [options, expected_exit_code, expected_message] :
       std::vector<std::tuple<std::string, int, std::string>>{
           {"--aov depth", 1, "--aov needs an EXR"},
           {"--plain -o a.png", 1, "--plain needs a PPM"},
           {"--region 100,0,2,2", 1, "not within the image, which is 101x59"},
           {"--region 0,0,0,2", 1, "not within the image"},
           {"--region 1,2,3", 2, "expected X,Y,WIDTH,HEIGHT"},
           {"--aov depth,color", 2, "but found color"},
           {"--gamma 0", 2, "from 0.1 to 10"},
           {"--samples 0", 2, "from 1 to"}}) {
    const ProcessResult result = RunRender(options);
    EXPECT_EQ(result.exit_code, expected_exit_code) << options;
    EXPECT_THAT(result.err, HasSubstr(expected_message));
  }
  EXPECT_EQ(directory_.ListFiles().size(), 2);
}

}  // namespace
}  // namespace tessera::test
