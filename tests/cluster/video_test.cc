#include <gmock/gmock.h>

#include <filesystem>
#include <string>

#include "tests/support/cluster_fixture.h"
#include "tests/support/scenes.h"

namespace tessera::test {
namespace {

using testing::HasSubstr;

class Video : public ClusterFixture {
 protected:
  ProcessResult RenderLocally(const std::string& options) const {
    return RunShell(temp_directory_, "tessera render scene.gml " + options);
  }
  std::string ProbeStream(const std::string& entries, const std::string& name) const {
    return RunShell(temp_directory_,
                    fmt::format("ffprobe -v error -show_entries stream={} -of csv=p=0 {}", entries,
                                name))
        .out;
  }
};

TEST_F(Video, RejectsFrameThatIsReplacedOrCorruptedDuringRun) {
  temp_directory_.WriteFile("scene.gml", MakeMovingSphereScene("a.ppm"));
  for (const bool is_replaced : {true, false}) {
    // Frame 1 is kept. Without a worker, the run then blocks on frame 2, whose file is open.
    std::filesystem::remove_all(temp_directory_ / "out");
    ASSERT_EQ(RenderLocally("--out-dir out --frames 1").exit_code, 0);
    const auto client = StartRender("out", {"--frames", "1-2", "--resume", "--video", "a.mp4"});
    ASSERT_TRUE(WaitUntil([&] { return temp_directory_.ListFiles("out").size() == 2; }));
    if (is_replaced) {
      ASSERT_EQ(RenderLocally("--out-dir out --frames 1 --fov 50").exit_code, 0);
    } else {
      temp_directory_.WriteFile(
          "out/a.0001.ppm", temp_directory_.ReadContents("out/a.0001.ppm").replace(999, 3, "xyz"));
    }
    const auto worker = StartWorker(is_replaced ? "first" : "second");
    const ProcessResult result = client->Wait();
    EXPECT_EQ(result.exit_code, 1);
    EXPECT_THAT(result.err, HasSubstr(is_replaced ? "out/a.0001.ppm has been replaced"
                                                  : "out/a.0001.ppm is corrupt"));
    EXPECT_FALSE(std::filesystem::exists(temp_directory_ / "a.mp4"));
  }
}

TEST_F(Video, HasExactFractionalRateAndColorTags) {
  temp_directory_.WriteFile("scene.gml", MakeMovingSphereScene());
  for (const std::string name : {"a.mp4", "a.webm"}) {
    const ProcessResult result = RenderLocally("--frames 1-3 --fps 30000/1001 --video " + name);
    ASSERT_EQ(result.exit_code, 0) << result.err;
    EXPECT_EQ(ProbeStream("r_frame_rate", name), "30000/1001\n");
    EXPECT_EQ(ProbeStream("color_range,color_space,color_transfer,color_primaries", name),
              "tv,bt709,iec61966-2-1,bt709\n");
  }
  for (const std::string rate : {"1/0", "0/1", "1/", "1/2/3", "-1/-1", "nan", "0"}) {
    EXPECT_EQ(RenderLocally("--fps=" + rate).exit_code, 2) << rate;
  }
}

TEST_F(Video, EncodesExrFramesAsSrgbByDefault) {
  temp_directory_.WriteFile("scene.gml",
                            MakeSphereScene("a.exr", "{ 0.5 0.5 0.5 point 1.0 0.0 1.0 }"));
  const auto measure_gray = [&](const std::string& options) {
    EXPECT_EQ(RenderLocally("--fov 10 --video a.mp4 " + options).exit_code, 0);
    return static_cast<uint8_t>(
        RunShell(temp_directory_, "ffmpeg -v error -i a.mp4 -f rawvideo -pix_fmt gray -")
            .out.at(0));
  };
  EXPECT_NEAR(measure_gray(""), 188, 2);
  EXPECT_NEAR(measure_gray("--gamma 1"), 128, 2);
}

}  // namespace
}  // namespace tessera::test
