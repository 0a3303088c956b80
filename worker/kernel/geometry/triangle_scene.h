// A scene's triangles as the kernel reads them, in a BVH of two levels.
//
// The top level is in render space, and its leaves are placements. A placement is a bottom level
// with a transform. A bottom level is in object space and has the triangles of one mesh instance,
// or of several that were merged. Unlike those of kernel/bvh.h, these boxes only cull: whether a
// ray hits a triangle is decided by triangle_intersect.h alone.
#pragma once

#include <cstdint>

#include "common/base/array.h"
#include "common/base/array_view.h"
#include "worker/kernel/geometry/analytic_shape.h"
#include "worker/kernel/geometry/surface_attributes.h"

namespace tessera::kernel {

inline constexpr int kMeshBvhWidth = 8;
inline constexpr int kMaxLeafTriangles = 8;
// Limits the triangle references of a bottom level, so that a MeshNodeRef can address them.
inline constexpr uint32_t kMaxMeshBvhItems = (1U << 28) - 1;

// A child of a node: the index of an inner node, or a leaf, which is a range of items.
struct MeshNodeRef {
  static MeshNodeRef FromItemRange(uint32_t first_item, uint32_t item_count) {
    return {~static_cast<int32_t>(first_item * kMaxLeafTriangles + item_count - 1)};
  }

  bool IsLeaf() const { return bits < 0; }
  uint32_t GetFirstItem() const { return static_cast<uint32_t>(~bits) / kMaxLeafTriangles; }
  uint32_t GetItemCount() const { return static_cast<uint32_t>(~bits) % kMaxLeafTriangles + 1; }

  int32_t bits;
};

// An unused slot has empty bounds. A used one's bounds are strictly larger than its contents.
struct alignas(32) MeshBvhNode {
  // Returns the index into `planes` of one side of the first child's box.
  static constexpr int GetPlaneOffset(int axis, bool is_upper) {
    return (2 * axis + static_cast<int>(is_upper)) * kMeshBvhWidth;
  }

  Array<float, size_t{6} * kMeshBvhWidth> planes;
  Array<int32_t, kMeshBvhWidth> children;  // the bits of each MeshNodeRef
};

struct TriangleId {
  int32_t instance_offset;  // from MeshPlacement::first_instance
  int32_t triangle;
};

inline constexpr int kCoordinatesPerTriangle = 9;

struct BottomLevelBvh {
  const MeshBvhNode* nodes;  // The root is the first.
  // A leaf of n triangles has nine rows of n values here, from 9 times its first item on: x, y and
  // z of the first vertex, and then of the others. A full vector can be loaded from any row.
  const float* coordinates;
  const TriangleId* triangle_ids;  // indexed by item
};

// Bits that say how a query treats the triangles of an instance.
enum SurfaceKind : uint8_t { kOpaqueSurface = 1, kDielectricSurface = 2, kAlphaTestedSurface = 4 };

using Matrix3f = Array<Array<float, 3>, 3>;  // by rows

struct alignas(32) MeshPlacement {
  // The columns of the transform, each padded with a 0. They are doubles, so that a ray is rounded
  // once on its way to object space.
  Array<Array<double, 4>, 4> object_from_render;
  BottomLevelBvh bvh;
  int32_t first_instance;
  uint8_t surface_kinds;   // of all its instances
  Matrix3f normal_matrix;  // to render space, up to a positive factor
  Array<float, 3> origin;  // of object space, in render space
};

// model::TriangleMesh describes these arrays. Each but the first is null if the mesh lacks it.
struct KernelMesh {
  const Array<uint32_t, 3>* triangles;
  const Array<float, 3>* normals;
  const Array<float, 4>* tangents;
  Array<const Array<float, 2>*, 2> uv_sets;
  const Array<float, 4>* colors;
};

// One use of one mesh. Where two triangles coincide, that of the lower instance is visible.
struct MeshInstance {
  int32_t mesh;
  int32_t material = kPhongMaterial;  // negative if a shader replaces the model's
  int32_t shader_index = kInvalidIndex;
  int32_t paint_transform = kInvalidIndex;  // set if the shader takes a position
  SurfaceAttributes attributes;
  // The light of triangle 0, which those of the other triangles follow.
  int32_t first_light = kInvalidIndex;
  int32_t dielectric = kInvalidIndex;  // of its `glass` operator; indexes Scene::dielectrics
  // Set for a dielectric, in a scene for the Whitted integrator.
  int32_t dielectric_volume = kInvalidIndex;
  uint32_t solid_index = 0;  // its CSG node
  uint8_t surface_kinds = 0;
  bool needs_uv = false;
  bool uses_barycentric_uv = false;
  bool needs_tangents = false;
  // Whether its bottom level has a mirror image of the mesh. That has the second and third vertices
  // of each triangle exchanged, so that its front faces still point out.
  bool is_mirrored_in_bvh = false;
  // These take vectors from the mesh's space to render space, up to a positive factor.
  Matrix3f normal_matrix;
  Matrix3f tangent_matrix;
};

struct TriangleScene {
  // The items of its leaves, of which each has one, are `placements`.
  const MeshBvhNode* top_level_nodes = nullptr;
  ArrayView<MeshPlacement> placements;
  ArrayView<MeshInstance> instances;
  ArrayView<KernelMesh> meshes;
  // The index in MaterialTables::volumes of what each instance encloses. Empty if none refracts.
  ArrayView<int32_t> instance_volumes;
  // The most inner nodes on a path through both levels.
  int32_t max_depth = 0;
  uint8_t surface_kinds = 0;  // of all instances
  bool has_shaders = false;   // whether any instance has a shader
};

}  // namespace tessera::kernel
