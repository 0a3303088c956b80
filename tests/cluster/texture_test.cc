#include "common/image/texture.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <string>
#include <tuple>

#include "common/image/reader/exr_reader.h"
#include "tests/common/textured_scene.h"
#include "tests/support/cluster_fixture.h"

namespace tessera::test {
namespace {

class ClusterTextures : public ClusterFixture {
 protected:
  ClusterTextures() {
    temp_directory_.WriteFile("gray.ppm", kGrayTexture);
    std::filesystem::copy_file(GetSourceDirectory() / "tests/regressions/dwa_texture.exr",
                               temp_directory_ / "dwa.exr");
  }

  std::string SendRequest(const Command& curl_arguments) const {
    return RunCommand(temp_directory_, Command{"curl", "-sf", "--noproxy", "*"} + curl_arguments)
        .out;
  }
};

std::string FindUrl(const std::string& log) {
  const size_t start = log.find("http://");
  return log.substr(start, log.find('\n', start) - start);
}

TEST_F(ClusterTextures, DwaFileIsSerializedWithoutDwaCompression) {
  proto::TextureSource source;
  source.set_file_contents(temp_directory_.ReadContents("dwa.exr"));
  ASSERT_TRUE(image::IsDwaCompressedExr(source.file_contents()));
  const auto texture = image::Texture::Decode(source).value();
  const std::string serialized = texture->Serialize();

  ASSERT_TRUE(source.ParseFromString(serialized));
  EXPECT_FALSE(image::IsDwaCompressedExr(source.file_contents()));
  const auto received = image::Texture::Deserialize(serialized, texture->digest).value();
  EXPECT_EQ(received->bitmap.width, 32);
  EXPECT_EQ(received->bitmap.rgb, texture->bitmap.rgb);
}

TEST_F(ClusterTextures, ClusterRenderEqualsLocalRender) {
  temp_directory_.WriteFile("scene.gml", MakeTexturedScene("dwa.exr", "a.exr") +
                                             MakeTexturedScene("gray.ppm", "b.ppm") +
                                             MakeTexturedScene("gray.ppm", "c.exr"));
  const auto worker = StartWorker("worker");
  for (const Command& options : {Command{"--size", "64x64"}, Command{"--gamma", "1"}}) {
    const std::string expected = RenderLocalDigests(options);
    std::filesystem::remove_all(temp_directory_ / "out");
    EXPECT_EQ(StartRender("out", options)->Wait().exit_code, 0);
    EXPECT_EQ(ListFileDigests("out"), expected) << options[0];
  }
}

// sRGB encodes 0.25 as 137, and a gamma of 1 as 64.
TEST_F(ClusterTextures, DashboardThumbnailUsesGammaOfImage) {
  const auto worker = StartWorker("worker");
  for (const auto& [name, options, expected] :
       {std::tuple("a.exr", Command(), 137), {"a.exr", {"--gamma", "1"}, 64}, {"a.png", {}, 64}}) {
    temp_directory_.WriteFile("scene.gml", MakeFlatScene("0.25 0.25 0.25 point", name));
    const std::string job_id = SubmitJob(options);
    ASSERT_TRUE(WaitForJobState(job_id, "done"));
    const std::string png = SendRequest({fmt::format("{}thumbnail?job={}&frameIndex=0&callIndex=0",
                                                     FindUrl(coordinator_->err()), job_id)});
    EXPECT_NEAR(image::ReadBitmap(png).value().rgb[0] * 255, expected, 0.1) << name;
  }
}

// The red channel is the texture's level 128, and the other two are 0.25.
TEST_F(ClusterTextures, ViewerUsesGammaOfImage) {
  for (const auto& [name, options, expected] : {std::tuple("a.exr", Command(), "\x80\x89\x89"),
                                                {"a.exr", {"--gamma", "1"}, "\x80\x40\x40"},
                                                {"a.png", {}, "\x80\x40\x40"}}) {
    temp_directory_.WriteFile(
        "scene.gml", MakeFlatScene(R"("gray.ppm" image u v texel getx 0.25 0.25 point)", name));
    const Process viewer(temp_directory_,
                         Command{"tessera", "view", "scene.gml", "--no-open"} + options);
    ASSERT_TRUE(WaitUntil([&] { return viewer.out().ends_with('\n'); })) << viewer.err();
    EXPECT_THAT(
        SendRequest({FindUrl(viewer.out()) + "render", "--data", R"({"frame": 0, "callIndex": 0,
        "width": 8, "height": 8, "fov": 50, "depth": 1, "samples": 1, "pass": "", "camera": null,
        "revision": 1, "integrator": "", "exposure": 0, "lensRadius": 0, "focusDistance": 1,
        "wireframes": false, "firstRow": 0, "rowCount": 8})"}),
        testing::EndsWith(expected))
        << name;
  }
}

}  // namespace
}  // namespace tessera::test
