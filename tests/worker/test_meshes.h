// Meshes, models and scenes for the tests of triangle geometry.
#pragma once

#include <cmath>
#include <cstdint>
#include <memory>
#include <numbers>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "worker/accel/compiled_scene.h"

namespace tessera::test {

using MeshPointer = std::shared_ptr<const model::TriangleMesh>;

inline math::Vector3 ToVector3(const model::Float3& point) {
  return {point[0], point[1], point[2]};
}

inline math::Vector3 GenerateDirection(std::mt19937& random) {
  std::normal_distribution<double> normal;
  return math::Normalize({normal(random), normal(random), normal(random)});
}

// Returns a closed mesh whose vertices are on a sphere of `radius` about the origin, and whose
// front faces point out. It is convex, up to rounding.
inline model::TriangleMesh MakeSphereMesh(uint32_t ring_count, double radius = 1) {
  const uint32_t segment_count = 2 * ring_count;
  model::TriangleMesh mesh;
  for (uint32_t ring = 0; ring <= ring_count; ++ring) {
    const double polar = std::numbers::pi * ring / ring_count;
    const double ring_radius = ring % ring_count == 0 ? 0 : std::sin(polar);
    for (uint32_t segment = 0; segment < segment_count; ++segment) {
      const double azimuth = 2 * std::numbers::pi * segment / segment_count;
      const math::Vector3 normal = {ring_radius * std::cos(azimuth), std::cos(polar),
                                    ring_radius * std::sin(azimuth)};
      mesh.positions.push_back(ToFloats(normal * radius));
      mesh.normals.push_back(ToFloats(normal));
      if (ring == ring_count) continue;
      const uint32_t vertex = ring * segment_count + segment;
      const uint32_t next = ring * segment_count + (segment + 1) % segment_count;
      mesh.triangles.push_back({vertex, next, next + segment_count});
      mesh.triangles.push_back({vertex, next + segment_count, vertex + segment_count});
    }
  }
  return mesh;
}

// Returns the square from (−1, −1, 0) to (1, 1, 0), with uv coordinates from 0 to 1.
inline model::TriangleMesh MakeSquareMesh() {
  return {.triangles = {{0, 2, 1}, {0, 3, 2}},
          .positions = {{-1, -1, 0}, {1, -1, 0}, {1, 1, 0}, {-1, 1, 0}},
          .uv_sets = {std::vector<model::Float2>{{0, 0}, {1, 0}, {1, 1}, {0, 1}}}};
}

// Gives `mesh` a digest that no other has.
inline MeshPointer ShareMesh(model::TriangleMesh mesh) {
  static int mesh_count = 0;
  mesh.digest = "test mesh " + std::to_string(++mesh_count);
  return std::make_shared<const model::TriangleMesh>(std::move(mesh));
}

// Returns a model with one matte material, and an instance of `mesh` for each of `transforms`.
inline model::PosedModel MakeModel(MeshPointer mesh,
                                   const std::vector<math::Affine>& transforms = {{}},
                                   bool is_animated = false) {
  model::PosedModel model = {
      .meshes = {std::move(mesh)}, .materials = {{.metallic = 0}}, .node_names = {"node"}};
  for (const math::Affine& transform : transforms)
    model.instances.push_back({.model_from_mesh = transform, .is_animated = is_animated});
  return model;
}

// Returns a scene of `model` alone, whose camera is at the origin and looks along +z.
inline scene::Scene MakeModelScene(model::PosedModel model) {
  scene::Scene scene = {.options = {32, 32, 4}, .camera = {.camera_from_world = {}}};
  scene.csg_nodes.push_back({.type = scene::CsgNodeType::kModel});
  scene.models.push_back(std::make_shared<const model::PosedModel>(std::move(model)));
  return scene;
}

inline accel::CompiledScene CompileTestScene(const scene::Scene& scene) {
  shader::ShaderProgramCache program_cache;
  return accel::CompileScene(std::make_shared<const scene::Scene>(scene),
                             scene::PlanInstancing(scene), program_cache);
}

}  // namespace tessera::test
