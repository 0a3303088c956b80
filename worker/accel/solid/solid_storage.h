// Owns the arrays of a kernel::KernelSolids: those of a scene's root, or of an instanced subtree.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "worker/accel/bvh_builder_sah.h"
#include "worker/accel/solid/csg_bounds.h"
#include "worker/kernel/kernel_solids.h"

namespace tessera::accel {

struct Prototype;

// It can be moved but not copied.
struct SolidStorage {
  kernel::KernelSolids GetView() const {
    return {.primitives = primitives,
            .shading_data = shading_data,
            .residuals = residuals,
            .transforms = transforms,
            .term_bvhs = term_bvhs,
            .subtrahends = subtrahends,
            .subtrahend_lists = subtrahend_lists,
            .listed_subtrahends = listed_subtrahends,
            .dielectric_volumes = dielectric_volumes,
            .dielectric_bvh = dielectric_bvh,
            .prototypes = prototype_views,
            .traits = traits,
            .is_shared = is_shared};
  }

  // Sets the `first_index` of `volume`, which stands for `count` volumes, and returns it.
  int32_t AddDielectricVolume(kernel::DielectricVolume volume, int32_t count = 1) {
    volume.first_index = dielectric_count;
    dielectric_count += count;
    return dielectric_volumes.emplace_back(volume).first_index;
  }

  std::vector<kernel::Primitive> primitives;
  std::vector<kernel::PrimitiveShadingData> shading_data;
  std::vector<kernel::ShapeResidual> residuals;
  std::vector<kernel::Affine3f> transforms;
  std::vector<kernel::Bvh> term_bvhs;
  std::vector<kernel::Subtrahend> subtrahends;
  std::vector<kernel::SubtrahendList> subtrahend_lists;
  std::vector<kernel::PrimRef> listed_subtrahends;
  std::vector<kernel::DielectricVolume> dielectric_volumes;
  int32_t dielectric_count = 0;  // with those in instances
  kernel::Bvh dielectric_bvh;
  std::vector<std::unique_ptr<const BvhStorage>> bvh_storage;
  // These two are indexed alike.
  std::vector<std::shared_ptr<const Prototype>> prototypes;
  std::vector<kernel::KernelSolids> prototype_views;
  kernel::SolidTraits traits;
  bool is_shared = false;
};

// The compiled form of an instanced CSG node.
struct Prototype {
  SolidStorage solids;
  math::Affine node_from_prototype;
  BoundingVolume opaque_bounds;
  BoundingVolume dielectric_bounds;
};

}  // namespace tessera::accel
