#include <gmock/gmock.h>

#include <array>
#include <filesystem>
#include <string>
#include <vector>

#include "tests/common/extended_scene.h"
#include "tests/support/cluster_fixture.h"
#include "worker/device/cpu/isa_dispatch.h"

namespace tessera::test {
namespace {

using testing::HasSubstr;

using Extensions = ClusterFixture;

TEST_F(Extensions, ClusterMatchesLocalModeForEachImageOption) {
  temp_directory_.WriteFile("texture.ppm", kTexturePpm);
  temp_directory_.WriteFile("scene.gml", MakeExtendedScene("a") + MakeExtendedScene("b"));
  const std::array workers = {
      StartWorker("first"),
      StartWorker("second", {"--simd", std::string(device::ListSupportedIsas().back().name)})};
  for (Command options : std::vector<Command>{
           {"--format", "exr", "--samples", "5", "--aov", "depth,normal,position,uv,albedo,id"},
           {"--format", "exr", "--float", "--compression", "none", "--region", "3,5,70,41"},
           {"--format", "png", "--samples", "4", "--gamma", "srgb"},
           {"--plain", "--show", "normal", "--gamma", "2.2"}}) {
    const std::string expected = RenderLocalDigests(options);
    std::filesystem::remove_all(temp_directory_ / "out");
    options.insert(options.end(), {"--tile", "7"});
    EXPECT_EQ(StartRender("out", options)->Wait().exit_code, 0);
    EXPECT_EQ(ListFileDigests("out"), expected) << options[2];
  }
}

TEST_F(Extensions, SendsTextureToWorkerOnce) {
  temp_directory_.WriteFile("texture.ppm", kTexturePpm);
  temp_directory_.WriteFile("scene.gml", MakeExtendedScene("a"));
  const auto worker = StartWorker("worker");
  for (const char* size : {"40x30", "50x30"}) {
    EXPECT_EQ(StartRender("out", {"--size", size})->Wait().exit_code, 0);
  }
  const std::string log = worker->err();
  EXPECT_THAT(log, HasSubstr("received a texture"));
  EXPECT_EQ(log.find("received a texture"), log.rfind("received a texture"));
}

}  // namespace
}  // namespace tessera::test
