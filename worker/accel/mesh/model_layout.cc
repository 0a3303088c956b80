#include "worker/accel/mesh/model_layout.h"

namespace tessera::accel {
namespace {

// Limits on the triangles that merging adds by copying: those of one mesh, and of the whole model.
constexpr uint64_t kMaxCopiedTrianglesPerMesh = 1 << 16;
constexpr uint64_t kMaxCopiedTriangles = 1 << 19;
// Leaves room for triangle splitting within kernel::kMaxMeshBvhItems.
constexpr uint64_t kMaxMergedTriangles = 1 << 27;

bool IsStatic(const model::MeshInstance& instance) {
  return !instance.is_animated && !instance.deformation_index;
}

}  // namespace

std::vector<uint32_t> ChooseMergedInstances(const model::PosedModel& model) {
  std::vector<uint64_t> use_counts(model.meshes.size());
  for (const model::MeshInstance& instance : model.instances)
    use_counts[instance.mesh_index] += IsStatic(instance) ? 1 : 0;

  std::vector<bool> is_merged(model.meshes.size());
  uint64_t total_copied = 0;
  uint64_t total_merged = 0;
  for (size_t mesh = 0; mesh < model.meshes.size(); ++mesh) {
    const uint64_t triangle_count = model.meshes[mesh]->triangles.size();
    if (use_counts[mesh] == 0 || triangle_count == 0) continue;
    const uint64_t copied = triangle_count * (use_counts[mesh] - 1);
    if (copied > kMaxCopiedTrianglesPerMesh || total_copied + copied > kMaxCopiedTriangles ||
        total_merged + triangle_count + copied > kMaxMergedTriangles) {
      continue;
    }
    is_merged[mesh] = true;
    total_copied += copied;
    total_merged += triangle_count + copied;
  }

  std::vector<uint32_t> merged;
  for (uint32_t index = 0; index < model.instances.size(); ++index) {
    const model::MeshInstance& instance = model.instances[index];
    if (IsStatic(instance) && is_merged[instance.mesh_index] && instance.model_from_mesh.Inverse())
      merged.push_back(index);
  }
  if (merged.size() == 1) merged.clear();
  return merged;
}

}  // namespace tessera::accel
