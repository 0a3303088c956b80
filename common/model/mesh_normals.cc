#include "common/model/mesh_normals.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <span>
#include <type_traits>
#include <utility>

#include "common/model/mesh_geometry.h"
#include "common/model/mesh_serialization.h"
#include "common/model/mesh_validation.h"

namespace tessera::model {
namespace {

using math::Vector3;

// Corner c is vertex c % 3 of triangle c / 3. Returns the index of the vertex `step_count` after
// it.
uint32_t GetCornerVertex(const TriangleMesh& mesh, uint32_t corner, int step_count = 0) {
  return mesh.triangles[corner / 3][(corner + step_count) % 3];
}

double ComputeCornerAngle(const TriangleMesh& mesh, uint32_t corner) {
  const auto get_position = [&](int step_count) {
    return ToVector3(mesh.positions[GetCornerVertex(mesh, corner, step_count)]);
  };
  return ComputeAngleDegrees(get_position(1) - get_position(0), get_position(2) - get_position(0));
}

// Replaces the vertices with those at `source_indices`. The triangles are unchanged.
void SelectVertices(const std::vector<uint32_t>& source_indices, TriangleMesh& mesh) {
  VisitVertexArrays(mesh, [&](const char* /*name*/, auto& array, size_t elements_per_vertex) {
    if (array.empty()) return;
    std::remove_reference_t<decltype(array)> selected;
    selected.reserve(source_indices.size() * elements_per_vertex);
    for (const uint32_t index : source_indices) {
      const auto first = array.begin() + index * elements_per_vertex;
      selected.insert(selected.end(), first, first + elements_per_vertex);
    }
    array = std::move(selected);
  });
}

// The corners that use each vertex, in ascending order.
class VertexCorners {
 public:
  explicit VertexCorners(const TriangleMesh& mesh)
      : offsets_(mesh.positions.size() + 1), corners_(3 * mesh.triangles.size()) {
    for (uint32_t corner = 0; corner < corners_.size(); ++corner) {
      ++offsets_[GetCornerVertex(mesh, corner)];
    }
    std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
    for (uint32_t corner = corners_.size(); corner-- > 0;) {
      corners_[--offsets_[GetCornerVertex(mesh, corner)]] = corner;
    }
  }

  std::span<const uint32_t> operator[](uint32_t vertex) const {
    return std::span(corners_).subspan(offsets_[vertex], offsets_[vertex + 1] - offsets_[vertex]);
  }

 private:
  std::vector<uint32_t> offsets_;
  std::vector<uint32_t> corners_;
};

// Partitions the corners around one vertex into the groups that smooth edges connect.
class SmoothingGroups {
 public:
  SmoothingGroups(const TriangleMesh& mesh, double crease_degrees)
      : mesh_(mesh), min_cosine_(math::CosDegrees(crease_degrees)) {}

  void Partition(std::span<const uint32_t> corners) {
    parents_.resize(corners.size());
    std::iota(parents_.begin(), parents_.end(), 0);
    face_normals_.clear();
    edges_.clear();
    for (uint32_t i = 0; i < corners.size(); ++i) {
      face_normals_.push_back(ComputeFaceNormal(mesh_, mesh_.triangles[corners[i] / 3]));
      if (face_normals_[i] == Vector3()) continue;
      edges_.emplace_back(GetCornerVertex(mesh_, corners[i], 1), i);
      edges_.emplace_back(GetCornerVertex(mesh_, corners[i], 2), i);
    }
    std::ranges::sort(edges_);
    for (size_t i = 1; i < edges_.size(); ++i) {
      if (edges_[i - 1].first == edges_[i].first)
        JoinIfSmooth(edges_[i - 1].second, edges_[i].second);
    }
  }

  // Returns the least index, into the corners, in the group of `index`.
  uint32_t FindRoot(uint32_t index) {
    while (parents_[index] != index) index = parents_[index] = parents_[parents_[index]];
    return index;
  }

  Vector3 GetFaceNormal(uint32_t index) const { return face_normals_[index]; }

 private:
  void JoinIfSmooth(uint32_t a, uint32_t b) {
    // The margin makes all edges of exactly the crease angle sharp, whatever their rounding errors.
    if (Dot(face_normals_[a], face_normals_[b]) < min_cosine_ + 1e-5) return;
    const uint32_t root_a = FindRoot(a);
    const uint32_t root_b = FindRoot(b);
    parents_[std::max(root_a, root_b)] = std::min(root_a, root_b);
  }

  const TriangleMesh& mesh_;
  const double min_cosine_;
  std::vector<uint32_t> parents_;
  std::vector<Vector3> face_normals_;
  std::vector<std::pair<uint32_t, uint32_t>> edges_;  // the other vertex, and the corner's index
};

// The directions of increasing u and v in a triangle. They are zero if it has no area in uv.
struct UvGradients {
  Vector3 tangent;
  Vector3 bitangent;
};

UvGradients ComputeUvGradients(const TriangleMesh& mesh, const std::vector<Float2>& uvs,
                               const Triangle& triangle) {
  const auto get_edge = [&](int end) {
    return ToVector3(mesh.positions[triangle[end]]) - ToVector3(mesh.positions[triangle[0]]);
  };
  const auto get_delta = [&](int end, int axis) {
    return double{uvs[triangle[end]][axis]} - uvs[triangle[0]][axis];
  };
  const double area = get_delta(1, 0) * get_delta(2, 1) - get_delta(2, 0) * get_delta(1, 1);
  return {(get_edge(1) * get_delta(2, 1) - get_edge(2) * get_delta(1, 1)) * area,
          (get_edge(2) * get_delta(1, 0) - get_edge(1) * get_delta(2, 0)) * area};
}

Vector3 GetPerpendicular(Vector3 normal) {
  const Vector3 axis = std::abs(normal.x) < 0.5 ? Vector3{1, 0, 0} : Vector3{0, 1, 0};
  return NormalizeOr(axis - normal * Dot(axis, normal), axis);
}

}  // namespace

// Each normal is the mean of the face normals of its group, weighted by the angles at the vertex
// (Thürmer and Wüthrich 1998), so it does not depend on how polygons were triangulated.
void ComputeCreaseNormals(double crease_degrees, TriangleMesh& mesh) {
  const VertexCorners vertex_corners(mesh);
  SmoothingGroups groups(mesh, crease_degrees);
  std::vector<Triangle> triangles(mesh.triangles.size());
  std::vector<uint32_t> source_indices;
  std::vector<Float3> normals;
  std::vector<Vector3> sums;
  for (uint32_t vertex = 0; vertex < mesh.positions.size(); ++vertex) {
    const std::span<const uint32_t> corners = vertex_corners[vertex];
    groups.Partition(corners);
    sums.assign(corners.size(), {});
    for (uint32_t i = 0; i < corners.size(); ++i) {
      Vector3& sum = sums[groups.FindRoot(i)];
      sum = sum + groups.GetFaceNormal(i) * ComputeCornerAngle(mesh, corners[i]);
    }
    const auto get_new_index = [&](uint32_t i) -> uint32_t& {
      return triangles[corners[i] / 3][corners[i] % 3];
    };
    for (uint32_t i = 0; i < corners.size(); ++i) {
      const uint32_t root = groups.FindRoot(i);
      get_new_index(i) = root == i ? normals.size() : get_new_index(root);
      if (root != i) continue;
      source_indices.push_back(vertex);
      normals.push_back(math::ToFloats(NormalizeOr(sums[i], {0, 1, 0})));
    }
  }
  mesh.triangles = std::move(triangles);
  SelectVertices(source_indices, mesh);
  mesh.normals = std::move(normals);
}

// As in MikkTSpace, the tangents of the triangles are projected perpendicular to the normal and
// weighted by angle, and a vertex on a mirror seam is split by handedness.
void ComputeTangents(uint32_t uv_set, TriangleMesh& mesh) {
  if (mesh.normals.empty()) ComputeCreaseNormals(0, mesh);
  const VertexCorners vertex_corners(mesh);
  std::vector<Triangle> triangles(mesh.triangles.size());
  std::vector<uint32_t> source_indices;
  std::vector<Float4> tangents;
  for (uint32_t vertex = 0; vertex < mesh.positions.size(); ++vertex) {
    const Vector3 normal = ToVector3(mesh.normals[vertex]);
    struct Group {
      uint32_t new_index = UINT32_MAX;
      Vector3 sum;
    };
    Array<Group, 2> groups = {};  // indexed by is_mirrored
    for (const uint32_t corner : vertex_corners[vertex]) {
      const auto [tangent, bitangent] =
          ComputeUvGradients(mesh, mesh.uv_sets[uv_set], mesh.triangles[corner / 3]);
      const bool is_mirrored = Dot(Cross(normal, tangent), bitangent) < 0;
      Group& group = groups[is_mirrored ? 1 : 0];
      if (group.new_index == UINT32_MAX) {
        group.new_index = tangents.size();
        source_indices.push_back(vertex);
        tangents.emplace_back();
      }
      triangles[corner / 3][corner % 3] = group.new_index;
      const Vector3 projected = NormalizeOr(tangent - normal * Dot(tangent, normal));
      group.sum = group.sum + projected * ComputeCornerAngle(mesh, corner);
    }
    for (int i = 0; i < 2; ++i) {
      if (groups[i].new_index == UINT32_MAX) continue;
      const Float3 mean = math::ToFloats(NormalizeOr(groups[i].sum, GetPerpendicular(normal)));
      tangents[groups[i].new_index] = {mean[0], mean[1], mean[2], i == 0 ? 1.0F : -1.0F};
    }
  }
  mesh.triangles = std::move(triangles);
  SelectVertices(source_indices, mesh);
  mesh.tangents = std::move(tangents);
}

absl::StatusOr<std::shared_ptr<const TriangleMesh>> CreateSmoothMesh(
    std::vector<Float3> positions, std::vector<Triangle> triangles) {
  auto mesh = std::make_shared<TriangleMesh>();
  mesh->positions = std::move(positions);
  mesh->triangles = std::move(triangles);
  RETURN_IF_ERROR(ValidateMesh(*mesh));
  ComputeCreaseNormals(30, *mesh);
  mesh->digest = ComputeMeshDigest(*mesh);
  return mesh;
}

}  // namespace tessera::model
