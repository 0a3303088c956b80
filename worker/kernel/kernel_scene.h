// The scene as the kernel reads it: plain data, whose arrays accel::CompiledScene owns.
//
// Everything is in render space, where the camera is at the origin, so that floats are densest
// there, and most primitives are axis-aligned (accel/render_space.h).
#pragma once

#include <cstdint>

#include "common/base/array.h"
#include "common/base/array_view.h"
#include "worker/kernel/camera/kernel_camera.h"
#include "worker/kernel/geometry/triangle_scene.h"
#include "worker/kernel/kernel_solids.h"
#include "worker/kernel/light/light_tables.h"
#include "worker/kernel/material.h"

namespace tessera::kernel {

// Says how to get the outputs of one shader.
struct ShaderBinding {
  static constexpr int32_t kConstant = -1;

  // The shader program to run, or kConstant if the outputs are `constant_outputs`.
  int32_t program_index = kConstant;
  // Selects this shader among those that share the program.
  int32_t closure_index = 0;
  // Whether it is the function of a `material` operator.
  bool is_metallic_roughness = false;
  Array<float, kMaxShaderOutputs> constant_outputs{};
};

// Its own solids are those of the root.
struct KernelScene : KernelSolids {
  bool has_dielectrics() const { return !dielectric_volumes.empty(); }
  bool has_meshes() const { return !triangles.placements.empty(); }
  bool has_mesh_volumes() const { return !triangles.instance_volumes.empty(); }
  bool has_spawn_offsets() const { return is_path_traced || has_meshes(); }

  KernelCamera camera;
  Affine3f world_from_render;

  // A path ends after this many bounces, or once its throughput is below the minimum in every
  // channel.
  int32_t max_depth;
  float min_throughput;

  Array<float, 3> ambient;
  ArrayView<CompiledLight> lights;
  KernelLights path_lights;

  // The shaders of primitives have MaterialType::kPhong, and the background's has kBackground.
  ArrayView<ShaderBinding> shaders;
  int32_t background_shader = kInvalidIndex;
  ArrayView<MaterialOverride> material_overrides;
  MaterialTables material_tables;
  // Whether each hit records its uv coordinates, face and CSG node, even if no shader needs them.
  bool needs_uv = false;
  bool is_path_traced = false;
  // Whether each hit records its material, emission, label and light.
  bool needs_attributes = false;
  bool has_vertex_colors = false;
  // Whether each hit records its emitted radiance, for the Whitted integrator.
  bool has_emitted_radiance = false;

  TriangleScene triangles;
};

}  // namespace tessera::kernel
