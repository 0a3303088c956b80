#include "common/model/mesh_validation.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace tessera::model {
namespace {

// Each is false for NaN.
bool IsInRange(float value) { return std::abs(value) <= kMaxCoordinate; }
bool IsInRange(const JointInfluence& influence) { return IsInRange(influence.weight); }
template <size_t kSize>
bool IsInRange(const Array<float, kSize>& values) {
  return std::ranges::all_of(values, [](float value) { return IsInRange(value); });
}

template <typename Element>
absl::Status ValidateVertexArray(const char* name, const std::vector<Element>& array,
                                 size_t elements_per_vertex, size_t vertex_count) {
  if (!array.empty() && array.size() != elements_per_vertex * vertex_count) {
    return InvalidArgumentError("the {} array has {} elements for {} vertices", name, array.size(),
                                vertex_count);
  }
  for (size_t i = 0; i < array.size(); ++i) {
    if (IsInRange(array[i])) continue;
    return InvalidArgumentError("the {} of vertex {} is NaN, infinite or larger than {:g}", name,
                                i / elements_per_vertex, kMaxCoordinate);
  }
  return absl::OkStatus();
}

absl::Status CheckCount(const char* name, size_t count, size_t max_count) {
  if (count <= max_count) return absl::OkStatus();
  return InvalidArgumentError("{} {} exceed the limit of {} in a mesh", count, name, max_count);
}

}  // namespace

absl::Status ValidateMesh(const TriangleMesh& mesh) {
  const size_t vertex_count = mesh.positions.size();
  RETURN_IF_ERROR(CheckCount("triangles", mesh.triangles.size(), kMaxMeshTriangles));
  RETURN_IF_ERROR(CheckCount("vertices", vertex_count, kMaxMeshVertices));
  RETURN_IF_ERROR(CheckCount("morph targets", mesh.morph_targets.size(), kMaxMorphTargets));
  RETURN_IF_ERROR(
      CheckCount("joints per vertex", mesh.influences_per_vertex, kMaxInfluencesPerVertex));
  if (mesh.influences_per_vertex > 0 && mesh.joint_influences.empty()) {
    return InvalidArgumentError("the joint weight array is empty");
  }
  for (size_t i = 0; i < mesh.triangles.size(); ++i) {
    const uint32_t vertex_index = std::ranges::max(mesh.triangles[i]);
    if (vertex_index < vertex_count) continue;
    return InvalidArgumentError("triangle {} has the vertex index {}, but there are {} vertices", i,
                                vertex_index, vertex_count);
  }
  absl::Status status;
  VisitVertexArrays(mesh, [&](const char* name, const auto& array, size_t elements_per_vertex) {
    status.Update(ValidateVertexArray(name, array, elements_per_vertex, vertex_count));
  });
  return status;
}

size_t GetMemoryBytes(const TriangleMesh& mesh) {
  size_t byte_count = mesh.triangles.size() * sizeof(Triangle);
  VisitVertexArrays(mesh, [&](const char* /*name*/, const auto& array, size_t /*per_vertex*/) {
    byte_count += array.size() * sizeof(array[0]);
  });
  return byte_count;
}

}  // namespace tessera::model
