#include "worker/accel/mesh/bottom_level.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <cstddef>
#include <string_view>

#include "common/base/sha256.h"
#include "common/model/mesh_validation.h"
#include "worker/accel/mesh/triangle_splitting.h"

namespace tessera::accel {
namespace {

using kernel::kCoordinatesPerTriangle;
using kernel::MeshBvhNode;
using kernel::MeshNodeRef;

// Splitting adds at most this many items for each triangle. A triangle is split only if its
// priority is at least the mean divided by this, so a regular mesh gets none.
constexpr double kMaxSplitsPerTriangle = 0.5;

// The triangles of all parts in object space, numbered consecutively.
class TriangleList {
 public:
  explicit TriangleList(std::span<const BottomLevelPart> parts)
      : parts_(parts), part_data_(parts.size()) {
    for (const BottomLevelPart& part : parts) {
      first_triangles_.push_back(size_);
      size_ += part.mesh->triangles.size();
    }
    tbb::parallel_for(size_t{0}, parts.size(), [&](size_t index) { TransformPart(index); });
  }

  uint32_t size() const { return size_; }

  // Returns the part of the triangle at `index`, which is quick if that is `likely_part`.
  size_t FindPart(uint32_t index, size_t likely_part) const {
    if (index - first_triangles_[likely_part] < parts_[likely_part].mesh->triangles.size())
      return likely_part;
    return std::ranges::upper_bound(first_triangles_, index) - first_triangles_.begin() - 1;
  }

  TriangleVertices GetVertices(size_t part, uint32_t index) const {
    const PartData& data = part_data_[part];
    const model::Triangle& triangle = parts_[part].mesh->triangles[index - first_triangles_[part]];
    return {ToVector(data.positions[triangle[0]]),
            ToVector(data.positions[triangle[data.is_mirrored ? 2 : 1]]),
            ToVector(data.positions[triangle[data.is_mirrored ? 1 : 2]])};
  }

  kernel::TriangleId GetId(size_t part, uint32_t index) const {
    return {parts_[part].instance_offset, static_cast<int32_t>(index - first_triangles_[part])};
  }

 private:
  struct PartData {
    const model::Float3* positions = nullptr;
    bool is_mirrored = false;
    std::vector<model::Float3> transformed_positions;
  };

  void TransformPart(size_t index) {
    const BottomLevelPart& part = parts_[index];
    PartData& data = part_data_[index];
    data.positions = part.mesh->positions.data();
    data.is_mirrored = part.IsMirrored();
    if (part.object_from_mesh.ToElements() == math::Affine().ToElements()) return;
    data.transformed_positions.reserve(part.mesh->positions.size());
    for (const model::Float3& position : part.mesh->positions) {
      const math::Vector3 point =
          part.object_from_mesh * math::Vector3{position[0], position[1], position[2]};
      // The comparisons replace NaN too.
      const auto clamp = [](double x) {
        return static_cast<float>(
            std::min<double>(model::kMaxCoordinate, std::max<double>(-model::kMaxCoordinate, x)));
      };
      data.transformed_positions.push_back({clamp(point.x), clamp(point.y), clamp(point.z)});
    }
    data.positions = data.transformed_positions.data();
  }

  std::span<const BottomLevelPart> parts_;
  std::vector<PartData> part_data_;
  std::vector<uint32_t> first_triangles_;
  uint32_t size_ = 0;
};

// Returns the split priority above which a triangle is a backdrop, such as the ground under a
// product. Most of its pieces would be in empty space, where they only deepen the tree.
float ComputeBackdropPriority(const TriangleList& triangles) {
  // The side of a square that is a backdrop, over the distance within which most triangles are.
  constexpr float kMinBackdropScale = 2;
  constexpr uint32_t kSampleCount = 256;
  std::vector<Float32x4> points;
  const uint32_t stride = (triangles.size() / kSampleCount) | 1;
  for (uint32_t index = 0; index < triangles.size(); index += stride)
    points.push_back(triangles.GetVertices(triangles.FindPart(index, 0), index)[0]);
  float extent = 0;
  for (int axis = 0; axis < 3; ++axis) {
    std::ranges::sort(points, {}, [axis](Float32x4 point) { return point[axis]; });
    const size_t outlier_count = points.size() / 16;
    extent = std::max(extent, points.rbegin()[outlier_count][axis] - points[outlier_count][axis]);
  }
  const float side = kMinBackdropScale * extent;
  return ComputeSplitPriority({Float32x4{}, Float32x4{side, 0, 0, 0}, Float32x4{0, side, 0, 0}});
}

// Returns one item for each triangle, or several for one that is split.
LargeArray<BuildItem> MakeBuildItems(const TriangleList& triangles, const std::stop_token& stop) {
  constexpr uint32_t kChunkSize = 4096;
  struct Chunk {
    VectorBox bounds = VectorBox::MakeEmpty();
    double priority_sum = 0;
    size_t first_item = 0;
  };
  std::vector<Chunk> chunks((triangles.size() + kChunkSize - 1) / kChunkSize);
  const auto for_each_triangle = [&](const auto& visit) {
    tbb::parallel_for(size_t{0}, chunks.size(), [&](size_t chunk_index) {
      if (stop.stop_requested()) return;
      Chunk chunk = chunks[chunk_index];
      const uint32_t end = std::min<size_t>(triangles.size(), (chunk_index + 1) * kChunkSize);
      size_t part = 0;
      for (uint32_t index = chunk_index * kChunkSize; index < end; ++index) {
        part = triangles.FindPart(index, part);
        visit(chunk, index, triangles.GetVertices(part, index));
      }
      chunks[chunk_index] = chunk;
    });
  };

  const float backdrop_priority = ComputeBackdropPriority(triangles);
  const LargeArray<float> priorities(triangles.size());
  for_each_triangle([&](Chunk& chunk, uint32_t index, const TriangleVertices& vertices) {
    chunk.bounds.Extend(ComputeTriangleBounds(vertices));
    const float priority = ComputeSplitPriority(vertices);
    priorities[index] = priority < backdrop_priority ? priority : 0;
    chunk.priority_sum += priorities[index];
  });
  if (stop.stop_requested()) return {};
  VectorBox bounds = VectorBox::MakeEmpty();
  double priority_sum = 0;
  for (const Chunk& chunk : chunks) {
    bounds.Extend(chunk.bounds);
    priority_sum += chunk.priority_sum;
  }

  const double max_splits = std::min(kMaxSplitsPerTriangle * triangles.size(),
                                     0.99 * (kernel::kMaxMeshBvhItems - triangles.size()));
  const double splits_per_priority = priority_sum > 0 ? max_splits / priority_sum : 0;
  const auto count_pieces = [&](uint32_t index) {
    return 1 + static_cast<uint32_t>(priorities[index] * splits_per_priority);
  };
  size_t item_count = 0;
  for (uint32_t index = 0; index < triangles.size(); ++index) {
    if (index % kChunkSize == 0) chunks[index / kChunkSize].first_item = item_count;
    item_count += count_pieces(index);
  }

  LargeArray<BuildItem> items(item_count);
  for_each_triangle([&](Chunk& chunk, uint32_t index, const TriangleVertices& vertices) {
    const std::span<BuildItem> pieces(&items[chunk.first_item], count_pieces(index));
    chunk.first_item += pieces.size();
    if (pieces.size() > 1) return SplitTriangle(vertices, index, bounds, pieces);
    pieces[0] = BuildItem::Create(ComputeTriangleBounds(vertices), index);
  });
  return items;
}

// Fills the leaves' coordinates and ids. `triangle_indices` has the triangle of each item.
void FillLeaves(const TriangleList& triangles, const LargeArray<uint32_t>& triangle_indices,
                const std::stop_token& stop, BottomLevel& level) {
  const size_t coordinate_count = triangle_indices.size() * kCoordinatesPerTriangle;
  level.coordinates = LargeArray<float>(coordinate_count + kernel::kMaxLeafTriangles);
  level.triangle_ids = LargeArray<kernel::TriangleId>(triangle_indices.size());
  std::fill_n(&level.coordinates[coordinate_count], kernel::kMaxLeafTriangles, 0);
  tbb::parallel_for(size_t{0}, level.tree.nodes.size(), [&](size_t node_index) {
    if (stop.stop_requested()) return;
    size_t part = 0;
    for (const int32_t bits : level.tree.nodes[node_index].children) {
      const MeshNodeRef leaf = {bits};
      if (!leaf.IsLeaf()) continue;
      const size_t row_length = leaf.GetItemCount();
      float* const rows = &level.coordinates[size_t{kCoordinatesPerTriangle} * leaf.GetFirstItem()];
      for (size_t slot = 0; slot < row_length; ++slot) {
        const uint32_t index = triangle_indices[leaf.GetFirstItem() + slot];
        part = triangles.FindPart(index, part);
        level.triangle_ids[leaf.GetFirstItem() + slot] = triangles.GetId(part, index);
        const TriangleVertices vertices = triangles.GetVertices(part, index);
#pragma GCC unroll 9
        for (int row = 0; row < kCoordinatesPerTriangle; ++row)
          rows[row * row_length + slot] = vertices[row / 3][row % 3];
      }
    }
  });
}

std::vector<math::Aabb> ListChildBounds(const MeshBvhNode& node) {
  std::vector<math::Aabb> boxes;
  for (int slot = 0; slot < kernel::kMeshBvhWidth; ++slot) {
    math::Aabb box;
    for (int axis = 0; axis < 3; ++axis) {
      box.lower[axis] = node.planes[MeshBvhNode::GetPlaneOffset(axis, false) + slot];
      box.upper[axis] = node.planes[MeshBvhNode::GetPlaneOffset(axis, true) + slot];
    }
    if (!box.empty()) boxes.push_back(box);
  }
  return boxes;
}

template <typename T>
std::string_view GetBytes(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

}  // namespace

bool BottomLevelPart::IsMirrored() const {
  const auto& [x, y, z] = object_from_mesh.rows;
  return Dot(Cross(x.gradient, y.gradient), z.gradient) < 0;
}

BottomLevel BuildBottomLevel(std::span<const BottomLevelPart> parts, const std::stop_token& stop) {
  const TriangleList triangles(parts);
  BottomLevel level;
  LargeArray<uint32_t> triangle_indices;
  {
    // The items are freed before the leaves are allocated, which lowers the peak by a third.
    const LargeArray<BuildItem> items = MakeBuildItems(triangles, stop);
    if (stop.stop_requested()) return {};
    level.tree = BuildMeshBvhTree(items.GetSpan(), kernel::kMaxLeafTriangles, stop);
    if (stop.stop_requested()) return {};
    triangle_indices = LargeArray<uint32_t>(items.size());
    std::ranges::transform(items.GetSpan(), triangle_indices.data(), &BuildItem::GetIndex);
  }
  FillLeaves(triangles, triangle_indices, stop, level);
  level.bounds = ListChildBounds(level.tree.nodes[0]);
  return level;
}

std::string ComputeBottomLevelKey(std::span<const BottomLevelPart> parts) {
  Sha256Hasher hasher;
  for (const BottomLevelPart& part : parts) {
    if (part.mesh->digest.empty()) return {};
    hasher.Update(GetBytes(part.mesh->digest.size()));
    hasher.Update(part.mesh->digest);
    hasher.Update(GetBytes(part.object_from_mesh.ToElements()));
    hasher.Update(GetBytes(part.instance_offset));
  }
  return hasher.Finish();
}

}  // namespace tessera::accel
