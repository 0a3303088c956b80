// Validation, serialization, normals, tangents and deformation.

#include <gmock/gmock.h>

#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "common/base/sha256.h"
#include "common/model/deformation.h"
#include "common/model/mesh_normals.h"
#include "common/model/mesh_serialization.h"
#include "common/model/mesh_validation.h"
#include "tests/common/model/model_files.h"

namespace tessera::test {
namespace {

using math::Affine;
using model::Float3;
using model::ToVector3;
using model::TriangleMesh;
using testing::HasSubstr;

TriangleMesh CreateSkinnedTriangle() {
  TriangleMesh mesh = {.digest = "digest",
                       .triangles = {{0, 1, 2}},
                       .positions = {{0, 0, 0}, {1, 0, 1}, {0, 1, 0}},
                       .normals = std::vector(3, math::ToFloats(math::Normalize({-1, 0, 1}))),
                       .tangents = std::vector<model::Float4>(3, {0, 1, 0, 1}),
                       .colors = std::vector<model::Float4>(3, {1, 2, 3, 4}),
                       .morph_targets = {{std::vector<Float3>(3, {0, 1, 0})}},
                       .joint_influences = {{0, 1}, {0, 1}, {1, 1}},
                       .influences_per_vertex = 1};
  mesh.uv_sets[1].resize(3, {5, 6});
  return mesh;
}

// Returns the side of a prism around the y axis, with two triangles for each of its faces.
TriangleMesh CreatePrism(uint32_t side_count) {
  std::vector<Float3> positions;
  std::vector<model::Triangle> triangles;
  for (uint32_t i = 0; i < side_count; ++i) {
    const double degrees = 360.0 * i / side_count;
    for (const double y : {0, 5}) {
      positions.push_back(
          math::ToFloats({math::CosDegrees(degrees), y, math::SinDegrees(degrees)}));
    }
    const uint32_t next = 2 * ((i + 1) % side_count);
    triangles.push_back({2 * i, 2 * i + 1, next});
    triangles.push_back({next, 2 * i + 1, next + 1});
  }
  const TriangleMesh mesh = *model::CreateSmoothMesh(positions, triangles).value();
  EXPECT_EQ(ListCorners(mesh), ListCorners({"", triangles, positions}));
  return mesh;
}

TEST(MeshSerialization, RoundTripsAndRejectsTruncation) {
  const TriangleMesh mesh = CreateSkinnedTriangle();
  const std::string bytes = SerializeMesh(mesh);
  EXPECT_EQ(ComputeMeshDigest(mesh), ComputeSha256(bytes));
  const TriangleMesh copy = model::DeserializeMesh(bytes, "other").value();
  EXPECT_EQ(copy.digest, "other");
  EXPECT_EQ(copy.uv_sets, mesh.uv_sets);
  EXPECT_EQ(GetMemoryBytes(copy), 12 + 3 * (12 + 12 + 16 + 8 + 16 + 12 + 8));
  EXPECT_EQ(SerializeMesh(copy), bytes);
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_FALSE(model::DeserializeMesh(bytes.substr(0, size), "").ok()) << size;
  }
  EXPECT_FALSE(model::DeserializeMesh(bytes + "x", "").ok());
}

TEST(MeshSerialization, ValidatesContents) {
  const auto get_error = [](void (*modify)(TriangleMesh&)) {
    TriangleMesh mesh = CreateSkinnedTriangle();
    modify(mesh);
    return GetMessage(model::DeserializeMesh(SerializeMesh(mesh), "").status());
  };
  EXPECT_THAT(get_error([](TriangleMesh& mesh) { mesh.triangles[0][1] = 3; }),
              HasSubstr("triangle 0 has the vertex index 3"));
  EXPECT_THAT(get_error([](TriangleMesh& mesh) { mesh.positions[2][0] = NAN; }),
              HasSubstr("position of vertex 2 is NaN"));
  EXPECT_THAT(get_error([](TriangleMesh& mesh) { mesh.normals.pop_back(); }),
              HasSubstr("normal array has 2 elements for 3 vertices"));
  EXPECT_THAT(get_error([](TriangleMesh& mesh) { mesh.joint_influences.clear(); }),
              HasSubstr("joint weight array is empty"));
}

TEST(MeshNormals, AreSmoothOnlyBelowThirtyDegrees) {
  const TriangleMesh smooth = CreatePrism(13);
  ASSERT_EQ(smooth.positions.size(), 2 * 13);
  for (size_t i = 0; i < smooth.positions.size(); ++i) {
    EXPECT_THAT(ToVector3(smooth.normals[i]),
                IsNear({smooth.positions[i][0], 0, smooth.positions[i][2]}));
  }
  const TriangleMesh faceted = CreatePrism(12);
  EXPECT_EQ(faceted.positions.size(), 4 * 12);
  for (const model::Triangle& triangle : faceted.triangles) {
    EXPECT_THAT(ToVector3(faceted.normals[triangle[0]]),
                IsNear(ComputeFaceNormal(faceted, triangle)));
  }
  EXPECT_NE(smooth.digest, faceted.digest);
}

TEST(MeshTangents, SplitVerticesOnMirrorSeam) {
  TriangleMesh mesh = {.triangles = {{0, 2, 1}, {0, 1, 3}},
                       .positions = {{0, 0, 0}, {0, 1, 0}, {1, 0, 0}, {-1, 0, 0}},
                       .normals = std::vector<Float3>(4, {0, 0, 1})};
  mesh.uv_sets[0] = {{0, 0}, {0, 1}, {1, 0}, {1, 0}};
  ComputeTangents(0, mesh);
  for (int corner = 0; corner < 3; ++corner) {
    EXPECT_EQ(mesh.tangents[mesh.triangles[0][corner]], (model::Float4{1, 0, 0, 1}));
    EXPECT_EQ(mesh.tangents[mesh.triangles[1][corner]], (model::Float4{-1, 0, 0, -1}));
  }
}

TEST(Deformation, KeepsNormalsPerpendicularAndPositionsFinite) {
  const TriangleMesh mesh = CreateSkinnedTriangle();
  const Affine joint = Affine::Rotate(0, 40) * Affine::Scale({3, 1, 1});
  const model::Deformation deformation = {{2}, {joint, joint}};
  ASSERT_TRUE(ValidateDeformation(mesh, deformation).ok());
  const TriangleMesh deformed = ApplyDeformation(mesh, deformation);
  EXPECT_THAT(ToVector3(deformed.positions[1]), IsNear(joint * math::Vector3{1, 2, 1}));
  EXPECT_THAT(ToVector3(deformed.normals[0]), IsNear(ComputeFaceNormal(deformed, {0, 1, 2})));
  EXPECT_THAT(ToVector3(deformed.tangents[0]), IsNear(joint.TransformVector({0, 1, 0})));
  EXPECT_NE(deformed.digest, ComputeDeformedDigest(mesh, {{1}, {joint, joint}}));

  const Affine huge = Affine::Scale({1e300, 1e300, 1e300});
  EXPECT_TRUE(ValidateMesh(ApplyDeformation(mesh, {{1e38F}, {huge, huge}})).ok());
  EXPECT_THAT(GetMessage(ValidateDeformation(mesh, {{}, {joint}})), HasSubstr("joint index 1"));
  EXPECT_THAT(GetMessage(ValidateDeformation(mesh, {{1, 1}})), HasSubstr("2 weights for 1"));
  EXPECT_THAT(GetMessage(ValidateDeformation(mesh, {{NAN}})), HasSubstr("not finite"));
}

}  // namespace
}  // namespace tessera::test
