// The position, normals and interpolated vertex attributes at a hit on a triangle.
#pragma once

#include <cstdint>

#include "worker/kernel/geometry/triangle_scene.h"
#include "worker/kernel/ray.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

SIMD_INLINE VFloat3 AbsComponents(const VFloat3& vector) {
  return {Abs(vector.x), Abs(vector.y), Abs(vector.z)};
}

// The geometric normals of a packet's hits, on their way from object space to render space.
struct TriangleNormal {
  static SIMD_INLINE TriangleNormal FromObjectSpace(const VFloat3& normal) {
    return {normal * (VFloat(1) / MaxAbsComponent(normal)), {0, 0, 0}, {0, 0, 0}, {0, 0, 0}};
  }

  SIMD_INLINE void TransformLanes(const MeshPlacement& placement, VMask lanes) {
    const Matrix3f& rows = placement.normal_matrix;
    const auto get_term = [&](int row, int column)
                              SIMD_LAMBDA { return object_normal[column] * rows[row][column]; };
    VFloat3 x = {get_term(0, 0), get_term(1, 0), get_term(2, 0)};
    VFloat3 y = {get_term(0, 1), get_term(1, 1), get_term(2, 1)};
    VFloat3 z = {get_term(0, 2), get_term(1, 2), get_term(2, 2)};
    normal = Select(lanes, x + y + z, normal);
    error_weights =
        Select(lanes, AbsComponents(x) + AbsComponents(y) + AbsComponents(z), error_weights);
    object_origin = Select(lanes, VFloat3::Broadcast(placement.origin), object_origin);
  }

  VFloat3 object_normal;
  VFloat3 normal;  // of any length
  // Bounds how far along `normal` a relative error in each coordinate, of either space, can move a
  // point.
  VFloat3 error_weights;
  VFloat3 object_origin;
};

struct TriangleGeometry {
  VFloat3 position;
  VFloat3 normal;  // of unit length, facing the ray
  VFloat spawn_offset;
  VMask is_back_face;
};

// The triangle test is exact for the ray that it gets. So the spawn offset has to cover only the
// roundings of `distance`, of the position, and of two rays on their way to object space. It is
// bounded for each axis, so a large floor gets an offset in proportion to its height, not its size.
SIMD_INLINE TriangleGeometry ComputeTriangleGeometry(const RayPacket& ray, VFloat distance,
                                                     const TriangleNormal& normal) {
  VFloat3 position = ray.GetPoint(distance);
  const VFloat length = Sqrt(Dot(normal.normal, normal.normal));
  const VMask is_valid = (length > 1e-18F) & (length < kInfinity);
  const VFloat scale = VFloat(1) / length;
  const VMask is_back_face = Dot(normal.normal, ray.direction) > 0;
  VFloat3 magnitudes =
      AbsComponents(ray.origin) + AbsComponents(position) + AbsComponents(normal.object_origin);
  const VFloat error = Select(is_valid, Dot(normal.error_weights, magnitudes) * scale,
                              magnitudes.x + magnitudes.y + magnitudes.z);
  return {position,
          Select(is_valid, normal.normal * Select(is_back_face, -scale, scale), -ray.direction),
          error * 0x1p-21F, is_back_face};
}

// One point of one triangle.
struct TrianglePoint {
  // `barycentrics` are the weights of the second and third vertex in the bottom level.
  static SIMD_INLINE TrianglePoint Create(const MeshInstance& instance, const KernelMesh& mesh,
                                          int32_t triangle, Array<float, 2> barycentrics) {
    const auto [second, third] = barycentrics.elements;
    return {mesh.triangles[triangle],
            {1 - second - third, instance.is_mirrored_in_bvh ? third : second,
             instance.is_mirrored_in_bvh ? second : third}};
  }

  template <size_t kSize>
  SIMD_INLINE Array<float, kSize> Interpolate(const Array<float, kSize>* vertex_values) const {
    Array<float, kSize> value;
#pragma GCC unroll 4
    for (size_t index = 0; index < kSize; ++index) {
      value[index] = vertex_values[vertices[0]][index] * weights[0] +
                     vertex_values[vertices[1]][index] * weights[1] +
                     vertex_values[vertices[2]][index] * weights[2];
    }
    return value;
  }

  // Returns (0, 0) if `mesh` lacks the set.
  SIMD_INLINE Array<float, 2> GetUv(const KernelMesh& mesh, int uv_set) const {
    return mesh.uv_sets[uv_set] == nullptr ? Array<float, 2>{} : Interpolate(mesh.uv_sets[uv_set]);
  }

  // Returns opaque white if `mesh` has no colors.
  SIMD_INLINE Array<float, 4> GetColor(const KernelMesh& mesh) const {
    return mesh.colors == nullptr ? Array<float, 4>{1, 1, 1, 1} : Interpolate(mesh.colors);
  }

  Array<uint32_t, 3> vertices;
  Array<float, 3> weights;
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
