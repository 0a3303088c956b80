// Indexed triangles with their vertex attributes. A mesh is immutable once it is shared.
//
// Coordinates are GML's, whatever the file's were: z points away from the default camera, and v
// points up. Cross(p1 − p0, p2 − p0) points out of a closed mesh.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/base/array.h"

namespace tessera::model {

using Float2 = Array<float, 2>;
using Float3 = Array<float, 3>;
using Float4 = Array<float, 4>;
using Triangle = Array<uint32_t, 3>;  // vertex indices

inline constexpr int kMaxUvSets = 2;

// Each vector is empty, or has an element for each vertex.
struct MorphTarget {
  std::vector<Float3> position_offsets;
  std::vector<Float3> normal_offsets;
};

struct JointInfluence {
  uint32_t joint_index;
  float weight;
};

struct TriangleMesh {
  // Meshes with equal digests have equal contents. Scenes and caches refer to a mesh by it.
  std::string digest;

  std::vector<Triangle> triangles;
  std::vector<Float3> positions;  // finite

  // Each is empty, or has an element for each vertex.
  std::vector<Float3> normals;
  // The direction of increasing u. That of increasing v is Cross(normal, tangent) times the fourth
  // component, which is 1 or −1.
  std::vector<Float4> tangents;
  Array<std::vector<Float2>, kMaxUvSets> uv_sets;
  std::vector<Float4> colors;  // linear RGB, and alpha

  std::vector<MorphTarget> morph_targets;
  // `influences_per_vertex` consecutive elements for each vertex.
  std::vector<JointInfluence> joint_influences;
  uint32_t influences_per_vertex = 0;
};

// Calls `visit(name, array, elements_per_vertex)` for each array of `mesh` but the triangles, in a
// fixed order. `Mesh` is TriangleMesh, const or not.
template <typename Mesh, typename Visitor>
void VisitVertexArrays(Mesh& mesh, const Visitor& visit) {
  visit("position", mesh.positions, 1);
  visit("normal", mesh.normals, 1);
  visit("tangent", mesh.tangents, 1);
  for (auto& uvs : mesh.uv_sets) visit("texture coordinate", uvs, 1);
  visit("color", mesh.colors, 1);
  for (auto& target : mesh.morph_targets) {
    visit("morph target position", target.position_offsets, 1);
    visit("morph target normal", target.normal_offsets, 1);
  }
  visit("joint weight", mesh.joint_influences, mesh.influences_per_vertex);
}

}  // namespace tessera::model
