// Tests output naming and overwrite protection in each execution mode.

#include <gmock/gmock.h>

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

#include "tests/support/cluster_fixture.h"
#include "tests/support/scenes.h"

namespace tessera::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

constexpr const char* kForeignImage = "P6\n1 1\n255\nabc";
constexpr const char* kInputError = "an input of this run";
constexpr const char* kForeignFileError = "Tessera did not write it";

enum class ExecutionMode : uint8_t { kLocal, kLocalWorkers, kJoin, kSubmitAndWait };
constexpr std::array kModeNames = {"Local", "LocalWorkers", "Join", "Wait"};

class OutputFiles : public ClusterFixture, public testing::WithParamInterface<ExecutionMode> {
 protected:
  OutputFiles() {
    if (GetParam() == ExecutionMode::kJoin || GetParam() == ExecutionMode::kSubmitAndWait) {
      worker_ = StartWorker("worker");
    }
  }

  // Runs in the directory `work`. `job_options` go to `submit`, and `output_options` to `wait`.
  ProcessResult RunScene(const std::string& job_options,
                         const std::string& output_options = "") const {
    constexpr const char* kJoin = "--join ../state/join.json";
    if (GetParam() == ExecutionMode::kSubmitAndWait) {
      return RunShell(temp_directory_, fmt::format("cd work && id=$(tessera submit {0} {1}) && "
                                                   "tessera wait $id {0} {2}",
                                                   kJoin, job_options, output_options));
    }
    constexpr std::array kModeOptions = {"", "--local-workers 1", kJoin};
    return RunShell(temp_directory_, fmt::format("cd work && tessera render {} {} {}",
                                                 kModeOptions[static_cast<int>(GetParam())],
                                                 job_options, output_options));
  }

  // Expects a failure with `expected_message` that changes no file.
  void ExpectRejected(const std::string& job_options, const std::string& output_options,
                      const std::string& expected_message, int expected_exit_code = 1) const {
    SCOPED_TRACE(job_options + " " + output_options);
    const std::string expected_files = ListFileDigests("work");
    const ProcessResult result = RunScene(job_options, output_options);
    EXPECT_EQ(result.exit_code, expected_exit_code);
    EXPECT_THAT(result.err, HasSubstr(expected_message));
    EXPECT_EQ(ListFileDigests("work"), expected_files);
  }

  void WriteScene(const std::string& text) const {
    temp_directory_.WriteFile("work/scene.gml", text);
  }

 private:
  std::unique_ptr<Process> worker_;
};

INSTANTIATE_TEST_SUITE_P(, OutputFiles,
                         testing::Values(ExecutionMode::kLocal, ExecutionMode::kLocalWorkers,
                                         ExecutionMode::kJoin, ExecutionMode::kSubmitAndWait),
                         [](const auto& mode) { return kModeNames[mode.index]; });

TEST_P(OutputFiles, NeverReplacesTextureThatTesseraWrote) {
  WriteScene(MakeSphereScene("wood.png"));
  ASSERT_EQ(RunScene("scene.gml").exit_code, 0);
  WriteScene("\"wood.png\" image /wood\n" + MakeSphereScene("wood.ppm"));
  ExpectRejected("scene.gml --size 4x4 --format png", "", kInputError);
  ExpectRejected("scene.gml --size 4x4 --format png", "-o wood.png", kInputError);
  ExpectRejected("scene.gml --size 4x4 --format png", "-o '{name}.png'", kInputError);
}

TEST_P(OutputFiles, NeverReplacesSourceUnderAnyPath) {
  WriteScene("#include \"lib/part.ins\"\n" + MakeSphereScene("a.ppm"));
  temp_directory_.WriteFile("work/lib/part.ins", "1 /one");
  fs::create_directory_symlink("lib", temp_directory_ / "work/linked");
  fs::create_symlink("scene.gml", temp_directory_ / "work/alias");
  for (const char* options : {"-o scene.gml", "-o \"$PWD/scene.gml\"", "-o missing/../scene.gml",
                              "-o linked/part.ins", "--out-dir lib -o part.ins", "-o alias"}) {
    ExpectRejected("scene.gml", options, kInputError);
  }
  ExpectRejected("alias", "-o scene.gml", kInputError);
  ExpectRejected("<scene.gml", "-o scene.gml", kInputError);
  temp_directory_.WriteFile("work/scene.mp4", MakeSphereScene("a.ppm"));
  ExpectRejected("scene.mp4", "--video scene.mp4", kInputError);
}

TEST_P(OutputFiles, ReplacesForeignFileOnlyIfNamedExactly) {
  WriteScene(MakeSphereScene("photo.ppm"));
  temp_directory_.WriteFile("work/photo.ppm", kForeignImage);
  temp_directory_.WriteFile("work/photo.0001.ppm", kForeignImage);
  ExpectRejected("scene.gml", "", kForeignFileError);
  ExpectRejected("scene.gml", "-o '{name}.ppm'", kForeignFileError);
  ExpectRejected("scene.gml --frames 1", "-o 'photo.####.ppm'", kForeignFileError);
  ExpectRejected("scene.gml --frames 1", "-o photo.ppm", kForeignFileError);
  ExpectRejected("scene.gml", "-o 'missing/../{name}.ppm'", kForeignFileError);
  EXPECT_EQ(RunScene("scene.gml", "-o photo.ppm").exit_code, 0);
  EXPECT_THAT(temp_directory_.ReadContents("work/photo.ppm"), HasSubstr("\n24 18\n"));
}

TEST_P(OutputFiles, ReplacesCorruptTesseraImages) {
  WriteScene(MakeVariedScene("a.ppm"));
  const std::string resume_option = GetParam() == ExecutionMode::kSubmitAndWait ? "" : "--resume";
  for (const std::string format : {"ppm", "png", "exr"}) {
    const std::string job_options = "scene.gml --size 48x32 --format " + format;
    const std::string name = "work/a." + format;
    ASSERT_EQ(RunScene(job_options).exit_code, 0);
    const std::string expected = temp_directory_.ReadContents(name);
    for (const std::string& corrupt :
         {std::string(expected).replace(expected.size() / 2, 64, 64, '\0'),
          expected.substr(0, expected.size() / 2), std::string(expected.size(), '\0')}) {
      ASSERT_NE(corrupt, expected);
      temp_directory_.WriteFile(name, corrupt);
      const ProcessResult result = RunScene(job_options, resume_option);
      EXPECT_EQ(result.exit_code, 0) << result.err;
      EXPECT_TRUE(temp_directory_.ReadContents(name) == expected) << format;
    }
  }
}

TEST_P(OutputFiles, RejectsUnsupportedExtensionsAndDirectories) {
  WriteScene(MakeSphereScene("a.JPG"));
  fs::create_directory(temp_directory_ / "work/existing");
  ExpectRejected("scene.gml", "", ".jpg is not a supported image format");
  for (const char* options : {"-o x.jpg", "-o x.TIF", "-o 'x.####.mp4'"}) {
    ExpectRejected("scene.gml", options, "is not a supported image format", 2);
  }
  ExpectRejected("scene.gml --format png -o x.jpg", "", "is not a supported image format", 2);
  ExpectRejected("scene.gml", "-o new/", "is a directory", 2);
  ExpectRejected("scene.gml", "-o existing", "is a directory");
  ExpectRejected("scene.gml --frames 1-2", "-o existing", "is a directory");
  EXPECT_EQ(RunScene("scene.gml --format png").out, "a.png\n");
}

TEST_P(OutputFiles, ExpandsNumbersOnlyInFileName) {
  WriteScene(MakeSphereScene("a.ppm"));
  EXPECT_EQ(RunScene("scene.gml", "-o 'shot#2/%d/a.ppm'").out, "shot#2/%d/a.ppm\n");
  EXPECT_EQ(RunScene("scene.gml --frames 3 -o '#/{name}/##.png'").out, "#/a/03.png\n");
}

TEST_P(OutputFiles, SingleFrameReplacesItsFileInSequence) {
  WriteScene(MakeSphereScene("s.ppm"));
  ASSERT_EQ(RunScene("scene.gml --frames 1-2").exit_code, 0);
  ASSERT_EQ(RunScene("scene.gml --frames 2 --size 5x5").exit_code, 0);
  EXPECT_THAT(temp_directory_.ListFiles("work"),
              ElementsAre("s.0001.ppm", "s.0002.ppm", "scene.gml"));
  EXPECT_THAT(temp_directory_.ReadContents("work/s.0002.ppm"), HasSubstr("\n5 5\n"));
}

TEST_P(OutputFiles, VideoRejectsFrameWithoutImage) {
  WriteScene("frame 2 eqi { } { " + MakeSphereScene("a.ppm") + " } if");
  const ProcessResult result = RunScene("scene.gml --frames 1-3", "--video a.mp4");
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.err, HasSubstr("frame 2 never calls `render`"));
  EXPECT_FALSE(fs::exists(temp_directory_ / "work/a.mp4"));
}

TEST_P(OutputFiles, VideoRejectsMixedAndOversizedFramesBeforeWritingThem) {
  WriteScene(MakeSphereScene("a.ppm") + MakeVariedScene("b.ppm"));
  ExpectRejected("scene.gml --size 16385x1", "--video a.mp4", "16384 pixels on a side");
  ExpectRejected("scene.gml --size 1x16385", "--video a.webm", "16384 pixels on a side");
  const ProcessResult result = RunScene("scene.gml", "--video a.mp4");
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.err, HasSubstr("b.ppm is 203x117, but the other frames of a.mp4 are 24x18"));
  EXPECT_THAT(temp_directory_.ListFiles("work"), ElementsAre("a.ppm", "scene.gml"));
}

class RunInputs : public ClusterFixture {
 protected:
  RunInputs() { temp_directory_.WriteFile("scene.gml", MakeSphereScene("a.ppm")); }
};

TEST_F(RunInputs, NeverReplacesJoinFileOrPipedScene) {
  const auto worker = StartWorker("worker");
  fs::copy_file(temp_directory_ / "state/join.json", temp_directory_ / "work.json");
  const std::string expected_join_file = temp_directory_.ReadContents("work.json");
  const std::string id = SubmitJob();
  for (const std::string& command :
       {std::string("tessera render scene.gml --join work.json -o work.json"),
        std::string("tessera render scene.gml --join - -o work.json <work.json"),
        std::string("cat scene.gml | tessera render -o scene.gml"),
        "tessera wait --join work.json -o work.json " + id,
        "TESSERA_JOIN=work.json tessera wait --overwrite -o work.json " + id}) {
    const ProcessResult result = RunShell(temp_directory_, command);
    EXPECT_EQ(result.exit_code, 1) << command;
    EXPECT_THAT(result.err, HasSubstr(kInputError)) << command;
  }
  EXPECT_TRUE(temp_directory_.ReadContents("work.json") == expected_join_file);
  EXPECT_EQ(temp_directory_.ReadContents("scene.gml"), MakeSphereScene("a.ppm"));
}

TEST_F(RunInputs, NeverReplacesHostFile) {
  // Port 1 of loopback is closed, and the error must come before any connection.
  temp_directory_.WriteFile("hosts.txt", "127.0.0.1:1\n");
  const ProcessResult result =
      RunShell(temp_directory_,
               "tessera render scene.gml --hosts hosts.txt --listen 127.0.0.1:0 -o hosts.txt");
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.err, HasSubstr(kInputError));
  EXPECT_EQ(temp_directory_.ReadContents("hosts.txt"), "127.0.0.1:1\n");
}

TEST_F(RunInputs, WaitRejectsExtensionOfAnotherFormat) {
  const auto worker = StartWorker("worker");
  for (const std::string& id : {SubmitJob(), SubmitJob({"--format", "png"})}) {
    const ProcessResult result = RunTessera({"wait", id, "--out-dir", "out", "-o", "x.exr"});
    EXPECT_EQ(result.exit_code, 1);
    EXPECT_THAT(result.err, AllOf(HasSubstr("x.exr"), HasSubstr("does not convert")));
  }
  EXPECT_THAT(temp_directory_.ListFiles("out"), IsEmpty());
  EXPECT_EQ(RunTessera({"wait", "2", "--out-dir", "out", "-o", "x.png"}).exit_code, 0);
  EXPECT_THAT(temp_directory_.ReadContents("out/x.png"), StartsWith("\x89PNG"));
}

}  // namespace
}  // namespace tessera::test
