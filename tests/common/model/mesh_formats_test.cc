// OBJ with MTL, PLY and STL.

#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "common/image/texture.h"
#include "common/model/formats/polygon_triangulator.h"
#include "tests/common/model/model_files.h"
#include "tests/support/random.h"

namespace tessera::test {
namespace {

using model::Float2;
using model::Float3;
using model::TextureSlot;
using model::ToVector3;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kObjVertices = "v 0 0 1\nv 1 0 1\nv 0 1 1\n";

// The triangle of kObjVertices, in GML's coordinates.
std::vector<Float3> GetExpectedCorners() { return {{0, 0, -1}, {0, 1, -1}, {1, 0, -1}}; }

std::vector<Float3> ImportCorners(const std::string& name, const std::string& contents) {
  return ListCorners(*ImportPose(name, contents).meshes.at(0));
}

TEST(Obj, AcceptsEverySpelling) {
  for (const char* text : {
           "v 0 0 1\nv 1 0 1\nv 0 1 1\nf 1 2 3",
           "\uFEFFv 0 0 1\r\nv 1 0 1\r\n\r\nv 0 1 1\r\nf -3 -2 -1\r\n",
           "# note\rv\t0 0 +1 1\r  v 1e0 0. 1 # note\rv .0 1 1#note\rf 1/1 2/2 \\\r3/3\r",
           "v 0 0 1\nv 1 0 1\nv 0 1 1\nvt 0\nvn 0 0 1\nf 1//1 2/1/1 3/-1/-1 # note\n",
       }) {
    EXPECT_EQ(ImportCorners("a.obj", text), GetExpectedCorners()) << text;
  }
}

TEST(Obj, SplitsVerticesByAttributesAndMeshesByObject) {
  const model::PosedModel pose =
      ImportPose("a.obj", std::string(kObjVertices) +
                              "vt 0 0\nvt 1 0.25\no left wing\nf 1/1 2/1 3/1\no b\ng c\nf 1 2 3\n"
                              "o left wing\nf 1/2 3/1 2/1\n");
  EXPECT_THAT(pose.node_names, ElementsAre("left wing", "b"));
  EXPECT_THAT(pose.meshes[0]->uv_sets[0],
              ElementsAre(Float2{}, Float2{}, Float2{}, Float2{1, 0.25}));
  EXPECT_THAT(pose.meshes[1]->uv_sets[0], testing::IsEmpty());
}

TEST(Obj, SmoothsWithinSmoothingGroups) {
  const auto import_roof = [](const char* first_group, const char* second_group) {
    return *ImportPose("a.obj", fmt::format("v 0 1 0\nv 0 1 1\nv 1 0 0\nv -1 0 0\n"
                                            "s {}\nf 1 2 3\ns {}\nf 2 1 4\n",
                                            first_group, second_group))
                .meshes[0];
  };
  EXPECT_THAT(ToVector3(import_roof("1", "1").normals.at(0)), IsNear({0, 1, 0}));
  EXPECT_THAT(ToVector3(import_roof("1", "2").normals.at(0)), IsNear(math::Normalize({1, 1, 0})));
  EXPECT_THAT(import_roof("off", "0").normals, testing::IsEmpty());
}

TEST(Obj, ConvertsMaterialsAndFindsTextures) {
  const std::string obj = std::string(kObjVertices) +
                          "mtllib .\\my parts\\a.mtl\nusemtl paint\nf 1 2 3\nusemtl leaf\nf 1 2 3\n"
                          "usemtl glass\nf 1 2 3\n";
  const ModelFiles files = {
      {"./my parts/a.mtl",
       "\uFEFFnewmtl paint \r\nKd 1 0.5 0\r\nKe 3 3 3\r\nNs 1000\r\nd 0.5\r\nbump gray.pgm\r\n"
       "newmtl leaf\nKd 0 0 0\nmap_Kd -s 2 3 C:\\art\\leaf color.ppm\nmap_d gray.pgm\n"
       "newmtl glass\nillum 7\nNi 1.25\n"},
      {"./my parts/leaf color.ppm", "P3 1 1 255 1 2 3"},
      {"./my parts/gray.pgm", "P2 2 1 255 0 128"}};
  const auto model = ImportContents("a.obj", obj, files).value();
  EXPECT_THAT(model->warnings(), ElementsAre(HasSubstr("gray bump maps are skipped")));
  const std::vector<model::PbrMaterial>& materials = model->Pose(0)->materials;
  EXPECT_EQ(materials.at(0).base_color, (Float3{1, 0.5, 0}));
  EXPECT_EQ(materials[0].emission, (Float3{3, 3, 3}));
  EXPECT_THAT((std::vector{materials[0].roughness, materials[0].metallic, materials[0].alpha}),
              ElementsAre(0, 0, 0.5));
  EXPECT_EQ(materials.at(1).base_color, (Float3{1, 1, 1}));
  EXPECT_EQ(materials[1].alpha_mode, model::AlphaMode::kBlend);
  const model::TextureBinding& binding = materials[1].GetTexture(TextureSlot::kBaseColor);
  EXPECT_THAT(binding.texture->bitmap.rgba8, ElementsAre(0x00030201, 0x80030201));
  EXPECT_EQ(binding.uv_transform[0], (Float3{2, 0, 0}));
  EXPECT_EQ(binding.uv_transform[1], (Float3{0, 3, 0}));
  EXPECT_EQ(materials.at(2).transmission, 1);
  EXPECT_EQ(materials[2].ior, 1.25);
  EXPECT_THAT(model::ListReferencedFiles("a.obj", {std::make_shared<std::string>(obj)},
                                         MakeFileReader(files))
                  .value(),
              ElementsAre("./my parts/a.mtl", "./my parts/gray.pgm", "./my parts/leaf color.ppm"));
}

TEST(Obj, WarnsOfMissingLibraryButRejectsForbiddenOne) {
  const std::string faces = std::string(kObjVertices) + "usemtl red\nf 1 2 3\n";
  EXPECT_THAT(ImportContents("a.obj", "mtllib my a.mtl\n" + faces).value()->warnings(),
              ElementsAre(HasSubstr("cannot find the material library \"my a.mtl\"")));
  EXPECT_THAT(GetImportError("a.obj", "mtllib ..\\a.mtl\n" + faces), HasSubstr("is outside"));
}

TEST(Obj, ReportsLineAndCause) {
  const auto get_error = [](const char* line) {
    return GetImportError("a.obj", std::string(kObjVertices) + line);
  };
  EXPECT_EQ(get_error("f 1 2 4\n"),
            "cannot read the model \"a.obj\": line 4: the index 4 is invalid, since 3 \"v\" lines "
            "precede it");
  EXPECT_THAT(get_error("f 0 1 2\n"), HasSubstr("the index 0 is invalid"));
  EXPECT_THAT(get_error("f -4 1 2\n"), HasSubstr("the index -4 is invalid"));
  EXPECT_THAT(get_error("v 0,5 1 1\n"), HasSubstr("expected a number, found \"0,5\""));
  EXPECT_THAT(get_error("v 1 nan 1\n"), HasSubstr("line 4: the vertex is NaN"));
  EXPECT_THAT(get_error("f 1 2"), HasSubstr("but the file ends"));
  EXPECT_THAT(GetImportError("a.obj", "<html>"), HasSubstr("no \"v\" line"));
  EXPECT_THAT(GetImportError("a.fbx", "x"), HasSubstr("does not end with .gltf"));
}

// The polygon is star-shaped around the origin, which is not one of its vertices.
RC_GTEST_PROP(PolygonTriangulator, CoversConcavePolygonExactly, ()) {
  const int vertex_count = GenerateInt(4, 30);
  const double direction = GenerateInt(0, 1) == 0 ? 360 : -360;
  std::vector<Float3> positions;
  std::vector<uint32_t> indices;
  for (int i = 0; i < vertex_count; ++i) {
    const double degrees = direction * i / vertex_count;
    positions.push_back(
        math::ToFloats(math::Vector3{math::CosDegrees(degrees), 0, math::SinDegrees(degrees)} *
                       GenerateInt(1, 9)));
    indices.push_back(i);
  }
  std::vector<model::Triangle> triangles;
  RC_ASSERT(model::PolygonTriangulator().Triangulate(positions, indices, triangles).ok());
  RC_ASSERT(triangles.size() == indices.size() - 2);
  // An inverted or overlapping triangle would increase the sum.
  double area = 0;
  for (const model::Triangle& triangle : triangles) {
    area += Length(model::ComputePolygonNormal(positions, triangle));
  }
  RC_ASSERT(std::abs(area - Length(model::ComputePolygonNormal(positions, indices))) < 1e-4);
}

std::string MakePlyHeader(const std::string& format, const std::string& face_lines = "") {
  return "ply\nformat " + format + " 1.0\ncomment TextureFile a.ppm\nelement vertex 3\n" +
         "property float x\nproperty float y\nproperty float32 z\nelement face 1\n" +
         "property list uchar int vertex_indices\n" + face_lines + "end_header\n";
}

TEST(Ply, ReadsAllEncodings) {
  const std::string ascii = MakePlyHeader("ascii") + "0 0 1\n1 0 1\n0 1 1\n3 0 1 2\n";
  EXPECT_EQ(ImportCorners("a.ply", ascii), GetExpectedCorners());
  EXPECT_EQ(ImportCorners("a.ply", absl::StrReplaceAll(ascii, {{"\n", "\r\n"}})),
            GetExpectedCorners());

  std::string vertices = EncodeValues<float>({0, 0, 1, 1, 0, 1, 0, 1, 1});
  std::string indices = EncodeValues<int32_t>({0, 1, 2});
  const std::string binary = MakePlyHeader("binary_little_endian") + vertices + "\3" + indices;
  EXPECT_EQ(ImportCorners("a.ply", binary), GetExpectedCorners());
  for (size_t size = 0; size < binary.size(); ++size) {
    EXPECT_FALSE(ImportContents("a.ply", binary.substr(0, size)).ok()) << size;
  }
  for (std::string* bytes : {&vertices, &indices}) {
    for (auto word = bytes->begin(); word != bytes->end(); word += 4) std::reverse(word, word + 4);
  }
  EXPECT_EQ(ImportCorners("a.ply", MakePlyHeader("binary_big_endian") + vertices + "\3" + indices),
            GetExpectedCorners());
}

TEST(Ply, ReadsAttributesOfVerticesAndFaces) {
  const auto colored = ImportPose("a.ply", R"(ply
    format ascii 1.0
    element vertex 3
    property uchar red
    property uchar green
    property uchar blue
    property double z
    property list uchar short unused
    property double y
    property double x
    element tristrips 1
    property list int int vertex_indices
    end_header
    255 128 0 1 2 7 7 0 0   0 0 0 1 0 0 1   0 0 0 1 0 1 0
    4 0 1 2 -1)");
  EXPECT_EQ(ListCorners(*colored.meshes[0]), GetExpectedCorners());
  EXPECT_THAT(ToVector3(colored.meshes[0]->colors.at(0)), IsNear({1, 0.2159, 0}, 1e-4));
  EXPECT_EQ(colored.materials[0].base_color, (Float3{1, 1, 1}));

  const auto textured = ImportPose("a.ply",
                                   MakePlyHeader("ascii", "property list uchar float texcoord\n") +
                                       "0 0 1 1 0 1 0 1 1\n3 0 1 2 6 0 0 1 0 0.5 1\n",
                                   {{"a.ppm", "P3 1 1 255 1 2 3"}});
  EXPECT_EQ(ListCorners(*textured.meshes[0]), GetExpectedCorners());
  EXPECT_THAT(textured.meshes[0]->uv_sets[0], ElementsAre(Float2{}, Float2{1, 0}, Float2{0.5, 1}));
  EXPECT_NE(textured.materials[0].GetTexture(TextureSlot::kBaseColor).texture, nullptr);
}

TEST(Ply, ReportsCause) {
  const std::string vertices = MakePlyHeader("ascii") + "0 0 1\n1 0 1\n0 1 1\n";
  EXPECT_THAT(GetImportError("a.ply", vertices + "3 0 1 3"),
              HasSubstr("face 0: the vertex index 3 is invalid"));
  EXPECT_THAT(GetImportError("a.ply", vertices + "3 0 x 1"),
              HasSubstr("line 14: expected a number, found \"x\""));
  EXPECT_THAT(GetImportError("a.ply", vertices + "4000000000 0"), HasSubstr("the file ends"));
  EXPECT_THAT(GetImportError("a.ply", absl::StrReplaceAll(vertices, {{"x 3", "x 99999999999"}})),
              HasSubstr("declares 99999999999 of the element \"vertex\""));
}

TEST(Stl, ReadsAsciiAndBinary) {
  const std::string facet =
      "facet normal 0 0 0\r\n outer loop\r\n vertex 0 0 1\r\n VERTEX 1.0E+00 0 1\r\n vertex 0 1 "
      "1\r\n"
      " endloop\r\nendfacet\r\n";
  EXPECT_EQ(ImportCorners("a.STL", "solid facet 1\r\n" + facet + "endsolid"), GetExpectedCorners());
  const auto welded =
      ImportPose("a.stl", "solid\n" + facet + "endsolid\nsolid\n" + facet + "endsolid\n");
  EXPECT_EQ(welded.meshes[0]->triangles.size(), 2);
  EXPECT_EQ(welded.meshes[0]->positions.size(), 3);
  EXPECT_THAT(GetImportError("a.stl", "solid\n" + facet), HasSubstr("line 9: expected \"facet\""));

  const std::string header = "solid" + std::string(75, ' ');
  const std::string data = EncodeValues<float>({0, 0, 0, 0, 0, 1, 1, 0, 1, 0, 1, 1}) + "..";
  EXPECT_EQ(ImportCorners("a.stl", header + EncodeValues<uint32_t>({1}) + data),
            GetExpectedCorners());
  EXPECT_THAT(GetImportError("a.stl", header + EncodeValues<uint32_t>({4'000'000'000}) + data),
              HasSubstr("declares 4000000000 triangles, but the file has room for 1"));
}

}  // namespace
}  // namespace tessera::test
