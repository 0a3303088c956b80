// Splits planar or nearly planar polygons, convex or concave, into triangles.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "common/base/status.h"
#include "common/math/vector3.h"
#include "common/model/triangle_mesh.h"

namespace tessera::model {

// Returns the normal of the polygon of `positions` at `indices`, with a length of twice its area.
math::Vector3 ComputePolygonNormal(std::span<const Float3> positions,
                                   std::span<const uint32_t> indices);

// Returns triangle `index` of a triangle strip. All have the winding of the first.
inline Triangle GetStripTriangle(std::span<const uint32_t> strip, size_t index) {
  return {strip[index], strip[index + 1 + index % 2], strip[index + 2 - index % 2]};
}

// Ear clipping takes quadratic time.
inline constexpr size_t kMaxConcavePolygonVertices = 16'384;

// Keeps its buffers from polygon to polygon.
class PolygonTriangulator {
 public:
  // Appends n − 2 triangles with the winding of the polygon, whose n ≥ 3 `indices` must be valid.
  absl::Status Triangulate(std::span<const Float3> positions, std::span<const uint32_t> indices,
                           std::vector<Triangle>& triangles);

 private:
  // A vertex in the plane in which the polygon is counterclockwise, linked to its neighbors.
  struct Corner {
    double x;
    double y;
    uint32_t previous;
    uint32_t next;
  };

  void ProjectPolygon(std::span<const Float3> positions, std::span<const uint32_t> indices);
  // Twice the signed area.
  double ComputeArea(uint32_t a, uint32_t b, uint32_t c) const;
  double ComputeEarArea(uint32_t corner) const;
  bool IsEar(uint32_t corner);

  std::vector<Corner> corners_;
  // Limits the time for a self-intersecting polygon.
  int64_t remaining_test_count_ = 0;
};

}  // namespace tessera::model
