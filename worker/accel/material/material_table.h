// Converts the materials of a scene's models to the tables that the kernel reads.
#pragma once

#include <cstdint>
#include <vector>

#include "common/base/array.h"
#include "common/model/pbr_material.h"
#include "common/scene/scene.h"
#include "worker/kernel/material.h"

namespace tessera::accel {

class MaterialTable {
 public:
  MaterialTable() = default;
  // The textures of `scene` must outlive the table.
  explicit MaterialTable(const scene::Scene& scene);

  // Returns the index of a new entry for `source`. `model_scale` is the length in render space of
  // one unit of its model.
  int32_t Add(const model::PbrMaterial& source, double model_scale);

  const kernel::KernelMaterial& operator[](int32_t index) const { return materials_[index]; }

  // The result is valid until the next call of Add.
  // Returns the volume of a mesh that the `glass` operator at `dielectric_index` applies to.
  int32_t GetDielectricVolume(int32_t dielectric_index) const {
    return dielectrics_[dielectric_index].volume;
  }

  kernel::MaterialTables GetView() const;

 private:
  int32_t AddTextureBinding(const model::TextureBinding& binding);
  int32_t AddVolume(const kernel::Volume& volume);

  std::vector<kernel::KernelMaterial> materials_;
  std::vector<kernel::KernelTextureBinding> texture_bindings_;
  std::vector<Array<float, 3>> emissions_;
  std::vector<kernel::KernelDielectric> dielectrics_;
  std::vector<kernel::Volume> volumes_;

  bool is_path_traced_ = false;
  bool has_microfacets_ = false;
  bool has_transmission_ = false;
  bool has_rough_transmission_ = false;
};

}  // namespace tessera::accel
