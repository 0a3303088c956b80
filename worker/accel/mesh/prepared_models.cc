#include "worker/accel/mesh/prepared_models.h"

#include <absl/container/flat_hash_map.h>
#include <tbb/parallel_for.h>

#include <cstddef>
#include <utility>

#include "common/model/deformation.h"
#include "worker/accel/build_cache.h"
#include "worker/accel/mesh/bottom_level.h"
#include "worker/accel/mesh/model_layout.h"

namespace tessera::accel {
namespace {

template <typename T>
const T* GetDataOrNull(const std::vector<T>& values) {
  return values.empty() ? nullptr : values.data();
}

kernel::KernelMesh MakeKernelMesh(const model::TriangleMesh& mesh) {
  return {mesh.triangles.data(),
          GetDataOrNull(mesh.normals),
          GetDataOrNull(mesh.tangents),
          {GetDataOrNull(mesh.uv_sets[0]), GetDataOrNull(mesh.uv_sets[1])},
          GetDataOrNull(mesh.colors)};
}

class ModelPreparer {
 public:
  explicit ModelPreparer(MeshStorage& storage) : storage_(storage) {}

  PreparedModel AddModel(const model::PosedModel& model) {
    PreparedModel prepared;
    for (const model::MeshInstance& instance : model.instances) {
      const int32_t index = AddPosedMesh(
          *model.meshes[instance.mesh_index],
          instance.deformation_index ? &model.deformations[*instance.deformation_index] : nullptr);
      prepared.instances.push_back({posed_meshes_[index].GetMesh(), index});
    }
    MergeInstances(model, prepared);
    for (PreparedModel::Instance& instance : prepared.instances) {
      PosedMesh& posed = posed_meshes_[instance.kernel_mesh];
      if (instance.is_merged || posed.source->triangles.empty()) continue;
      if (posed.bottom_level == kernel::kInvalidIndex)
        posed.bottom_level = AddBottomLevel({{instance.posed_mesh}});
      instance.bottom_level = posed.bottom_level;
    }
    return prepared;
  }

  // Does the work for all the models at once, so that small meshes keep every thread busy too.
  void Finish(const std::stop_token& stop) {
    storage_.meshes.resize(posed_meshes_.size());
    tbb::parallel_for(size_t{0}, posed_meshes_.size(), [&](size_t index) {
      const PosedMesh& posed = posed_meshes_[index];
      if (posed.deformed != nullptr)
        *posed.deformed = model::ApplyDeformation(*posed.source, *posed.deformation);
      storage_.meshes[index] = MakeKernelMesh(*posed.GetMesh());
    });
    std::vector<std::string> keys;
    keys.reserve(part_lists_.size());
    for (const auto& parts : part_lists_) keys.push_back(ComputeBottomLevelKey(parts));
    const auto entries = BuildCache<BottomLevel>::AcquireEntries(keys);
    storage_.bottom_levels.resize(entries.size());
    tbb::parallel_for(size_t{0}, entries.size(), [&](size_t index) {
      storage_.bottom_levels[index] = entries[index]->GetOrBuild(
          stop, [&] { return BuildBottomLevel(part_lists_[index], stop); });
    });
  }

 private:
  struct PosedMesh {
    const model::TriangleMesh* GetMesh() const { return deformed != nullptr ? deformed : source; }

    const model::TriangleMesh* source;
    const model::Deformation* deformation;    // may be null
    model::TriangleMesh* deformed = nullptr;  // empty until Finish
    int32_t bottom_level = kernel::kInvalidIndex;
  };

  int32_t AddPosedMesh(const model::TriangleMesh& mesh, const model::Deformation* deformation) {
    const auto [entry, is_new] =
        posed_mesh_indices_.try_emplace(std::pair(&mesh, deformation), posed_meshes_.size());
    if (!is_new) return entry->second;
    posed_meshes_.push_back({&mesh, deformation});
    if (deformation != nullptr) {
      storage_.deformed_meshes.push_back(std::make_unique<model::TriangleMesh>());
      posed_meshes_.back().deformed = storage_.deformed_meshes.back().get();
    }
    return entry->second;
  }

  int32_t AddBottomLevel(std::vector<BottomLevelPart> parts) {
    part_lists_.push_back(std::move(parts));
    return static_cast<int32_t>(part_lists_.size() - 1);
  }

  void MergeInstances(const model::PosedModel& model, PreparedModel& prepared) {
    const std::vector<uint32_t> merged = ChooseMergedInstances(model);
    if (merged.empty()) return;
    // A georeferenced model is far from its own origin, where floats would be too coarse.
    const math::Vector3 origin = model.instances[merged[0]].model_from_mesh * math::Vector3{};
    prepared.model_from_merged = math::Affine::Translate(origin);
    std::vector<BottomLevelPart> parts;
    for (const uint32_t index : merged) {
      PreparedModel::Instance& instance = prepared.instances[index];
      parts.push_back({instance.posed_mesh,
                       math::Affine::Translate(-origin) * model.instances[index].model_from_mesh,
                       static_cast<int32_t>(index)});
      instance.is_merged = true;
      instance.is_mirrored_in_bvh = parts.back().IsMirrored();
    }
    prepared.merged_level = AddBottomLevel(std::move(parts));
  }

  MeshStorage& storage_;
  std::vector<PosedMesh> posed_meshes_;
  absl::flat_hash_map<std::pair<const model::TriangleMesh*, const model::Deformation*>, int32_t>
      posed_mesh_indices_;
  std::vector<std::vector<BottomLevelPart>> part_lists_;
};

}  // namespace

std::vector<PreparedModel> PrepareModels(std::span<const model::PosedModel* const> models,
                                         const std::stop_token& stop, MeshStorage& storage) {
  ModelPreparer preparer(storage);
  std::vector<PreparedModel> prepared;
  for (const model::PosedModel* const model : models)
    prepared.push_back(model == nullptr ? PreparedModel() : preparer.AddModel(*model));
  preparer.Finish(stop);
  return prepared;
}

}  // namespace tessera::accel
