#include "common/model/formats/polygon_triangulator.h"

#include <cmath>
#include <utility>

#include "common/model/mesh_geometry.h"

namespace tessera::model {

math::Vector3 ComputePolygonNormal(std::span<const Float3> positions,
                                   std::span<const uint32_t> indices) {
  const math::Vector3 origin = ToVector3(positions[indices[0]]);
  math::Vector3 normal;
  for (size_t i = 2; i < indices.size(); ++i) {
    normal = normal + Cross(ToVector3(positions[indices[i - 1]]) - origin,
                            ToVector3(positions[indices[i]]) - origin);
  }
  return normal;
}

absl::Status PolygonTriangulator::Triangulate(std::span<const Float3> positions,
                                              std::span<const uint32_t> indices,
                                              std::vector<Triangle>& triangles) {
  if (indices.size() == 3) {
    triangles.push_back({indices[0], indices[1], indices[2]});
    return absl::OkStatus();
  }
  ProjectPolygon(positions, indices);
  bool is_convex = true;
  for (uint32_t i = 0; i < corners_.size(); ++i) is_convex &= ComputeEarArea(i) >= 0;
  if (!is_convex && indices.size() > kMaxConcavePolygonVertices) {
    return InvalidArgumentError("a concave polygon of {} vertices exceeds the limit of {}",
                                indices.size(), kMaxConcavePolygonVertices);
  }

  // Without tests every corner is clipped in order, which makes a fan around the first.
  remaining_test_count_ = is_convex ? 0 : 4 * std::ssize(indices) * std::ssize(indices);
  uint32_t corner = 1;
  for (size_t corner_count = indices.size(); corner_count >= 3; --corner_count) {
    while (corner_count > 3 && remaining_test_count_ > 0 && !IsEar(corner)) {
      corner = corners_[corner].next;
    }
    const Corner& ear = corners_[corner];
    triangles.push_back({indices[ear.previous], indices[corner], indices[ear.next]});
    corners_[ear.previous].next = ear.next;
    corners_[ear.next].previous = ear.previous;
    corner = remaining_test_count_ > 0 ? ear.previous : ear.next;
  }
  return absl::OkStatus();
}

void PolygonTriangulator::ProjectPolygon(std::span<const Float3> positions,
                                         std::span<const uint32_t> indices) {
  const math::Vector3 normal = ComputePolygonNormal(positions, indices);
  int normal_axis = std::abs(normal.x) > std::abs(normal.y) ? 0 : 1;
  if (std::abs(normal.z) > std::abs(normal[normal_axis])) normal_axis = 2;
  int x_axis = (normal_axis + 1) % 3;
  int y_axis = (normal_axis + 2) % 3;
  if (normal[normal_axis] < 0) std::swap(x_axis, y_axis);

  const auto count = static_cast<uint32_t>(indices.size());
  corners_.clear();
  for (uint32_t i = 0; i < count; ++i) {
    const Float3& position = positions[indices[i]];
    corners_.push_back(
        {position[x_axis], position[y_axis], (i + count - 1) % count, (i + 1) % count});
  }
}

double PolygonTriangulator::ComputeArea(uint32_t a, uint32_t b, uint32_t c) const {
  return (corners_[b].x - corners_[a].x) * (corners_[c].y - corners_[a].y) -
         (corners_[b].y - corners_[a].y) * (corners_[c].x - corners_[a].x);
}

double PolygonTriangulator::ComputeEarArea(uint32_t corner) const {
  return ComputeArea(corners_[corner].previous, corner, corners_[corner].next);
}

bool PolygonTriangulator::IsEar(uint32_t corner) {
  --remaining_test_count_;
  const double area = ComputeEarArea(corner);
  if (area <= 0) return area == 0;
  const uint32_t previous = corners_[corner].previous;
  const uint32_t next = corners_[corner].next;
  for (uint32_t other = corners_[next].next; other != previous; other = corners_[other].next) {
    --remaining_test_count_;
    // A polygon with a hole visits the ends of the bridge to it twice.
    const auto coincides = [&](uint32_t index) {
      return corners_[index].x == corners_[other].x && corners_[index].y == corners_[other].y;
    };
    if (ComputeArea(previous, corner, other) >= 0 && ComputeArea(corner, next, other) >= 0 &&
        ComputeArea(next, previous, other) >= 0 && !coincides(previous) && !coincides(corner) &&
        !coincides(next)) {
      return false;
    }
  }
  return true;
}

}  // namespace tessera::model
