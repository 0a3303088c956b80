// Runs `tessera render` under CPU time and address space rlimits, which kill it if it fails to
// enforce one of its own limits.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "common/image/bitmap.h"
#include "tests/support/process.h"
#include "tests/support/sanitizer.h"

namespace tessera::test {

// Returns a command prefix that sets the rlimits. It limits CPU time instead of wall time, so the
// result does not depend on the host's load.
inline Command MakeRlimitCommand() {
  if (kSanitized) return {"prlimit", "--cpu=200"};
  // Otherwise malloc reserves 64 MiB of address space for each thread.
  return {"env", "MALLOC_ARENA_MAX=2", "prlimit", "--cpu=30", "--as=2000000000"};
}

class RlimitTest : public testing::Test {
 protected:
  ProcessResult RenderScene(const std::string& scene,
                            const Command& options = {"--threads", "2"}) const {
    temp_directory_.WriteFile("scene.gml", scene);
    return RunCommand(
        temp_directory_,
        MakeRlimitCommand() + Command{"tessera", "render", "scene.gml", "--quiet"} + options);
  }

  // Expects exit status 1, and returns the standard error output.
  std::string RenderExpectingFailure(const std::string& scene,
                                     const Command& options = {"--threads", "2"}) const {
    const ProcessResult result = RenderScene(scene, options);
    EXPECT_EQ(result.exit_code, 1) << result.err;
    return result.err;
  }

  // Expects exit status 0, and returns the RGB values of a.ppm.
  std::vector<float> RenderPixels(const std::string& scene,
                                  const Command& options = {"--threads", "2"}) const {
    const ProcessResult result = RenderScene(scene, options);
    EXPECT_EQ(result.exit_code, 0) << result.err;
    return result.exit_code == 0
               ? image::ReadBitmap(temp_directory_.ReadContents("a.ppm")).value().rgb
               : std::vector<float>();
  }

  TempDirectory temp_directory_;
};

// `x n f repeat apply` runs `x i f apply` for i from n down to 1.
inline constexpr const char* kRepeatFunction = R"(
  { /f { /self /i i 0 eqi { } { i f apply i 1 subi self self apply } if } /loop loop loop apply }
  /repeat
)";

// Returns a surface function that runs `body` `iteration_count` times, in a loop that the shader
// compiler cannot unroll.
inline std::string MakeLoopingShader(int iteration_count, const std::string& body = "") {
  return fmt::format(R"({{ /v /u /face
      {{ /self /n n 0 eqi {{ }} {{ {} n 1 subi self self apply }} if }} /loop
      u floor {} addi loop loop apply 1.0 1.0 1.0 point 1.0 0.0 1.0 }})",
                     body, iteration_count);
}

}  // namespace tessera::test
