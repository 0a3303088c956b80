// End-to-end tests of the display transform, motion blur, compositing metadata and denoising.

#include <ImfChannelList.h>
#include <ImfFrameBuffer.h>
#include <ImfHeader.h>
#include <ImfInputFile.h>
#include <ImfStandardAttributes.h>
#include <ImfStringAttribute.h>
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <numeric>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "common/image/bitmap.h"
#include "common/image/codec/image_validation.h"
#include "common/system/environment.h"
#include "tests/support/cluster_fixture.h"

namespace tessera::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kMatte = "{ /v /u /face 0.5 0.5 0.5 point 1.0 0.0 1.0 } /matte ";

// A sphere on a floor, under a spherical light and a sky.
constexpr const char* kNoisyScene = R"(
    { /v /u /face 0.5 0.5 0.5 point 1.0 0.0 1.0 } /matte
    matte plane 0.0 -1.0 0.0 translate matte sphere 0.0 0.0 2.0 translate "a \ ball" label union
    matte sphere 0.8 uscale 3.0 3.0 0.0 translate 30.0 20.0 10.0 point emission union /solid
    0.0 0.0 0.0 point [ 4 pathtracer { /direction 0.2 0.3 0.4 point } background ] solid
    4 60.0 48 40 "a.png" render)";

class FilmOutput : public ClusterFixture {
 protected:
  void WriteScene(const std::string& text) const { temp_directory_.WriteFile("scene.gml", text); }

  // The image has only a background of `color`.
  void WriteUniformScene(const std::string& color, const std::string& lights = "") const {
    WriteScene(
        fmt::format("0.0 0.0 0.0 point [ {{ /direction {} point }} background {} ] {} matte sphere "
                    "0.0 0.0 -9.0 translate 0 60.0 32 32 \"a.png\" render",
                    color, lights, kMatte));
  }

  ProcessResult RunRender(const std::string& options) const {
    return RunShell(temp_directory_, "tessera render scene.gml " + options);
  }

  std::string RenderFile(const std::string& name, const std::string& options = "") const {
    const ProcessResult result = RunRender("-o " + name + " " + options);
    EXPECT_EQ(result.exit_code, 0) << result.err;
    return temp_directory_.ReadContents(name);
  }

  image::Bitmap RenderBitmap(const std::string& name, const std::string& options = "") const {
    return image::ReadBitmap(RenderFile(name, options)).value();
  }

  std::vector<int> RenderFirstPixel(const std::string& options) const {
    const std::vector<float> rgb = RenderBitmap("a.png", options).rgb;
    std::vector<int> bytes(3);
    for (int i = 0; i < 3; ++i) bytes[i] = static_cast<int>(std::lround(rgb[i] * 255));
    return bytes;
  }

  std::vector<float> ReadExrChannel(const std::string& name, const char* channel) const {
    Imf::InputFile file((temp_directory_ / name).c_str());
    EXPECT_NE(file.header().channels().findChannel(channel), nullptr) << channel;
    const Imath::Box2i window = file.header().dataWindow();
    std::vector<float> samples((window.size().x + size_t{1}) * (window.size().y + 1));
    Imf::FrameBuffer buffer;
    buffer.insert(channel, Imf::Slice::Make(Imf::FLOAT, samples.data(), window));
    file.setFrameBuffer(buffer);
    file.readPixels(window.min.y, window.max.y);
    return samples;
  }

  Imf::Header ReadExrHeader(const std::string& name) const {
    return Imf::InputFile((temp_directory_ / name).c_str()).header();
  }
};

TEST_F(FilmOutput, ClampAntialiasesOverbrightEdge) {
  WriteScene(
      "1.0 1.0 1.0 point [ ] { /v /u /face 20.0 20.0 20.0 point 1.0 0.0 1.0 } cube "
      "-1.0 -0.5 0.0 translate 1 10.0 1 1 \"a.png\" render");
  EXPECT_THAT(RenderFirstPixel("--samples 4"), ElementsAre(255, 255, 255));
  EXPECT_THAT(RenderFirstPixel("--samples 4 --clamp 1"), ElementsAre(128, 128, 128));
}

TEST_F(FilmOutput, AppliesExposureAndThenToneMapping) {
  WriteUniformScene("0.6 0.3 0.14");
  EXPECT_THAT(RenderFirstPixel("--exposure -2"), ElementsAre(38, 19, 9));
  // Below the start of compression, 0.04 is subtracted.
  EXPECT_THAT(RenderFirstPixel("--tonemap neutral"), ElementsAre(143, 66, 26));
  // The peak of 2.36 becomes 0.9687, and 17.27% of the color becomes white.
  EXPECT_THAT(RenderFirstPixel("--tonemap neutral --exposure 2"), ElementsAre(247, 143, 88));
  EXPECT_EQ(RenderFile("a.exr", "--tonemap neutral --exposure 2"), RenderFile("b.exr"));
}

TEST_F(FilmOutput, DithersPathTracedImagesWithoutBias) {
  WriteUniformScene("0.3 0.0 1.0", "1 pathtracer");
  const std::vector<float> rgb = RenderBitmap("a.png", "--gamma 1 --tonemap none").rgb;
  double red_sum = 0;
  for (size_t i = 0; i < rgb.size(); i += 3) {
    ASSERT_NEAR(rgb[i] * 255, 76.5, 0.501);
    ASSERT_EQ(rgb[i + 1], 0);
    ASSERT_EQ(rgb[i + 2], 1);
    red_sum += rgb[i] * 255;
  }
  EXPECT_NEAR(red_sum / (32 * 32), 76.5, 0.02);
  EXPECT_EQ(RenderFile("a.png"), RenderFile("b.png", "--gamma srgb --tonemap neutral"));
}

TEST_F(FilmOutput, TransparentPngHasStraightAlpha) {
  WriteScene(std::string(kMatte) +
             "1.0 1.0 1.0 point [ { /direction 1.0 0.0 0.0 point } background ] matte cube "
             "-1.0 -0.5 0.0 translate 0 10.0 3 1 \"a.png\" render");
  const image::Bitmap bitmap = RenderBitmap("a.png", "--samples 4 --transparent");
  constexpr float kHalf = 128.0F / 255;
  EXPECT_THAT(bitmap.alpha, testing::Pointwise(testing::FloatEq(), {1.0F, kHalf, 0.0F}));
  EXPECT_FLOAT_EQ(bitmap.rgb[0], kHalf);
  EXPECT_FLOAT_EQ(bitmap.rgb[3], kHalf);
  EXPECT_EQ(bitmap.rgb[6], 0);
}

TEST_F(FilmOutput, VideoDoesNotDependOnImageFormat) {
  WriteScene(kNoisyScene);
  const std::string options = "--frames 1-2 --exposure 1 --video ";
  ASSERT_EQ(RunRender(options + "png.mp4").exit_code, 0);
  ASSERT_EQ(RunRender(options + "exr.mp4 --format exr --float").exit_code, 0);
  EXPECT_TRUE(temp_directory_.ReadContents("png.mp4") == temp_directory_.ReadContents("exr.mp4"));
}

TEST_F(FilmOutput, NoiseDependsOnSeedAndFrame) {
  WriteScene(kNoisyScene);
  std::set<std::vector<float>> images;
  for (const char* options : {"--frames 1", "--frames 1 --seed 1", "--frames 2"}) {
    ASSERT_EQ(RunRender(std::string(options) + " -o '{name}#.png'").exit_code, 0);
    for (const char* name : {"a1.png", "a2.png"}) {
      if (const auto bitmap = image::ReadBitmap(temp_directory_.ReadContents(name)); bitmap.ok())
        images.insert(bitmap->rgb);
    }
  }
  EXPECT_EQ(images.size(), 3);
}

TEST_F(FilmOutput, SmallImageDoesNotDependOnThreads) {
  WriteScene(kNoisyScene);
  for (const std::string options :
       {"--integrator whitted --samples 100", "--samples 300", "--samples 300 --noise 0.05"}) {
    EXPECT_TRUE(RenderFile("a.exr", options + " --size 11x9 --float --threads 1") ==
                RenderFile("b.exr", options + " --size 11x9 --float --threads 5"))
        << options;
  }
}

TEST_F(FilmOutput, MotionBlurAveragesShutterSteps) {
  // The wall's edge crosses pixels 4 to 7 while the shutter is open.
  WriteScene(std::string(kMatte) +
             "1.0 1.0 1.0 point [ 1.0 orthographic ] matte cube 9.0 2.0 1.0 scale "
             "time 192.0 mulf 9.0 subf -1.0 1.0 translate 0 60.0 8 1 \"a.exr\" render");
  for (const std::string integrator : {"whitted", "path"}) {
    const std::string options = "--shutter 0.5 --samples 1024 --integrator " + integrator;
    const std::string file = RenderFile("a.exr", options);
    EXPECT_THAT(ReadExrChannel("a.exr", "A"),
                testing::Pointwise(testing::FloatNear(0.03F),
                                   {1.0F, 1.0F, 1.0F, 1.0F, 0.875F, 0.625F, 0.375F, 0.125F}));
    EXPECT_TRUE(RenderFile("b.exr", options + " --local-workers 2") == file) << integrator;
  }
}

TEST_F(FilmOutput, IdIsStableWhenAnotherSolidAppears) {
  WriteScene(std::string(kMatte) + R"(
      matte cube -1.5 -0.5 1.0 translate
      frame 2 lessi { } { /left matte cube -0.5 -0.5 1.0 translate left union } if
      matte cube 0.5 -0.5 1.0 translate union /solid
      1.0 1.0 1.0 point [ 1.0 orthographic ] solid 0 60.0 3 1 "a.exr" render)");
  ASSERT_EQ(RunRender("--frames 1-2 --aov id").exit_code, 0);
  const std::vector<float> ids = ReadExrChannel("a.0002.exr", "id");
  EXPECT_EQ(std::set(ids.begin(), ids.end()).size(), 3);
  EXPECT_THAT(ReadExrChannel("a.0001.exr", "id"), ElementsAre(ids[0], 0, ids[2]));
  EXPECT_EQ(ReadExrHeader("a.0001.exr").channels()["id"].type, Imf::FLOAT);
}

TEST_F(FilmOutput, CryptomatteListsLabelsNodesAndMaterials) {
  temp_directory_.WriteFile("quad.mtl", "newmtl bunny\nKd 1 0 0\n");
  temp_directory_.WriteFile("quad.obj",
                            "mtllib quad.mtl\no panel\nusemtl bunny\n"
                            "v -9 -9 -2\nv 0 -9 -2\nv 0 9 -2\nv -9 9 -2\nf 1 2 3 4\n");
  WriteScene(std::string(kMatte) +
             R"(1.0 1.0 1.0 point [ 1.0 orthographic ] "quad.obj" model
                matte cube 0.0 -0.5 1.0 translate "bunny" label union 0 60.0 2 1 "a.exr" render)");
  RenderFile("a.exr", "--aov cryptomatte");
  const Imf::Header header = ReadExrHeader("a.exr");
  const auto get_attribute = [&](const std::string& name) {
    return header.typedAttribute<Imf::StringAttribute>("cryptomatte/" + name).value();
  };
  // A key is the start of the hash of its layer's name.
  EXPECT_EQ(get_attribute("3ae39a5/name"), "CryptoObject");
  EXPECT_EQ(get_attribute("3ae39a5/hash"), "MurmurHash3_32");
  EXPECT_EQ(get_attribute("3ae39a5/conversion"), "uint32_to_float32");
  EXPECT_EQ(get_attribute("be359d6/name"), "CryptoMaterial");
  EXPECT_EQ(get_attribute("be359d6/manifest"), R"({"bunny":"13851a76","default":"42c9679f"})");

  const auto format_id = [&](const char* channel, int x) {
    return fmt::format("{:08x}", std::bit_cast<uint32_t>(ReadExrChannel("a.exr", channel)[x]));
  };
  EXPECT_THAT(get_attribute("3ae39a5/manifest"),
              HasSubstr(R"("panel":")" + format_id("CryptoObject00.R", 0)));
  EXPECT_EQ(format_id("CryptoObject00.R", 1), "13851a76");
  EXPECT_EQ(format_id("CryptoMaterial00.R", 0), "13851a76");
  EXPECT_TRUE(image::InspectImageFile(temp_directory_ / "a.exr").is_intact);
}

TEST_F(FilmOutput, OrthographicExrProjectsInParallel) {
  WriteUniformScene("0.0 0.0 0.0", "4.0 orthographic");
  RenderFile("a.exr", "--size 16x8");
  const Imf::Header header = ReadExrHeader("a.exr");
  EXPECT_EQ(header.screenWindowWidth(), 8);
  const Imath::V3f corner = Imath::V3f(4, 2, 77) * Imf::worldToNDC(header);
  EXPECT_EQ(corner.x, 1);
  EXPECT_EQ(corner.y, 0);
}

TEST_F(FilmOutput, RejectsInvalidOptions) {
  WriteUniformScene("0.0 0.0 0.0");
  for (const auto& [options, message] :
       {std::pair("--samples 4097", "the Whitted integrator's limit of 4096"),
        {"--noise 0.1", "--noise needs the path integrator"},
        {"--show indirect", "needs the path integrator"},
        {"--show cryptomatte", "but found cryptomatte"},
        {"--show depth --denoise", "excludes"},
        {"--noise nan", "expected a number from 0 to 1"},
        {"--clamp 0", "expected a number from"},
        {"--exposure 65", "expected a number from -64 to 64"},
        {"--seed=-1", "expected an integer from 0 to 4294967295"}}) {
    const ProcessResult result = RunRender(options);
    EXPECT_NE(result.exit_code, 0) << options;
    EXPECT_THAT(result.err, HasSubstr(message));
  }
  const ProcessResult result =
      RunShell(temp_directory_, "TESSERA_DENOISER=/missing.so tessera render scene.gml --denoise");
  EXPECT_THAT(result.err, HasSubstr("--denoise needs Open Image Denoise"));
  EXPECT_FALSE(std::filesystem::exists(temp_directory_ / "a.png"));
}

class Denoising : public FilmOutput {
 protected:
  void SetUp() override {
    if (sys::GetEnvironmentVariable("TESSERA_DENOISER").empty())
      GTEST_SKIP() << "TESSERA_DENOISER is not set";
    WriteScene(kNoisyScene);
  }
};

double ComputeRmsError(const image::Bitmap& actual, const image::Bitmap& expected) {
  EXPECT_EQ(actual.rgb.size(), expected.rgb.size());
  const double sum =
      std::transform_reduce(actual.rgb.begin(), actual.rgb.end(), expected.rgb.begin(), 0.0,
                            std::plus(), [](double a, double b) { return (a - b) * (a - b); });
  return std::sqrt(sum / static_cast<double>(actual.rgb.size()));
}

TEST_F(Denoising, ReducesErrorInEachFormat) {
  for (const std::string extension : {".png", ".ppm", ".exr"}) {
    const std::string region = "--region 3,20,40,19";
    const image::Bitmap reference =
        RenderBitmap("reference" + extension, region + " --samples 256");
    const image::Bitmap denoised = RenderBitmap("denoised" + extension, region + " --denoise");
    EXPECT_EQ(denoised.is_linear, extension == ".exr");
    EXPECT_LT(ComputeRmsError(denoised, reference),
              0.7 * ComputeRmsError(RenderBitmap("noisy" + extension, region), reference));
  }
}

TEST_F(Denoising, KeepsRequestedPassesAndMetadata) {
  const std::string options = "--aov depth,cryptomatte --compression none --transparent";
  RenderFile("noisy.exr", options);
  RenderFile("denoised.exr", options + " --denoise");
  for (const char* channel : {"A", "Z", "CryptoObject00.G"})
    EXPECT_EQ(ReadExrChannel("denoised.exr", channel), ReadExrChannel("noisy.exr", channel));
  EXPECT_EQ(ReadExrChannel("denoised.exr", "R").front(), 0);
  const Imf::Header expected = ReadExrHeader("noisy.exr");
  const Imf::Header actual = ReadExrHeader("denoised.exr");
  EXPECT_TRUE(actual.channels() == expected.channels());
  EXPECT_EQ(actual.compression(), Imf::NO_COMPRESSION);
  EXPECT_EQ(Imf::worldToNDC(actual), Imf::worldToNDC(expected));
  EXPECT_THAT(actual.typedAttribute<Imf::StringAttribute>("cryptomatte/3ae39a5/manifest").value(),
              HasSubstr(R"("a \\ ball")"));
}

TEST_F(Denoising, WaitWritesSameFileAsRenderAndResumeKeepsIt) {
  const auto worker = StartWorker("worker");
  const ProcessResult result = RunTessera({"wait", SubmitJob({"--denoise"}), "--out-dir", "out"});
  ASSERT_EQ(result.exit_code, 0) << result.err;
  EXPECT_TRUE(temp_directory_.ReadContents("out/a.png") == RenderFile("a.png", "--denoise"));

  const auto write_time = std::filesystem::last_write_time(temp_directory_ / "a.png");
  const std::string denoised = RenderFile("a.png", "--denoise --resume");
  EXPECT_TRUE(std::filesystem::last_write_time(temp_directory_ / "a.png") == write_time);
  EXPECT_FALSE(RenderFile("a.png", "--resume") == denoised);
}

}  // namespace
}  // namespace tessera::test
