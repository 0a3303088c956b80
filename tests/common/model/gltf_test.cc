#include <absl/strings/escaping.h>
#include <draco/compression/encode.h>
#include <draco/mesh/triangle_soup_mesh_builder.h>
#include <gmock/gmock.h>

#include <cmath>
#include <cstdint>
#include <memory>
#include <numbers>
#include <string>
#include <vector>

#include "common/image/texture.h"
#include "common/model/deformation.h"
#include "tests/common/model/gltf_file.h"

namespace tessera::test {
namespace {

using math::Vector3;
using model::Float2;
using model::Float3;
using model::Float4;
using model::TextureSlot;
using model::ToVector3;
using model::Triangle;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Returns the model-space position of `vertex` of the first instance.
Vector3 GetPosedVertex(const model::Model& model, double seconds, int vertex) {
  const auto pose = model.Pose(seconds);
  const model::MeshInstance& instance = pose->instances.at(0);
  model::TriangleMesh mesh = *pose->meshes[instance.mesh_index];
  if (instance.deformation_index) {
    mesh = ApplyDeformation(mesh, pose->deformations[*instance.deformation_index]);
  }
  return instance.model_from_mesh * ToVector3(mesh.positions[vertex]);
}

// Adds the image `contents`, as texture 0, and a material for the triangle.
void AddTexture(GltfFile& file, const std::string& contents) {
  file.json["images"][0]["bufferView"] = file.AddBufferView(contents);
  file.Set("/textures/0", R"({"source": 0})").Set("/meshes/0/primitives/0/material", "0");
  file.GetPrimitive()["attributes"]["TEXCOORD_0"] =
      file.AddAccessor<float>("VEC2", {0, 1, 1, 1, 0, 0});
}

TEST(Gltf, ConvertsHandednessAndKeepsNormalsOutward) {
  GltfFile file;
  file.GetPrimitive()["attributes"]["NORMAL"] =
      file.AddAccessor<float>("VEC3", {0, 0, 2, 0, 0, 0, 0, 0, NAN});
  const auto model = file.Import();
  EXPECT_EQ(model->Pose(0), model->Pose(5));
  EXPECT_EQ(model->triangle_count(), 1);
  EXPECT_THAT(model->warnings(), IsEmpty());
  const model::TriangleMesh mesh = file.ImportMesh();
  EXPECT_THAT(mesh.positions, ElementsAre(Float3{0, 0, -1}, Float3{1, 0, -1}, Float3{0, 1, -1}));
  EXPECT_THAT(mesh.normals, testing::Each(Float3{0, 0, -1}));
  EXPECT_THAT(ComputeFaceNormal(mesh, mesh.triangles[0]), IsNear({0, 0, -1}));
}

TEST(Gltf, ReadsExternalAndEmbeddedBuffers) {
  GltfFile file;
  const std::vector<Float3> expected = file.ImportMesh().positions;
  file.json["buffers"][0]["uri"] = "data:application/x;base64," + absl::Base64Escape(file.buffer);
  EXPECT_EQ(ImportPose("a.gltf", "\uFEFF" + file.json.dump()).meshes[0]->positions, expected);

  file.json["buffers"][0]["uri"] = "dir/a%20b+c.bin";
  const std::string text = file.json.dump();
  const ModelFiles files = {{"dir/a b+c.bin", file.buffer + "padding"}};
  const auto mesh = ImportPose("a.GLTF", text, files).meshes[0];
  EXPECT_EQ(mesh->positions, expected);
  EXPECT_THAT(model::ListReferencedFiles("a.gltf", {std::make_shared<std::string>(text)},
                                         MakeFileReader(files))
                  .value(),
              ElementsAre("dir/a b+c.bin"));
  EXPECT_EQ(ImportPose("a.gltf", text, files).meshes[0], mesh);
  EXPECT_NE(
      ImportPose("a.gltf", text, {{"dir/a b+c.bin", std::string(36, '\0')}}).meshes[0]->digest,
      mesh->digest);
  EXPECT_THAT(GetImportError("a.gltf", text), HasSubstr("cannot find \"dir/a b+c.bin\""));
}

TEST(Gltf, ReadsQuantizedInterleavedAndSparseAccessors) {
  GltfFile file;
  file.GetPrimitive()["attributes"] = {
      {"POSITION", file.AddAccessor<int16_t>("VEC4", {-2, 0, 0, 9, 3, 0, 0, 9, 0, 4, 0, 9})},
      {"NORMAL", file.AddAccessor<int8_t>("VEC3", {0, 0, -128, 0, 127, 0, -127, 0, 0}, true)},
      {"TEXCOORD_0", file.AddAccessor<uint16_t>("VEC2", {0, 0, 65535, 0, 0, 65535}, true)},
      {"COLOR_0", file.AddAccessor<uint8_t>("VEC3", {255, 51, 0, 0, 0, 0, 0, 0, 0}, true)}};
  file.Set("/accessors/1/type", "\"VEC3\"").Set("/bufferViews/1/byteStride", "8");
  file.json["accessors"][1]["sparse"] = {
      {"count", 1},
      {"indices", {{"bufferView", file.AddBufferView("\2")}, {"componentType", 5121}}},
      {"values", {{"bufferView", file.AddBufferView(EncodeValues<int16_t>({5, 6, 7}))}}}};
  const model::TriangleMesh mesh = file.ImportMesh();
  EXPECT_THAT(mesh.positions, ElementsAre(Float3{-2, 0, 0}, Float3{3, 0, 0}, Float3{5, 6, -7}));
  EXPECT_THAT(mesh.normals, ElementsAre(Float3{0, 0, 1}, Float3{0, 1, 0}, Float3{-1, 0, 0}));
  EXPECT_THAT(mesh.uv_sets[0], ElementsAre(Float2{0, 1}, Float2{1, 1}, Float2{0, 0}));
  EXPECT_EQ(mesh.colors[0], (Float4{1, 0.2F, 0, 1}));
}

TEST(Gltf, ReadsStripsAndFansAndSkipsLines) {
  GltfFile file;
  file.GetPrimitive() = {
      {"attributes", {{"POSITION", file.AddAccessor("VEC3", std::vector<float>(18))}}},
      {"indices", file.AddAccessor<uint8_t>("SCALAR", {1, 2, 3, 4})}};
  file.GetPrimitive()["mode"] = 5;
  EXPECT_THAT(file.ImportMesh().triangles, ElementsAre(Triangle{0, 2, 1}, Triangle{1, 2, 3}));
  EXPECT_EQ(file.ImportMesh().positions.size(), 4);
  file.GetPrimitive()["mode"] = 6;
  EXPECT_THAT(file.ImportMesh().triangles, ElementsAre(Triangle{1, 0, 2}, Triangle{2, 0, 3}));
  file.Set("/meshes/0/primitives/1", R"({"attributes": {"POSITION": 0}, "mode": 0})");
  file.Set("/meshes/0/primitives/2", R"({"attributes": {"POSITION": 0}, "mode": 1})");
  EXPECT_THAT(file.Import()->warnings(),
              ElementsAre("\"a.glb\": its points and lines are skipped"));
}

TEST(Gltf, DecodesDraco) {
  draco::TriangleSoupMeshBuilder builder;
  builder.Start(1);
  const int id = builder.AddAttribute(draco::GeometryAttribute::POSITION, 3, draco::DT_FLOAT32);
  const std::vector<Float3> corners = {{0, 0, 0}, {7, 0, 0}, {0, 7, 7}};
  builder.SetAttributeValuesForFace(id, draco::FaceIndex(0), corners.data(), &corners[1],
                                    &corners[2]);
  draco::EncoderBuffer encoded;
  ASSERT_TRUE(draco::Encoder().EncodeMeshToBuffer(*builder.Finalize(), &encoded).ok());

  GltfFile file;
  file.json["accessors"][0].erase("bufferView");
  file.Set("/extensionsRequired/0", "\"KHR_draco_mesh_compression\"");
  file.GetPrimitive()["extensions"]["KHR_draco_mesh_compression"] = {
      {"bufferView", file.AddBufferView({encoded.data(), encoded.size()})},
      {"attributes", {{"POSITION", 0}}}};
  EXPECT_THAT(ListCorners(file.ImportMesh()),
              testing::UnorderedElementsAre(Float3{0, 0, 0}, Float3{7, 0, 0}, Float3{0, 7, -7}));
  EXPECT_THAT(file.Set("/bufferViews/1/byteLength", "20").GetError(),
              HasSubstr("cannot decode the Draco data of meshes[0].primitives[0]"));
}

TEST(Gltf, ComposesHierarchyAndInstancesOfDefaultScene) {
  GltfFile file;
  file.Set("/nodes", R"([{"mesh": 0, "name": "leaf", "translation": [0, 0, 1]}, {"mesh": 0},
      {"children": [0], "rotation": [0, 0.70710678, 0, 0.70710678], "scale": [2, 2, 2]}])");
  file.Set("/scenes", R"([{"nodes": [1]}, {"nodes": [2]}])").Set("/scene", "1");
  file.json["nodes"][0]["extensions"]["EXT_mesh_gpu_instancing"]["attributes"] = {
      {"TRANSLATION", file.AddAccessor<float>("VEC3", {0, 3, 0, 0, 0, 0, 0, 0, 0})},
      {"SCALE", file.AddAccessor<float>("VEC3", {1, 1, 1, 1, 1, 0, 0, 0, 0})}};
  const auto model = file.Import();
  const auto pose = model->Pose(0);
  ASSERT_EQ(pose->instances.size(), 2) << "only the third instance is invisible";
  EXPECT_EQ(pose->node_names[pose->instances[0].node_name_index], "leaf");
  // In the file's coordinates, (1, 0, 1) becomes (1, 3, 2), then (2, 6, 4), then (4, 6, −2).
  EXPECT_THAT(GetPosedVertex(*model, 0, 1), IsNear({4, 6, 2}));
}

TEST(Gltf, InterpolatesAnimations) {
  const auto get_x = [](const char* interpolation, const std::vector<float>& values,
                        double seconds) {
    GltfFile file;
    file.AddAnimation(0, "translation", interpolation, {1, 3}, "VEC3", values);
    file.AddAnimation(0, "translation", "STEP", {0}, "VEC3", {99, 0, 0});
    return GetPosedVertex(*file.Import(), seconds, 0).x;
  };
  const std::vector<float> keys = {2, 0, 0, 6, 0, 0};
  EXPECT_EQ(get_x("LINEAR", keys, 0), 2);
  EXPECT_EQ(get_x("LINEAR", keys, 1.5), 3);
  EXPECT_EQ(get_x("LINEAR", keys, 9), 6);
  EXPECT_EQ(get_x("STEP", keys, 2.9), 2);
  EXPECT_EQ(get_x("STEP", keys, 3), 6);
  // The spline through x = t³, with the derivatives 3 and 27.
  EXPECT_EQ(get_x("CUBICSPLINE", {0, 0, 0, 1, 0, 0, 3, 0, 0, 27, 0, 0, 27, 0, 0, 0, 0, 0}, 2.5),
            15.625);

  // The second key is a quarter turn about z, with the signs that need the shorter arc.
  GltfFile file;
  const float half_root = std::numbers::sqrt2_v<float> / 2;
  file.Set("/nodes/1", R"({"children": [0]})").Set("/nodes/2", R"({"mesh": 0})");
  file.AddAnimation(1, "rotation", "LINEAR", {0, 3}, "VEC4",
                    {0, 0, 0, 1, 0, 0, -half_root, -half_root});
  EXPECT_THAT(GetPosedVertex(*file.Import(), 1, 1), IsNear({std::numbers::sqrt3 / 2, 0.5, -1}));
  EXPECT_TRUE(file.Import()->Pose(0)->instances[0].is_animated);
  EXPECT_FALSE(file.Import()->Pose(0)->instances[1].is_animated);
}

TEST(Gltf, MorphsAndThenSkins) {
  GltfFile file;
  file.Set("/nodes", R"([{"mesh": 0, "skin": 0, "translation": [50, 0, 0]},
                         {"scale": [2, 2, 2]}, {"translation": [0, 0, 5]}])");
  file.json["skins"][0] = {
      {"joints", {1, 2}},
      {"inverseBindMatrices",
       file.AddAccessor<float>("MAT4", {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0,  1,
                                        1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, -1, 1})}};
  file.GetPrimitive()["attributes"]["JOINTS_0"] =
      file.AddAccessor<uint8_t>("VEC4", {0, 9, 0, 0, 0, 1, 0, 0, 1, 0, 0, 0});
  file.GetPrimitive()["attributes"]["WEIGHTS_0"] =
      file.AddAccessor<float>("VEC4", {1, 0, 0, 0, 1, 1, 0, 0, 1, 0, 0, 0});
  file.GetPrimitive()["targets"][0]["POSITION"] =
      file.AddAccessor<float>("VEC3", {0, 0, 2, 0, 0, 0, 0, 0, 0});
  file.Set("/meshes/0/weights", "[0.5]");
  EXPECT_THAT(GetPosedVertex(*file.Import(), 0, 0), IsNear({0, 0, -4}));
  EXPECT_THAT(GetPosedVertex(*file.Import(), 0, 1), IsNear({1.5, 0, -3.5}));
  file.AddAnimation(0, "weights", "LINEAR", {0, 1}, "SCALAR", {0, 4});
  EXPECT_THAT(GetPosedVertex(*file.Import(), 0.25, 0), IsNear({0, 0, -6}));
  EXPECT_THAT(file.Set("/skins/0/joints", "[1]").GetError(), HasSubstr("the joint index 1"));
}

TEST(Gltf, ReadsMaterialFactors) {
  GltfFile file;
  file.Set("/meshes/0/primitives/0/material", "0").Set("/materials/0", R"({
    "name": "glass", "alphaMode": "MASK", "alphaCutoff": 0.25, "emissiveFactor": [1, 0.5, 0],
    "pbrMetallicRoughness":
      {"baseColorFactor": [0.5, 0.25, 2, 0.75], "metallicFactor": 0.125, "roughnessFactor": 0.5},
    "extensions": {
      "KHR_materials_emissive_strength": {"emissiveStrength": 8},
      "KHR_materials_ior": {"ior": 1.25},
      "KHR_materials_specular": {"specularFactor": 0.375, "specularColorFactor": [2, 1, 0]},
      "KHR_materials_transmission": {"transmissionFactor": 0.625},
      "KHR_materials_volume":
        {"thicknessFactor": 1, "attenuationDistance": 3, "attenuationColor": [1, 0.5, 1]},
      "KHR_materials_clearcoat": {"clearcoatFactor": 0.875, "clearcoatRoughnessFactor": 0.0625},
      "KHR_materials_unlit": {}}})");
  const model::PbrMaterial material = file.Import()->Pose(0)->materials.at(0);
  EXPECT_EQ(material.name, "glass");
  EXPECT_EQ(material.alpha_mode, model::AlphaMode::kMask);
  EXPECT_TRUE(material.is_unlit && material.has_volume);
  EXPECT_THAT(
      (std::vector{material.base_color, material.emission, material.specular_color,
                   material.attenuation_color}),
      ElementsAre(Float3{0.5, 0.25, 1}, Float3{8, 4, 0}, Float3{2, 1, 0}, Float3{1, 0.5, 1}));
  EXPECT_THAT((std::vector{material.alpha, material.alpha_cutoff, material.metallic,
                           material.roughness, material.ior, material.specular,
                           material.transmission, material.attenuation_distance, material.clearcoat,
                           material.clearcoat_roughness}),
              ElementsAre(0.75, 0.25, 0.125, 0.5, 1.25, 0.375, 0.625, 3, 0.875, 0.0625));
}

TEST(Gltf, BindsTexturesWithColorSpaceSamplerAndTransform) {
  GltfFile file;
  AddTexture(file, "P3 1 1 255 128 128 255");
  file.Set("/textures/0/sampler", "0");
  file.Set("/samplers/0", R"({"wrapS": 33071, "wrapT": 33648, "magFilter": 9728})");
  file.Set("/materials/0", R"({"normalTexture": {"index": 0},
    "emissiveTexture": {"index": 0, "texCoord": 3, "extensions": {"KHR_texture_transform":
      {"offset": [0.5, 0.25], "scale": [2, 4], "rotation": 1.5707963267948966}}}})");
  file.GetPrimitive()["attributes"]["TEXCOORD_3"] =
      file.AddAccessor("VEC2", std::vector<float>(6, 1));
  const auto pose = file.Import()->Pose(0);
  const model::TextureBinding& emission = pose->materials[0].GetTexture(TextureSlot::kEmission);
  const model::TextureBinding& normal = pose->materials[0].GetTexture(TextureSlot::kNormal);
  EXPECT_NEAR(emission.texture->view.byte_table[128], 0.2159, 1e-4);
  EXPECT_EQ(normal.texture->view.byte_table[128], 128.0F / 255);
  EXPECT_EQ(normal.texture->view.rgba8, emission.texture->view.rgba8);
  EXPECT_EQ(emission.wrap_u, model::WrapMode::kClamp);
  EXPECT_EQ(emission.wrap_v, model::WrapMode::kMirror);
  EXPECT_TRUE(emission.is_nearest);
  // The file's (1, 1) is scaled to (2, 4), rotated to (4, −2) and offset to (4.5, −1.75).
  const Float2 uv = pose->meshes[0]->uv_sets[emission.uv_set].at(0);
  EXPECT_NEAR(Dot(ToVector3(emission.uv_transform[0]), {uv[0], uv[1], 1}), 4.5, 1e-5);
  EXPECT_NEAR(Dot(ToVector3(emission.uv_transform[1]), {uv[0], uv[1], 1}), 1 + 1.75, 1e-5);
}

TEST(Gltf, ComputedTangentsMatchThoseOfFile) {
  GltfFile file;
  AddTexture(file, "P3 1 1 255 128 128 255");
  file.Set("/materials/0", R"({"normalTexture": {"index": 0}})");
  const model::TriangleMesh computed = file.ImportMesh();
  EXPECT_THAT(computed.tangents,
              ElementsAre(Float4{1, 0, 0, -1}, Float4{1, 0, 0, -1}, Float4{1, 0, 0, -1}));
  file.GetPrimitive()["attributes"]["NORMAL"] =
      file.AddAccessor<float>("VEC3", {0, 0, 1, 0, 0, 1, 0, 0, 1});
  file.GetPrimitive()["attributes"]["TANGENT"] =
      file.AddAccessor<float>("VEC4", {1, 0, 0, 1, 1, 0, 0, 1, 1, 0, 0, 1});
  EXPECT_EQ(file.ImportMesh().tangents, computed.tangents);
  EXPECT_EQ(file.ImportMesh().normals, computed.normals);
}

TEST(Gltf, ReadsCamerasAndLights) {
  GltfFile file;
  file.Set("/nodes", R"([{"camera": 1}, {"name": "Main", "camera": 0, "translation": [1, 2, 3],
    "scale": [5, 5, 5], "rotation": [0, 0.70710678, 0, 0.70710678],
    "extensions": {"KHR_lights_punctual": {"light": 0}}}])");
  file.Set("/cameras", R"([{"type": "perspective", "perspective": {"yfov": 0.78539816}},
    {"name": "Top", "type": "orthographic", "orthographic": {"xmag": 3, "ymag": 2}}])");
  file.Set("/extensions/KHR_lights_punctual/lights/0", R"({"type": "spot", "intensity": 10,
    "color": [1, 0.5, 0], "spot": {"innerConeAngle": 0.52359878}})");
  const auto pose = file.Import()->Pose(0);
  ASSERT_EQ(pose->cameras.size(), 2);
  EXPECT_EQ(pose->cameras[0].name, "Main");
  EXPECT_NEAR(pose->cameras[0].vertical_fov_degrees, 45, 1e-5);
  EXPECT_THAT((pose->cameras[0].model_from_camera * Vector3{0, 0, 1}), IsNear({0, 2, -3}));
  EXPECT_THAT(pose->cameras[0].model_from_camera.TransformVector({1, 0, 0}), IsNear({0, 0, 1}));
  EXPECT_EQ(pose->cameras[1].name, "Top");
  EXPECT_EQ(pose->cameras[1].orthographic_height, 4);
  EXPECT_THAT(pose->lights,
              ElementsAre(testing::FieldsAre(model::PunctualLight::Type::kSpot, IsNear({10, 5, 0}),
                                             IsNear({1, 2, -3}), IsNear({-1, 0, 0}),
                                             testing::DoubleNear(30, 1e-5), 45)));
}

TEST(Gltf, WarnsOfOptionalExtensionsAndMissingTextures) {
  GltfFile file;
  AddTexture(file, "RIFF....WEBP");
  file.Set("/materials/0", R"({"normalTexture": {"index": 0}, "emissiveTexture": {"index": 1}})");
  file.Set("/textures/1/source", "1").Set("/images/1/uri", "\"b.png\"");
  file.Set("/extensionsUsed", R"(["KHR_materials_ior", "KHR_materials_sheen"])");
  EXPECT_THAT(file.Import()->warnings(),
              ElementsAre(HasSubstr("\"KHR_materials_sheen\" is ignored"),
                          HasSubstr("\"images[0]\" is skipped"),
                          HasSubstr("cannot find the texture \"b.png\"")));
  EXPECT_THAT(file.Set("/images/1/uri", "\"../b.png\"").GetError(), HasSubstr("is outside"));
}

TEST(Gltf, ReportsCauseOfInvalidFile) {
  const auto expect_error = [](const char* path, const char* value, const char* message) {
    EXPECT_THAT(GltfFile().Set(path, value).GetError(),
                testing::AllOf(HasSubstr("\"a.glb\""), HasSubstr(message)));
  };
  expect_error("/extensionsRequired", R"(["EXT_x"])",
               "requires the unsupported extension \"EXT_x\"");
  expect_error("/asset/version", "\"1.0\"", "needs glTF version \"1.0\"");
  expect_error("/nodes", R"([{"children": [1]}, {"children": [0]}])", "nodes form a cycle");
  expect_error("/nodes", R"([{}, {"children": [0, 0]}])", "nodes[0] is a child of both");
  expect_error("/nodes/0/mesh", "1", "nodes[0].mesh is 1, but meshes has 1 elements");
  expect_error("/nodes/0/mesh", "-1", "nodes[0].mesh is not an integer");
  expect_error("/nodes/0/scale", "[1, 2]", "nodes[0].scale is not an array of 3 numbers");
  expect_error("/accessors/0/count", "4000000000", "do not fit in its buffer view of 36 bytes");
  expect_error("/accessors/0/type", "\"MAT3\"", "POSITION cannot have the type \"MAT3\"");
  expect_error("/accessors/0", R"({"type": "VEC3", "componentType": 5126, "count": 1e9})",
               "its counts declare more than");
  expect_error("/bufferViews/0/byteOffset", "4", "bufferViews[0] ends at byte 40");
  expect_error("/buffers/0/byteLength", "99", "buffers[0] is truncated");

  GltfFile file;
  file.GetPrimitive()["indices"] = file.AddAccessor<uint16_t>("SCALAR", {0, 1, 3});
  EXPECT_THAT(file.GetError(), HasSubstr("has the vertex index 3, but 3 vertices"));
  file.GetPrimitive()["attributes"]["POSITION"] =
      file.AddAccessor("VEC3", std::vector<float>(12, NAN));
  EXPECT_THAT(file.GetError(), HasSubstr("primitives[0]: the position of vertex 0 is NaN"));
  EXPECT_THAT(GetImportError("a.gltf", std::string(100'000, '[')), HasSubstr("JSON is malformed"));
  const std::string glb = GltfFile().EncodeGlb();
  for (size_t size = 0; size < glb.size(); ++size) {
    EXPECT_FALSE(ImportContents("a.glb", glb.substr(0, size)).ok()) << size;
  }
}

TEST(Gltf, EnforcesMemoryLimits) {
  GltfFile file;
  AddTexture(file, "P5 10 10 255 " + std::string(100, 'x'));
  file.Set("/materials/0", R"({"emissiveTexture": {"index": 0}})");
  const auto get_status = [&](const model::ImportLimits& limits) {
    return ImportContents("a.glb", file.EncodeGlb(), {}, limits).status();
  };
  EXPECT_TRUE(get_status({.max_mesh_bytes = 1000, .max_texture_bytes = 513}).ok());
  EXPECT_TRUE(absl::IsResourceExhausted(get_status({.max_texture_bytes = 512})));
  EXPECT_TRUE(absl::IsResourceExhausted(get_status({.max_mesh_bytes = 50})));
}

}  // namespace
}  // namespace tessera::test
