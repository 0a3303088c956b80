// Exceeding each limit produces an error message that names the limit.

#include <gmock/gmock.h>

#include <string>
#include <utility>

#include "tests/limits/rlimit_fixture.h"
#include "tests/support/gml.h"
#include "tests/support/scenes.h"

namespace tessera::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

using LimitErrors = RlimitTest;

Command MakeMinLimitOptions() { return {"--limit-factor", "0.01"}; }
std::string MakeInfiniteRecursion(const std::string& body) {
  return "{ /self " + body + " } /f 0 f f apply ";
}

TEST_F(LimitErrors, RejectsInfiniteRecursion) {
  for (const char* body : {"self self apply 1", "1 self self apply", "[ self self apply ]",
                           "/a [ a a a a a a a a ] self self apply"}) {
    EXPECT_THAT(RenderExpectingFailure(MakeInfiniteRecursion(body)),
                AllOf(StartsWith("scene.gml:1:"), HasSubstr("memory limit of 1024 MiB"),
                      HasSubstr("--limit-factor")))
        << body;
  }
}

TEST_F(LimitErrors, RejectsAllocationWhileRecursionUnwinds) {
  EXPECT_THAT(RenderExpectingFailure("{ /self /n n 0 eqi { 0 } { n 1 subi self self apply /a [ " +
                                     RepeatText(1000, "a ") + "] } if } /f 400000 f f apply"),
              HasSubstr("memory limit of 1024 MiB"));
}

TEST_F(LimitErrors, RejectsInfiniteShaderRecursionOnManyThreads) {
  EXPECT_THAT(RenderExpectingFailure(
                  MakeSphereScene("a.ppm", "{ " + MakeInfiniteRecursion("self self apply 1") + "}"),
                  {"--threads", "16", "--size", "512x512", "--fov", "10"}),
              AllOf(HasSubstr("memory limit of 256 MiB"), HasSubstr("in this surface function")));
}

TEST_F(LimitErrors, RejectsInfiniteLoops) {
  const std::string loop = MakeInfiniteRecursion("self self apply");
  EXPECT_THAT(RenderExpectingFailure(loop, MakeMinLimitOptions()),
              HasSubstr("limit of 20 million steps"));
  EXPECT_THAT(
      RenderExpectingFailure(MakeSphereScene("a.ppm", "{ " + loop + "}"), MakeMinLimitOptions()),
      AllOf(HasSubstr("limit of 2 million steps"), HasSubstr("in this surface function")));
}

TEST_F(LimitErrors, RejectsInfiniteRenderLoopEarly) {
  EXPECT_THAT(
      RenderExpectingFailure(MakeInfiniteRecursion(MakeSphereScene("a.ppm") + "self self apply"),
                             {"-o", "out/#.ppm"}),
      HasSubstr("limit of 10000 images"));
  EXPECT_EQ(temp_directory_.ListFiles("out").size(), 99);
}

TEST_F(LimitErrors, EnforcesExactRenderCallLimit) {
  const auto make_scene = [](int image_count, int iteration_count) {
    return fmt::format("{} {} {{ /i {} {{ /j }} repeat apply {} }} repeat apply", kRepeatFunction,
                       image_count, iteration_count, MakeSphereScene("a.ppm"));
  };
  EXPECT_EQ(RenderScene(make_scene(100, 0), MakeMinLimitOptions()).exit_code, 0);
  EXPECT_THAT(RenderExpectingFailure(make_scene(101, 10'000), MakeMinLimitOptions()),
              HasSubstr("limit of 100 images"));
}

// If creating a closure cost one step, this loop would take minutes to reach the step limit.
TEST_F(LimitErrors, ChargesOneStepPerCapture) {
  std::string binders;
  std::string names;
  for (int i = 0; i < 20'000; ++i) {
    binders += fmt::format("0 /n{} ", i);
    names += fmt::format("n{} ", i);
  }
  EXPECT_THAT(
      RenderExpectingFailure(binders + MakeInfiniteRecursion("{ " + names + "} /g self self apply"),
                             MakeMinLimitOptions()),
      HasSubstr("limit of 20 million steps"));
}

TEST_F(LimitErrors, RejectsOversizedSource) {
  temp_directory_.WriteFile("comment.ins", "%" + std::string(1 << 20, '-'));
  EXPECT_THAT(RenderExpectingFailure(RepeatText(256, "#include \"comment.ins\"\n")),
              StartsWith("scene.gml:256:10: error: the source text exceeds the limit of 256 MiB"));
  const ProcessResult result = RunCommand(
      temp_directory_, MakeRlimitCommand() + Command{"sh", "-c", "tessera render </dev/zero"});
  EXPECT_THAT(result.err, HasSubstr("<stdin> is larger than the limit of 256 MiB"));
}

TEST_F(LimitErrors, RejectsTooManyTokens) {
  temp_directory_.WriteFile("open.ins", std::string(1'000'000, '['));
  EXPECT_THAT(RenderExpectingFailure(RepeatText(200, "#include \"open.ins\"\n")),
              HasSubstr("the program exceeds the limit of 32 million tokens"));
  std::string macros = "#define M0 [ [\n";
  for (int i = 1; i < 60; ++i) macros += fmt::format("#define M{0} M{1} M{1}\n", i, i - 1);
  EXPECT_THAT(RenderExpectingFailure(macros + "M59"),
              StartsWith("scene.gml:61:1: error: macro expansion exceeds the limit of 32 million"));
}

TEST_F(LimitErrors, RejectsRecursiveAndExponentialIncludes) {
  EXPECT_THAT(RenderExpectingFailure("#include \"scene.gml\""),
              HasSubstr("include depth exceeds the limit of 200"));
  temp_directory_.WriteFile("0.ins", "");
  for (int i = 1; i < 60; ++i) {
    temp_directory_.WriteFile(fmt::format("{}.ins", i),
                              RepeatText(2, fmt::format("#include \"{}.ins\"\n", i - 1)));
  }
  EXPECT_THAT(RenderExpectingFailure("#include \"59.ins\""),
              HasSubstr("exceeds the limit of 256 MiB"));
}

TEST_F(LimitErrors, RejectsTooManyFileNames) {
  temp_directory_.WriteFile("a", "% nothing");
  temp_directory_.WriteFile("b", "P3 1 1 1 0 0 0");
  std::string includes;
  std::string textures;
  for (int i = 0; i <= 10'000; ++i) {
    std::string path_prefix;
    for (int bit = 0; bit < 14; ++bit) path_prefix += (i >> bit) % 2 == 0 ? "./" : ".//";
    includes += fmt::format("#include \"{}a\"\n", path_prefix);
    textures += fmt::format("\"{}b\" image\n", path_prefix);
  }
  for (const std::string& scene : {includes, textures}) {
    EXPECT_THAT(RenderExpectingFailure(scene),
                AllOf(StartsWith("scene.gml:10001:"), HasSubstr("limit of 10000 file names")));
  }
}

TEST_F(LimitErrors, RejectsTooManyCaptures) {
  std::string binders;
  std::string names;
  for (int i = 0; i < 5000; ++i) {
    binders += fmt::format("0 /n{} ", i);
    names += fmt::format("n{} ", i);
  }
  EXPECT_THAT(
      RenderExpectingFailure(binders + RepeatText(5000, "{") + names + RepeatText(5000, "}")),
      HasSubstr("limit of 16000000 names"));
}

TEST_F(LimitErrors, RejectsOversizedTextures) {
  temp_directory_.WriteFile("large.ppm", "P6 20000 20000 255\n");
  EXPECT_THAT(RenderExpectingFailure("\"large.ppm\" image"),
              AllOf(HasSubstr("20000x20000 image exceeds the limit of 268435451 pixels"),
                    HasSubstr("1024 MiB; --limit-factor")));
  // With this factor the size is valid. The reader must detect the truncation without first
  // allocating 1.6 GB.
  EXPECT_THAT(RenderExpectingFailure("\"large.ppm\" image", {"--limit-factor", "2"}),
              HasSubstr("ends before"));

  for (const char* name : {"1.ppm", "2.ppm"}) {
    temp_directory_.WriteFile(name, "P6 1000 1000 255\n" + std::string(3 * 1000 * 1000, 'x'));
  }
  EXPECT_EQ(RenderScene(R"("1.ppm" image "1.ppm" image)", MakeMinLimitOptions()).exit_code, 0);
  EXPECT_THAT(RenderExpectingFailure(R"("1.ppm" image "2.ppm" image)", MakeMinLimitOptions()),
              AllOf(StartsWith("scene.gml:1:15:"), HasSubstr("together may take 10.24 MiB")));
}

TEST_F(LimitErrors, RejectsRenderOperandsOverLimits) {
  const auto get_error = [&](const std::string& lights, const std::string& operands) {
    return RenderExpectingFailure(
        fmt::format("{} 1.0 1.0 1.0 point /p p [ {} ] {{ }} sphere {} \"a.ppm\" render",
                    kRepeatFunction, lights, operands));
  };
  EXPECT_THAT(get_error("", "1 90.0 65537 1"),
              HasSubstr("width of 65537 exceeds the limit of 65536"));
  EXPECT_THAT(get_error("", "1 90.0 1 4294967297"), HasSubstr("height of 4294967297 exceeds"));
  EXPECT_THAT(get_error("", "10001 90.0 1 1"),
              HasSubstr("depth of 10001 exceeds the limit of 10000"));
  EXPECT_THAT(get_error("p p light /l 1000001 { /i l } repeat apply", "1 90.0 1 1"),
              HasSubstr("1000001 lights exceeds the limit of 1000000"));
  EXPECT_THAT(get_error("", "1.0 1.5 glass 60 { /i /s s s union } repeat apply 1 90.0 1 1"),
              HasSubstr("limit of 16000000 primitives"));
}

TEST_F(LimitErrors, RejectsTooManyOverlappingInstances) {
  for (const char* solid : {"cluster 0.0 0.0 3.0 translate", "cluster 2.0 uscale",
                            "s sphere cluster difference 0.0 0.0 3.0 translate",
                            "s sphere 0.9 1.5 glass cluster difference 0.0 0.0 3.0 translate"}) {
    const std::string scene = fmt::format(
        R"({} {} /s  s sphere 60 {{ /i /a a a 7.0 rotatex union }} repeat apply /cluster
           1.0 1.0 1.0 point [ ] {} 1 60.0 4 4 "a.ppm" render)",
        kRepeatFunction, kWhiteShader, solid);
    EXPECT_THAT(RenderExpectingFailure(scene, MakeMinLimitOptions()),
                HasSubstr("limit of 100000 primitive tests"))
        << solid;
  }
}

TEST_F(LimitErrors, RejectsOptionValuesOverLimits) {
  for (const auto& [option, limit] : {std::pair("--size=65537x1", "limit of 65536"),
                                      {"--depth=10001", "limit of 10000,"},
                                      {"--samples=1048577", "limit of 1048576"},
                                      {"--frames=0-1000000", "limit of 1000000 frames"},
                                      {"--limit-factor=65", "limit of 64"},
                                      {"--limit-factor=nan", "limit of 64"},
                                      {"--time-limit=0", "from 0.001"}}) {
    const ProcessResult result = RenderScene(MakeSphereScene("a.ppm"), {option});
    EXPECT_EQ(result.exit_code, 2) << option;
    EXPECT_THAT(result.err, HasSubstr(limit));
  }
}

}  // namespace
}  // namespace tessera::test
