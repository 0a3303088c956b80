#include <gmock/gmock.h>

#include "tests/scalar_kernel/scalar_device.h"
#include "tests/support/gml.h"
#include "tests/support/process.h"
#include "tests/support/rendered_image.h"

namespace tessera::test {
namespace {

TEST(ScalarKernel, MatchesSimdKernelBitForBit) {
  proto::JobOptions options;
  options.mutable_settings()->set_full_float(true);
  const job::RenderRequest request = EvaluateFirstRequest(R"(
      { /v /u /face 0.9 0.6 0.3 point 0.7 0.4 12.5 } /s
      s plane  s sphere -1.5 1.1 0.0 translate union  s cube 20.0 rotatey 0.3 0.1 -1.0 translate union
      s cone 0.5 1.5 0.5 scale 2.0 0.1 0.5 translate union
      s cylinder 0.3 2.0 0.3 scale 0.2 0.1 1.5 translate union  -25.0 rotatex 0.0 -0.6 4.0 translate /scene
      0.2 0.2 0.2 point
      [ 0.5 -1.0 0.6 point 0.4 0.4 0.4 point light  -2.0 3.0 1.0 point 0.5 0.4 0.3 point pointlight
        2.0 3.0 2.0 point 0.0 0.0 4.0 point 0.3 0.4 0.6 point 25.0 3.5 spotlight
        { /d 0.1 0.2 0.3 point } background ]
      scene 4 60.0 32 24 "a.exr" render)",
                                                          options);
  const scene::Scene& scene = request.scene->scene();
  shader::ShaderProgramCache program_cache;
  const accel::CompiledScene compiled =
      accel::CompileScene({request.scene, &scene}, scene::PlanInstancing(scene), program_cache);
  const RenderedImage expected(request);
  for (int y = 0; y < expected.height(); ++y) {
    for (int x = 0; x < expected.width(); ++x) {
      const auto [red, green, blue] = RenderPixelWithScalarKernel(compiled.kernel_scene, x, y);
      ASSERT_EQ((math::Vector3{red, green, blue}), expected.GetColor(x, y)) << x << "," << y;
    }
  }
}

TEST(ScalarKernel, SharedHeadersUseNoAllocatingContainer) {
  const ProcessResult matches = RunCommand(
      TempDirectory(),
      {"grep", "--recursive", "--extended-regexp", "--exclude-dir=cpu",
       "std::(vector|string|map|set|deque|list|unordered|function|unique_ptr|shared_ptr)",
       GetSourceDirectory() / "worker/kernel"});
  EXPECT_EQ(matches.exit_code, 1) << matches.out << matches.err;
}

}  // namespace

}  // namespace tessera::test
