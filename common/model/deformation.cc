#include "common/model/deformation.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include "common/base/sha256.h"
#include "common/model/mesh_geometry.h"
#include "common/model/mesh_validation.h"

namespace tessera::model {
namespace {

using math::Vector3;

struct Vertex {
  Vector3 position;
  Vector3 normal;
  Vector3 tangent;
  float tangent_sign = 1;
};

struct WeightedTarget {
  const MorphTarget* target;
  double weight;
};

void ApplyMorphTargets(std::span<const WeightedTarget> targets, size_t index, Vertex& vertex) {
  for (const auto& [target, weight] : targets) {
    if (!target->position_offsets.empty()) {
      vertex.position = vertex.position + ToVector3(target->position_offsets[index]) * weight;
    }
    if (!target->normal_offsets.empty()) {
      vertex.normal = vertex.normal + ToVector3(target->normal_offsets[index]) * weight;
    }
  }
}

// Linear blend skinning.
void ApplySkin(std::span<const JointInfluence> influences, std::span<const math::Affine> joints,
               Vertex& vertex) {
  math::Affine blend = math::Affine::Scale({0, 0, 0});
  for (const auto& [joint_index, weight] : influences) {
    if (weight == 0) continue;
    for (int axis = 0; axis < 3; ++axis) {
      const math::Affine::Row& row = joints[joint_index].rows[axis];
      blend.rows[axis].gradient = blend.rows[axis].gradient + row.gradient * weight;
      blend.rows[axis].offset += row.offset * weight;
    }
  }
  // The rows of the cofactor matrix, which is the inverse transpose times the determinant.
  const Vector3 x = Cross(blend.rows[1].gradient, blend.rows[2].gradient);
  const Vector3 y = Cross(blend.rows[2].gradient, blend.rows[0].gradient);
  const Vector3 z = Cross(blend.rows[0].gradient, blend.rows[1].gradient);
  const float sign = Dot(blend.rows[0].gradient, x) < 0 ? -1 : 1;
  const Vector3 normal = {Dot(x, vertex.normal), Dot(y, vertex.normal), Dot(z, vertex.normal)};
  vertex = {blend * vertex.position, normal * sign, blend.TransformVector(vertex.tangent),
            vertex.tangent_sign * sign};
}

Float3 ClampPosition(Vector3 position) {
  const auto clamp = [](double value) {
    return std::isnan(value) ? 0 : std::clamp<double>(value, -kMaxCoordinate, kMaxCoordinate);
  };
  return math::ToFloats({clamp(position.x), clamp(position.y), clamp(position.z)});
}

template <typename Element>
void HashArray(const std::vector<Element>& array, Sha256Hasher& hasher) {
  hasher.Update(fmt::format(" {} ", array.size()));
  hasher.Update({reinterpret_cast<const char*>(array.data()), array.size() * sizeof(Element)});
}

}  // namespace

absl::Status ValidateDeformation(const TriangleMesh& mesh, const Deformation& deformation) {
  const auto& [weights, joints] = deformation;
  if (!weights.empty() && weights.size() != mesh.morph_targets.size()) {
    return InvalidArgumentError("there are {} weights for {} morph targets", weights.size(),
                                mesh.morph_targets.size());
  }
  const auto is_finite = [](double value) { return std::isfinite(value); };
  const auto is_finite_transform = [&](const math::Affine& transform) {
    return std::ranges::all_of(transform.ToElements(), is_finite);
  };
  if (!std::ranges::all_of(weights, is_finite) ||
      !std::ranges::all_of(joints, is_finite_transform)) {
    return InvalidArgumentError("a morph weight or a joint transform is not finite");
  }
  if (joints.empty()) return absl::OkStatus();
  for (const JointInfluence& influence : mesh.joint_influences) {
    if (influence.joint_index < joints.size()) continue;
    return InvalidArgumentError("a vertex has the joint index {}, but there are {} joints",
                                influence.joint_index, joints.size());
  }
  return absl::OkStatus();
}

std::string ComputeDeformedDigest(const TriangleMesh& mesh, const Deformation& deformation) {
  Sha256Hasher hasher;
  hasher.Update(mesh.digest);
  HashArray(deformation.morph_weights, hasher);
  HashArray(deformation.joint_transforms, hasher);
  return hasher.Finish();
}

TriangleMesh ApplyDeformation(const TriangleMesh& mesh, const Deformation& deformation) {
  std::vector<WeightedTarget> targets;
  for (size_t i = 0; i < deformation.morph_weights.size(); ++i) {
    const float weight = deformation.morph_weights[i];
    if (weight != 0) targets.push_back({&mesh.morph_targets[i], weight});
  }
  const size_t influence_count =
      deformation.joint_transforms.empty() ? 0 : mesh.influences_per_vertex;

  TriangleMesh result = {.digest = ComputeDeformedDigest(mesh, deformation),
                         .triangles = mesh.triangles,
                         .positions = mesh.positions,
                         .normals = mesh.normals,
                         .tangents = mesh.tangents,
                         .uv_sets = mesh.uv_sets,
                         .colors = mesh.colors};
  const bool has_normals = !mesh.normals.empty();
  const bool has_tangents = !mesh.tangents.empty();
  for (size_t i = 0; i < mesh.positions.size(); ++i) {
    const Vertex rest = {ToVector3(mesh.positions[i]),
                         has_normals ? ToVector3(mesh.normals[i]) : Vector3(),
                         has_tangents ? ToVector3(mesh.tangents[i]) : Vector3(),
                         has_tangents ? mesh.tangents[i][3] : 1};
    Vertex vertex = rest;
    ApplyMorphTargets(targets, i, vertex);
    if (influence_count > 0) {
      ApplySkin(std::span(mesh.joint_influences).subspan(i * influence_count, influence_count),
                deformation.joint_transforms, vertex);
    }
    result.positions[i] = ClampPosition(vertex.position);
    if (has_normals) result.normals[i] = math::ToFloats(NormalizeOr(vertex.normal, rest.normal));
    if (has_tangents) {
      const Float3 tangent = math::ToFloats(NormalizeOr(vertex.tangent, rest.tangent));
      result.tangents[i] = {tangent[0], tangent[1], tangent[2], vertex.tangent_sign};
    }
  }
  return result;
}

}  // namespace tessera::model
