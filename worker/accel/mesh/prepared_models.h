// The part of a model's compilation that does not depend on where a scene puts the model.
#pragma once

#include <cstdint>
#include <span>
#include <stop_token>
#include <vector>

#include "common/model/posed_model.h"
#include "worker/accel/mesh/mesh_storage.h"

namespace tessera::accel {

// The indices are into the arrays of a MeshStorage.
struct PreparedModel {
  struct Instance {
    const model::TriangleMesh* posed_mesh;
    int32_t kernel_mesh;
    // The bottom level that has this instance alone. Invalid if it is merged, or has no triangles.
    int32_t bottom_level = kernel::kInvalidIndex;
    bool is_merged = false;
    bool is_mirrored_in_bvh = false;
  };

  std::vector<Instance> instances;  // indexed as in the model
  int32_t merged_level = kernel::kInvalidIndex;
  math::Affine model_from_merged;
};

// Deforms the meshes of `models`, and adds them and their bottom levels to `storage`. A null model
// gets an empty result. After a stop request, bottom levels may be null.
std::vector<PreparedModel> PrepareModels(std::span<const model::PosedModel* const> models,
                                         const std::stop_token& stop, MeshStorage& storage);

}  // namespace tessera::accel
