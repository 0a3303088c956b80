// Renders a model and per-frame data files on a cluster.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <random>
#include <string>
#include <vector>

#include "common/image/bitmap.h"
#include "tests/cluster/stored_jobs.h"

namespace tessera::test {
namespace {

constexpr int kVertexCount = 3 * 20'000;

// The buffer has the positions, the uv coordinates, two key times and two translations.
constexpr const char* kGltfTemplate = R"({{
  "asset": {{"version": "2.0"}}, "scene": 0, "scenes": [{{"nodes": [0]}}], "nodes": [{{"mesh": 0}}],
  "meshes": [{{"primitives": [{{"attributes": {{"POSITION": 0, "TEXCOORD_0": 1}}, "material": 0}}]}}],
  "materials": [{{"pbrMetallicRoughness": {{"baseColorTexture": {{"index": 0}}, "metallicFactor": 0}}}}],
  "textures": [{{"source": 0}}], "images": [{{"uri": "texture.png"}}],
  "animations": [{{"samplers": [{{"input": 2, "output": 3}}],
                   "channels": [{{"sampler": 0, "target": {{"node": 0, "path": "translation"}}}}]}}],
  "buffers": [{{"uri": "model.bin", "byteLength": {byte_count}}}],
  "bufferViews": [{{"buffer": 0, "byteLength": {byte_count}}}],
  "accessors": [
    {{"bufferView": 0, "componentType": 5126, "count": {vertex_count}, "type": "VEC3"}},
    {{"bufferView": 0, "componentType": 5126, "count": {vertex_count}, "type": "VEC2",
      "byteOffset": {uv_offset}}},
    {{"bufferView": 0, "componentType": 5126, "count": 2, "type": "SCALAR",
      "byteOffset": {time_offset}}},
    {{"bufferView": 0, "componentType": 5126, "count": 2, "type": "VEC3",
      "byteOffset": {translation_offset}}}]}})";

constexpr const char* kScene = R"(#include "std.ins"
  "model/model.gltf" model -0.5 -0.5 0.5 translate
  red matte surface apply sphere 0.2 uscale "data.####.csv" "x" column 0 get 0.7 1.0 translate
  union /solid
  0.5 grey apply [ 0.3 -0.5 1.0 point white light ] solid 2 60.0 48 36 "out.exr" render)";

class AnimatedModel : public StoredJobs {
 protected:
  // The model is small random triangles in the unit cube.
  AnimatedModel() {
    std::mt19937 generator(1);  // NOLINT(bugprone-random-generator-seed): tests are repeatable
    const auto get_random = [&] { return static_cast<float>(generator() >> 8) / (1 << 24); };
    std::vector<float> values;
    values.reserve(5 * kVertexCount);
    for (int index = 0; index < 3 * kVertexCount; ++index) {
      values.push_back(index % 9 < 3 ? get_random() : values[index - 3] + 0.03F * get_random());
    }
    for (int index = 0; index < 2 * kVertexCount; ++index) values.push_back(get_random());
    values.insert(values.end(), {0, 1, 0, 0, 0, 2, 0, 0});
    const std::string buffer(reinterpret_cast<const char*>(values.data()), 4 * values.size());
    temp_directory_.WriteFile("model/model.bin", buffer);
    temp_directory_.WriteFile("model/model.gltf",
                              fmt::format(kGltfTemplate, fmt::arg("byte_count", buffer.size()),
                                          fmt::arg("vertex_count", kVertexCount),
                                          fmt::arg("uv_offset", 12 * kVertexCount),
                                          fmt::arg("time_offset", 20 * kVertexCount),
                                          fmt::arg("translation_offset", 20 * kVertexCount + 8)));
    std::filesystem::copy_file(GetSourceDirectory() / "tests/fixtures/v0.1.0/images/ball.png",
                               temp_directory_ / "model/texture.png");
    temp_directory_.WriteFile("scene.gml", kScene);
    // Frames 1 and 2 differ only in the model's pose. Each file is too large for the bundle.
    for (const int frame : {1, 2, 3, 4}) {
      std::string csv = "x\n";
      for (int row = 0; row < 20'000; ++row) csv += fmt::format("0.{}\n", std::max(frame, 2));
      temp_directory_.WriteFile(fmt::format("data.{:04}.csv", frame), csv);
    }
  }
};

TEST_F(AnimatedModel, SubmittedJobEqualsLocalRenderWithoutClientFiles) {
  const Command options = {"--frames", "1-3", "-o", "out.####.exr"};
  const std::string expected_digests = RenderLocalDigests(options);
  const std::string job_id = SubmitJob(options);
  EXPECT_THAT(temp_directory_.ListFiles("state/assets"), testing::SizeIs(3))
      << "expected model.bin, and the two distinct data files of frames 1 to 3";
  RunScript("rm -r model data.*.csv scene.gml");
  StartCoordinator();
  const std::array workers = {StartWorker("first"), StartWorker("second")};
  ExpectExitStatus(0, {"wait", job_id, "--out-dir", "out"});
  EXPECT_EQ(ListFileDigests("out"), expected_digests);

  const auto read_pixels = [&](const std::string& name) {
    return image::ReadBitmap(temp_directory_.ReadContents(name)).value().rgb;
  };
  EXPECT_NE(read_pixels("out/out.0001.exr"), read_pixels("out/out.0002.exr"));
}

TEST_F(AnimatedModel, SecondFrameSendsNoMesh) {
  const auto worker = StartWorker("worker");
  ASSERT_EQ(StartRender("out", {"--frames", "1"})->Wait().exit_code, 0);
  const double first_frame_bytes = FindWorker("worker").value().bytes_sent();
  EXPECT_GT(first_frame_bytes, 10 * kVertexCount);
  ASSERT_EQ(StartRender("out", {"--frames", "2"})->Wait().exit_code, 0);
  EXPECT_LT(FindWorker("worker").value().bytes_sent() - first_frame_bytes, 10'000);
}

TEST_F(AnimatedModel, SubmitReportsErrorsBeforeUploading) {
  EXPECT_THAT(ExpectExitStatus(1, {"submit", "scene.gml", "--frames", "1-5"}),
              testing::HasSubstr("data.0005.csv"));
  temp_directory_.WriteFile("scene.gml", R"(1 frame divi /x "model/model.gltf" model)");
  EXPECT_THAT(ExpectExitStatus(1, {"submit", "scene.gml", "--frames", "0-4"}),
              testing::HasSubstr("nonzero divisor"));
  EXPECT_FALSE(FindJob("1"));
  EXPECT_FALSE(std::filesystem::exists(temp_directory_ / "state/assets"));
}

}  // namespace
}  // namespace tessera::test
