// Builds the distribution with which kernel/light/environment.h samples a scene's environment map
// or background shader.
#pragma once

#include <cstdint>
#include <vector>

#include "common/scene/scene.h"
#include "worker/kernel/light/light_tables.h"

namespace tessera::accel {

// See the members of KernelEnvironment.
struct ImportanceMap {
  int32_t level_count = 0;
  std::vector<kernel::QuadtreeNode> quadtree;
  std::vector<float> densities;
};

// The density follows only the radiance above the mean, since BSDF sampling finds the rest well
// (Karlík et al. 2019, "MIS Compensation"). The result is empty if there is none.
ImportanceMap BuildImportanceMap(const scene::Scene& scene);

}  // namespace tessera::accel
