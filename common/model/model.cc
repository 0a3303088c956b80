#include "common/model/model.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <optional>
#include <utility>

#include "common/image/texture.h"
#include "common/model/deformation.h"
#include "common/model/mesh_validation.h"

namespace tessera::model {
namespace {

math::Aabb ComputeMeshBounds(const TriangleMesh& mesh) {
  math::Aabb bounds;
  for (const Triangle& triangle : mesh.triangles) {
    for (const uint32_t index : triangle) {
      bounds.Extend({mesh.positions[index], mesh.positions[index]});
    }
  }
  return bounds;
}

}  // namespace

Model::Model(PosedModel initial_pose, Animator animator, std::vector<std::string> warnings)
    : initial_pose_(std::make_shared<PosedModel>(std::move(initial_pose))),
      animator_(std::move(animator)),
      warnings_(std::move(warnings)) {
  for (const MeshInstance& instance : initial_pose_->instances) {
    triangle_count_ += initial_pose_->meshes[instance.mesh_index]->triangles.size();
  }
  for (const auto& mesh : initial_pose_->meshes) mesh_bytes_ += GetMemoryBytes(*mesh);
  absl::flat_hash_set<const image::Bitmap*> counted_bitmaps;
  for (const PbrMaterial& material : initial_pose_->materials) {
    for (const TextureBinding& binding : material.textures) {
      if (binding.texture && counted_bitmaps.insert(&binding.texture->bitmap).second) {
        texture_bytes_ += binding.texture->GetMemoryBytes();
      }
    }
  }
}

std::shared_ptr<const PosedModel> Model::Pose(double seconds) const {
  if (!is_animated()) return initial_pose_;
  auto pose = std::make_shared<PosedModel>(*initial_pose_);
  animator_(seconds, *pose);
  return pose;
}

math::Aabb ComputeBounds(const PosedModel& pose) {
  absl::flat_hash_map<std::pair<uint32_t, std::optional<uint32_t>>, math::Aabb> mesh_bounds;
  math::Aabb bounds;
  for (const MeshInstance& instance : pose.instances) {
    const TriangleMesh& mesh = *pose.meshes[instance.mesh_index];
    const std::optional<uint32_t> deformation_index = instance.deformation_index;
    const auto [entry, is_new] = mesh_bounds.try_emplace({instance.mesh_index, deformation_index});
    math::Aabb& box = entry->second;
    if (is_new) {
      box = deformation_index
                ? ComputeMeshBounds(ApplyDeformation(mesh, pose.deformations[*deformation_index]))
                : ComputeMeshBounds(mesh);
    }
    if (box.empty()) continue;
    for (int corner = 0; corner < 8; ++corner) {
      const auto select = [&](int axis) {
        return (corner >> axis & 1) == 0 ? box.lower[axis] : box.upper[axis];
      };
      const Float3 point =
          math::ToFloats(instance.model_from_mesh * math::Vector3{select(0), select(1), select(2)});
      bounds.Extend({point, point});
    }
  }
  return bounds;
}

}  // namespace tessera::model
