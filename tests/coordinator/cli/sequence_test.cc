#include <gmock/gmock.h>

#include <algorithm>
#include <csignal>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "tests/support/process.h"
#include "tests/support/scenes.h"

namespace tessera::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

// Each test runs both in local mode and with worker processes.
class Sequence : public testing::TestWithParam<const char*> {
 protected:
  Sequence() { directory_.WriteFile("scene.gml", MakeMovingSphereScene()); }

  static std::string MakeCommandLine(const std::string& options) {
    return fmt::format("exec tessera render scene.gml --out-dir out {} {}", GetParam(), options);
  }
  ProcessResult RunRender(const std::string& options) {
    return RunShell(directory_, MakeCommandLine(options));
  }
  // Renders into an empty output directory, and returns the names of the files written.
  std::vector<std::string> RenderAndListFiles(const std::string& options) {
    fs::remove_all(directory_ / "out");
    const ProcessResult result = RunRender(options);
    EXPECT_EQ(result.exit_code, 0) << result.err;
    return ListOutputFiles();
  }
  std::vector<std::string> ListOutputFiles() const { return directory_.ListFiles("out"); }
  std::map<std::string, std::string> ReadOutputFiles() const {
    std::map<std::string, std::string> contents;
    for (const std::string& name : ListOutputFiles())
      contents[name] = directory_.ReadContents("out/" + name);
    return contents;
  }
  // Returns the red, green and blue values at the center of each frame of `video_path`.
  std::vector<int> DecodeFrameColors(const std::string& video_path) const {
    const std::string bytes =
        RunShell(directory_,
                 fmt::format("ffmpeg -v error -i 'file:{}' -vf crop=2:2,scale=1:1:flags="
                             "accurate_rnd+full_chroma_int -f rawvideo -pix_fmt rgb24 -",
                             video_path))
            .out;
    std::vector<int> colors;
    for (const char byte : bytes) colors.push_back(static_cast<uint8_t>(byte));
    return colors;
  }

  TempDirectory directory_;
};

INSTANTIATE_TEST_SUITE_P(, Sequence, testing::Values("", "--local-workers 2"),
                         [](const auto& mode) { return mode.index == 0 ? "Local" : "Workers"; });

TEST_P(Sequence, RendersFrameListAndRejectsInvalidRange) {
  EXPECT_THAT(RenderAndListFiles("--frames 1-11x5,3-2,6 -o '##'"),
              ElementsAre("01", "02", "03", "06", "11"));
  EXPECT_THAT(RenderAndListFiles("--frames -1--2,12345 -o '#'"), ElementsAre("-1", "-2", "12345"));
  fs::remove_all(directory_ / "out");
  for (const char* range : {"1:10", "'1 10'", "1 10", "1-10x0", "1-", "''", "1-9999999"}) {
    EXPECT_EQ(RunRender(std::string("--frames ") + range).exit_code, 2) << range;
  }
  EXPECT_THAT(ListOutputFiles(), IsEmpty());
}

TEST_P(Sequence, InsertsFrameNumberIntoFileName) {
  EXPECT_THAT(RenderAndListFiles("--frames 1-2"),
              ElementsAre("sphere.0001.ppm", "sphere.0002.ppm"));
  EXPECT_THAT(RenderAndListFiles("--frames 1-2 --format exr"),
              ElementsAre("sphere.0001.exr", "sphere.0002.exr"));
  EXPECT_THAT(RenderAndListFiles("--frames 1-2 -o v.1/a"), ElementsAre("v.1/a.0001", "v.1/a.0002"));
  EXPECT_THAT(RenderAndListFiles("--frames 1-2 -o '{name}.png'"),
              ElementsAre("sphere.0001.png", "sphere.0002.png"));
  EXPECT_THAT(RenderAndListFiles("--frames 7"), ElementsAre("sphere.0007.ppm"));
  EXPECT_THAT(RenderAndListFiles("--frames 7 -o a.png"), ElementsAre("a.0007.png"));
  EXPECT_THAT(RenderAndListFiles("--frames 7 -o '%d/50%-%03d-{name}####'"),
              ElementsAre("%d/50%-007-sphere0007"));
  directory_.WriteFile("scene.gml", MakeMovingSphereScene("#%d{name}.ppm"));
  EXPECT_THAT(RenderAndListFiles("--frames 1 -o '{name}.png'"), ElementsAre("#%d{name}.0001.png"));
}

TEST_P(Sequence, FrameAndTimeAreIndependentOfFrameList) {
  directory_.WriteFile(
      "scene.gml", MakeSphereScene("a", "{ frame real 255.0 divf time 0.0 point 1.0 0.0 1.0 }"));
  ASSERT_THAT(RenderAndListFiles("--frames 5-3 --fps 10 --size 1x1 --plain -o '#'"),
              testing::SizeIs(3));
  const std::string frame_4 = directory_.ReadContents("out/4");
  EXPECT_THAT(frame_4, EndsWith("\n4 102 0\n"));
  ASSERT_THAT(RenderAndListFiles("--frames 4 --fps 10 --size 1x1 --plain -o '#'"),
              ElementsAre("4"));
  EXPECT_EQ(directory_.ReadContents("out/4"), frame_4);
}

TEST_P(Sequence, UsesRenderCallIndexWithoutFrameList) {
  directory_.WriteFile("scene.gml",
                       MakeSphereScene("a") + MakeSphereScene("a") + MakeSphereScene("b"));
  EXPECT_THAT(RenderAndListFiles("-o 'f##.png'"), ElementsAre("f00.png", "f01.png", "f02.png"));
}

TEST_P(Sequence, RejectsOutputNameCollisions) {
  directory_.WriteFile("scene.gml",
                       MakeMovingSphereScene("cam.ppm") + MakeMovingSphereScene("cam1.ppm"));
  const ProcessResult one_frame = RunRender("--frames 1-2 -o 'f####.png'");
  EXPECT_EQ(one_frame.exit_code, 1);
  EXPECT_THAT(one_frame.err, HasSubstr("as in -o '{name}.####.png'"));
  const ProcessResult two_frames = RunRender("--frames 2,12 -o '{name}#.png'");
  EXPECT_EQ(two_frames.exit_code, 1);
  EXPECT_THAT(two_frames.err,
              HasSubstr(R"(cam12.png could be number 2 of "cam1" or number 12 of "cam")"));
  EXPECT_THAT(RenderAndListFiles("--frames 2,12 -o '{name}##.png'"), testing::SizeIs(4));
}

TEST_P(Sequence, ReportsFailedFramesAndRendersOthers) {
  directory_.WriteFile(
      "scene.gml",
      "1 frame 2 subi divi\n" +
          MakeSphereScene("a", "{ 1 frame 4 subi divi real 1.0 1.0 point 1.0 0.0 1.0 }") +
          MakeSphereScene("b"));
  const ProcessResult result = RunRender("--frames 1-5 -o '{name}#'");
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.err,
              AllOf(HasSubstr("scene.gml:1:16: error:"), HasSubstr("frame 2 has failed"),
                    HasSubstr("in this surface function"), HasSubstr("frame 4 has failed"),
                    EndsWith("tessera: error: 2 of 5 frames failed: 2,4\n")));
  EXPECT_THAT(ListOutputFiles(), ElementsAre("a1", "a3", "a5", "b1", "b3", "b5"));
}

TEST_P(Sequence, ResumeRendersOnlyTruncatedOrOutdatedFrames) {
  for (const std::string format : {"--plain", "--format ppm", "--format png", "--format exr",
                                   "--format exr --compression none"}) {
    const std::string options = "--frames 1-6 --resume " + format;
    directory_.WriteFile("scene.gml", MakeMovingSphereScene());
    const std::vector<std::string> names = RenderAndListFiles(options);
    const auto expected_files = ReadOutputFiles();
    const uint64_t size = expected_files.at(names[0]).size();
    fs::resize_file(directory_ / ("out/" + names[0]), size - 1);
    fs::resize_file(directory_ / ("out/" + names[1]), size / 2);
    fs::resize_file(directory_ / ("out/" + names[2]), 0);
    fs::remove(directory_ / ("out/" + names[3]));
    EXPECT_THAT(RunRender(options).err, AllOf(HasSubstr("rendered 4 images"), HasSubstr("kept 2")))
        << format;
    EXPECT_TRUE(ReadOutputFiles() == expected_files) << format;

    directory_.WriteFile("scene.gml", "% a comment changes nothing\n frame 5 eqi { " +
                                          MakeSphereScene("sphere.ppm") + " } { " +
                                          MakeMovingSphereScene() + " } if");
    EXPECT_EQ(RunRender(options).out, "out/" + names[4] + "\n") << format;
    EXPECT_THAT(RunRender(options + " --samples 2").err, HasSubstr("rendered 6 images")) << format;
  }
}

TEST_P(Sequence, ResumeKeepsLastRenderCallForDuplicateName) {
  directory_.WriteFile("scene.gml", MakeVariedScene("a") + "\n" + MakeSphereScene("a"));
  for (int iteration = 0; iteration < 2; ++iteration) {
    ASSERT_EQ(RunRender("--resume").exit_code, 0);
    EXPECT_THAT(directory_.ReadContents("out/a"), HasSubstr("\n24 18\n"));
  }
}

TEST_P(Sequence, SigintLeavesOnlyCompleteFiles) {
  Process process(directory_, {"sh", "-c", MakeCommandLine("--frames 1-100000 --samples 16")});
  ASSERT_TRUE(WaitUntil([&] { return std::ranges::count(process.out(), '\n') >= 10; }));
  process.SendSignal(SIGINT);
  EXPECT_EQ(process.Wait().exit_code, 128 + SIGINT);
  std::string frames;
  for (const std::string& name : ListOutputFiles()) {
    ASSERT_THAT(name, StartsWith("sphere."));
    frames += (frames.empty() ? "" : ",") + name.substr(7, 4);
  }
  EXPECT_THAT(RunRender("--samples 16 --resume --frames " + frames).err,
              HasSubstr("rendered 0 images"));
}

TEST_P(Sequence, ResumeRemovesOnlyOrphanedPartialFiles) {
  directory_.WriteFile("slow.gml", MakeSlowScene());
  Process other_render(
      directory_, {"tessera", "render", "slow.gml", "--out-dir", "out", "--size", "8000x8000"});
  ASSERT_TRUE(WaitUntil(
      [&] { return !ReadOutputFiles().empty() && !ReadOutputFiles().begin()->second.empty(); }));
  other_render.SendSignal(SIGSTOP);
  ASSERT_EQ(RunRender("--resume").exit_code, 0);
  EXPECT_THAT(ListOutputFiles(), ElementsAre(EndsWith(".part"), "sphere.ppm"));
  other_render.SendSignal(SIGKILL);
  other_render.Wait();
  ASSERT_EQ(RunRender("--resume").exit_code, 0);
  EXPECT_THAT(ListOutputFiles(), ElementsAre("sphere.ppm"));
}

TEST_P(Sequence, WriteErrorAtAnyOffsetLeavesDirectoryUnchanged) {
  directory_.WriteFile("scene.gml", MakeVariedScene());
  for (const std::string name : {"a.ppm", "a.png", "a.exr"}) {
    ASSERT_THAT(RenderAndListFiles("-o " + name), ElementsAre(name));
    const std::string old_contents = directory_.ReadContents("out/" + name);
    for (const size_t max_bytes : {size_t{0}, old_contents.size() / 2, old_contents.size() - 1}) {
      for (const std::string& target : {name, "new-" + name}) {
        // RLIMIT_FSIZE would also apply to a log file, so the output goes through a pipe.
        const ProcessResult result = RunShell(
            directory_, fmt::format("(prlimit --fsize={} sh -c '{}'; echo status $?) 2>&1 | cat",
                                    max_bytes, MakeCommandLine("-o " + target)));
        EXPECT_THAT(result.out,
                    EndsWith("cannot write out/" + target + ": File too large\nstatus 1\n"));
      }
      EXPECT_THAT(ListOutputFiles(), ElementsAre(name));
      EXPECT_TRUE(directory_.ReadContents("out/" + name) == old_contents);
    }
  }
}

TEST_P(Sequence, VideoPreservesColorsOfEachImageFormat) {
  directory_.WriteFile("scene.gml",
                       MakeSphereScene("a", "{ frame real 0.25 mulf 0.1 2.0 point 1.0 0.0 1.0 }"));
  const std::string options = "--frames 2,1 --fps 12 --fov 10 --size 33x17 --gamma srgb --format ";
  // The sRGB encodings of (0.5, 0.1, 1) and (0.25, 0.1, 1).
  const std::vector expected = {188, 89, 255, 137, 89, 255};
  for (const auto& [format, video_path] :
       {std::pair("png", "-a:%d.mp4"), {"exr", "b.mp4"}, {"ppm", "c.webm"}}) {
    const ProcessResult result =
        RunRender(fmt::format("{}{} '--video={}'", options, format, video_path));
    ASSERT_EQ(result.exit_code, 0) << result.err;
    EXPECT_THAT(DecodeFrameColors(video_path),
                testing::Pointwise(testing::FloatNear(3),
                                   std::vector<float>(expected.begin(), expected.end())))
        << video_path;
  }
  EXPECT_EQ(
      RunShell(directory_, "ffprobe -v error -show_entries stream=r_frame_rate -of csv=p=0 b.mp4")
          .out,
      "12/1\n");
}

TEST_P(Sequence, RejectsInvalidVideoRequestBeforeRendering) {
  const ProcessResult result =
      RunShell(directory_, "PATH=$(dirname \"$(command -v tessera)\"); " +
                               MakeCommandLine("--frames 1-2 --video a.mp4"));
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.err, HasSubstr("--video needs ffmpeg"));
  EXPECT_THAT(ListOutputFiles(), IsEmpty());
  directory_.WriteFile("scene.gml", MakeSphereScene("a") + MakeSphereScene("a"));
  EXPECT_THAT(RunRender("--video a.mp4").err, HasSubstr("number them, as in -o"));
}

}  // namespace
}  // namespace tessera::test
