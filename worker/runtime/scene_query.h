// Geometric queries on a scene, for the viewer.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>

#include "common/scene/scene.h"

namespace tessera::runtime {

struct PickedSurface {
  uint32_t solid_index;  // the index in Scene::csg_nodes of the primitive, model or mesh
  // On a triangle, the face is its index in its mesh.
  gml::ShaderArguments shader_arguments;
};

// Returns the surface at the center of pixel (x, y), or nullopt if there is none or the camera is
// inside an opaque solid. `scene` must have `needs_uv` set. Each call compiles it, on the calling
// thread.
std::optional<PickedSurface> PickSurface(std::shared_ptr<const scene::Scene> scene, int x, int y,
                                         std::stop_token stop_token = {});

struct BoundingSphere {
  math::Vector3 center;
  double radius;
};

// Returns a sphere that encloses the scene's bounded geometry, or nullopt if it has none.
std::optional<BoundingSphere> ComputeBoundingSphere(const scene::Scene& scene);

}  // namespace tessera::runtime
