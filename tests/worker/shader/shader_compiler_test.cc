#include "worker/shader/shader_compiler.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <string>
#include <vector>

#include "tests/common/textured_scene.h"
#include "tests/support/gml.h"
#include "tests/support/random.h"
#include "tests/support/rendered_image.h"
#include "tests/worker/shader/random_function.h"
#include "tests/worker/shader/run_program.h"

namespace tessera::test {
namespace {

using kernel::ShaderBinding;

// Returns a scene with three closures of `function`, each of which captures a different `k` and
// `m`.
job::RenderRequest MakeThreeClosureScene(const std::string& function) {
  const IncludeFiles textures = {{"one", "P3 2 2 9  1 2 3  4 5 6  7 8 9  0 4 0"},
                                 {"two", "P3 3 1 9  9 0 0  0 9 0  0 0 9"}};
  return EvaluateFirstRequest(WrapInAmbientScene(fmt::format(
                                  R"("one" image /one "two" image /two {{ /m /k {} cube }} /make
         0.5 1 make apply  -2.0 4 make apply union  0.125 0 make apply union)",
                                  function)),
                              {}, textures);
}

// All calls share one cache, so a digest collision between different shaders fails a test.
shader::ShaderTable CompileWithSharedCache(const scene::Scene& scene) {
  static shader::ShaderProgramCache program_cache;
  return shader::CompileShaders(scene, program_cache);
}

shader::ShaderTable CompileWithSharedCache(const std::string& function) {
  return CompileWithSharedCache(MakeThreeClosureScene(function).scene->scene());
}

bool AreOutputsEqual(const Array<float, 6>& compiled, const gml::PhongParameters& expected) {
  return std::ranges::equal(compiled, expected, [](float a, double b) {
    return a == static_cast<float>(b) || (std::isnan(a) && std::isnan(b));
  });
}

void CompareWithInterpreter(bool may_fail) {
  const std::string function = MakeRandomShader(may_fail);
  RC_LOG() << function;
  const job::RenderRequest request = MakeThreeClosureScene(function);
  const scene::Scene& scene = request.scene->scene();
  const shader::ShaderTable table = CompileWithSharedCache(scene);
  std::vector<gml::ShaderArguments> points(GenerateInt(1, 48));
  for (gml::ShaderArguments& point : points) {
    point = {GenerateInt(0, 5), static_cast<float>(GenerateReal(-0.2, 1)),
             static_cast<float>(GenerateReal(0, 1))};
  }

  gml::Interpreter interpreter(scene.shaders.functions);
  for (const device::SimdIsa& isa : device::ListSupportedIsas()) {
    const size_t shader_index = GenerateInt(0, 2);
    const ShaderBinding& binding = table.bindings[shader_index];
    const ShaderResults results =
        binding.program_index == ShaderBinding::kConstant
            ? ShaderResults(points.size(), binding.constant_outputs)
            : GetProgramRunner(isa.name)(*table.programs[binding.program_index],
                                         binding.closure_index, points);
    for (size_t i = 0; i < points.size(); ++i) {
      const auto expected = interpreter.RunShader(scene.shaders[shader_index], points[i]);
      const auto& actual = results[i];
      RC_ASSERT(may_fail || expected.has_value());
      // A point may fall back only if the shader fails there or a fallback reason is reported.
      const bool is_consistent = actual ? expected && AreOutputsEqual(*actual, *expected)
                                        : !expected || !table.fallbacks.empty();
      RC_ASSERT(is_consistent);
    }
  }
}

RC_GTEST_PROP(ShaderCompiler, MatchesInterpreterOnRandomShaders, ()) {
  for (int i = 0; i < 3; ++i) CompareWithInterpreter(false);
}

RC_GTEST_PROP(ShaderCompiler, FallsBackWhereInterpreterFails, ()) {
  for (int i = 0; i < 3; ++i) CompareWithInterpreter(true);
}

TEST(ShaderProgramCache, EvictsOnlyUnusedPrograms) {
  shader::ShaderProgramCache program_cache;
  const auto compile_frame = [&](int frame) {
    const job::RenderRequest request =
        MakeThreeClosureScene(fmt::format("{{ /v /u /face u v {}.0 point 1.0 0.0 1.0 }}", frame));
    return shader::CompileShaders(request.scene->scene(), program_cache).programs.at(0);
  };
  const std::weak_ptr<const shader::ShaderProgram> first = compile_frame(0);
  for (int frame = 1; frame < 40; ++frame) EXPECT_EQ(compile_frame(0), first.lock());
  for (int frame = 1; frame < 40; ++frame) compile_frame(frame);
  EXPECT_TRUE(first.expired());
}

TEST(ShaderCompiler, CompilesMaterialWithTextureOperators) {
  proto::JobOptions options;
  options.mutable_settings()->mutable_gamma()->set_exponent(2);
  const job::RenderRequest request =
      EvaluateFirstRequest(WrapInAmbientScene(R"("t" image /t { } cube { /v /u /p
        t u v rawtexel getx  t u v texel getx  t u v alpha  point
        p getx 0.5 lessf { t dimensions addi } { u } if to-real  v } material)"),
                           options, {{"t", "P3 2 1 2  1 1 1  1 1 1"}});
  const scene::Scene& scene = request.scene->scene();
  shader::ShaderProgramCache program_cache;
  const shader::ShaderTable table = shader::CompileShaders(scene, program_cache);
  const uint32_t shader_index = scene.csg_nodes.back().second_operand;
  const std::array<gml::ShaderArguments, 2> points = {
      {{0, 0.25, 0.125, 0.125, 0.125, 0.25}, {0, 0.75, 0.375, 0.375, 0.375, 0.75}}};
  const ShaderResults results = GetProgramRunner(device::ListSupportedIsas().front().name)(
      *table.programs.at(table.bindings[shader_index].program_index), 0, points);
  const std::array<gml::PhongParameters, 2> expected = {
      {{0.5, 0.25, 1, 3, 0.25}, {0.5, 0.25, 1, 0.375, 0.75}}};
  gml::Interpreter interpreter(scene.shaders.functions);
  for (size_t i = 0; i < points.size(); ++i) {
    const gml::PhongParameters interpreted =
        interpreter.RunShader(scene.shaders[shader_index], points[i]).value();
    EXPECT_TRUE(AreOutputsEqual(results[i].value(), interpreted));
    for (size_t output = 0; output < interpreted.size(); ++output) {
      EXPECT_NEAR(interpreted[output], expected[i][output], 1e-4);
    }
  }
}

TEST(ShaderCompiler, FoldsConstantShaders) {
  const shader::ShaderTable table =
      CompileWithSharedCache("{ /v /u /face u sin /unused k m real 90.0 sin point 1.0 0.0 2.0 }");
  EXPECT_TRUE(table.programs.empty());
  EXPECT_EQ(table.bindings[1].constant_outputs, (Array<float, 6>{-2, 4, 1, 1, 0, 2}));
}

TEST(ShaderCompiler, SharesProgramWithinClosureGroup) {
  EXPECT_EQ(
      CompileWithSharedCache("{ /v /u /face u k mulf v m real point 1.0 0.0 1.0 }").programs.size(),
      1);
}

TEST(ShaderProgramCache, RecompilesOnlyChangedShaders) {
  const auto compile_program = [](const std::string& other_shader, const std::string& color) {
    const std::string source = fmt::format(
        "{} cube {} /c {{ /v /u /face u v c point 1.0 0.0 1.0 }} cone union", other_shader, color);
    return CompileWithSharedCache(EvaluateFirstRequest(WrapInAmbientScene(source)).scene->scene())
        .programs.back();
  };
  const auto first = compile_program("{ 1 }", "0.5");
  EXPECT_EQ(compile_program("{ { 2 } 3 }", "0.5"), first);
  EXPECT_NE(compile_program("{ 1 }", "0.6"), first);
}

TEST(ShaderCompiler, CompilesCommonIdiomsWithoutFallback) {
  for (const char* red : {
           "[ { u } { v } { k } ] face 3 modi get apply",
           "[ [ 0.1 0.2 ] [ 0.3 0.4 ] ] u 2.0 mulf floor get v 2.0 mulf floor get",
           "u 0 { /self /i /x i 200 eqi { x } { 4.0 x lessf { x } { x x mulf v addf i 1 addi self "
           "self apply } if } if } /go go go apply",
           "u 2.0 lessf { u } { [ ] 0 get } if",
       }) {
    EXPECT_TRUE(
        CompileWithSharedCache(fmt::format("{{ /v /u /face {} 0.0 0.0 point 1.0 0.0 1.0 }}", red))
            .fallbacks.empty())
        << red;
  }
}

TEST(ShaderCompiler, EmitsOutputsOfMaterialType) {
  const job::RenderRequest request = EvaluateFirstRequest(R"(0.0 0.0 0.0 point [ { } background ]
      { /v /u /face u v v point 1.0 0.0 1.0 } cube 1 90.0 8 8 "a" render)");
  const shader::ShaderTable table = CompileWithSharedCache(request.scene->scene());
  ASSERT_EQ(table.programs.size(), 2);
  EXPECT_EQ(table.programs[0]->outputs.size(), 3);
  EXPECT_EQ(table.programs[1]->outputs.size(), 6);
}

TEST(ShaderCompiler, EstimatesTextureMagnitudeInLinearLight) {
  const job::RenderRequest request = EvaluateFirstRequest(MakeTexturedScene("gray.ppm", "a.exr"),
                                                          {}, {{"gray.ppm", kGrayTexture}});
  EXPECT_NEAR(CompileWithSharedCache(request.scene->scene()).output_magnitudes.at(0).at(0),
              0.2158605, 1e-6);
}

TEST(ShaderCompiler, ReportsFallbackReason) {
  const shader::ShaderTable table =
      CompileWithSharedCache("{ /v /u /face u v lessf { 0 } { } if u v v point 1.0 0.0 1.0 }");
  ASSERT_EQ(table.fallbacks.size(), 1);
  EXPECT_EQ(table.fallbacks[0].reason, "the depth of its stack depends on face, u or v");
}

}  // namespace
}  // namespace tessera::test
