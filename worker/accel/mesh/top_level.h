// Builds the top level of a mesh BVH, in render space.
#pragma once

#include <cstdint>
#include <vector>

#include "worker/accel/mesh/bottom_level.h"
#include "worker/accel/mesh/mesh_storage.h"

namespace tessera::accel {

class TopLevelBuilder {
 public:
  // Places `level`, unless `render_from_object` is singular.
  void AddPlacement(const BottomLevel& level, const math::Affine& render_from_object,
                    int32_t first_instance, uint8_t surface_kinds);

  // Fills in the top level and the placements of `storage` and `view`.
  void Build(MeshStorage& storage, kernel::TriangleScene& view);

 private:
  std::vector<kernel::MeshPlacement> placements_;
  std::vector<BuildItem> items_;
  int max_bottom_depth_ = 0;
};

// Return the linear part of `transform`, or its transpose, divided by its largest element, so that
// no scale overflows a float.
kernel::Matrix3f NormalizeLinearPart(const math::Affine& transform);
kernel::Matrix3f NormalizeTransposedLinearPart(const math::Affine& transform);

}  // namespace tessera::accel
