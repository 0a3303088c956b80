#include "worker/accel/mesh/triangle_splitting.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

namespace tessera::accel {
namespace {

Float32x4 Abs(Float32x4 x) { return Max(x, -x); }

// Returns the coarsest plane of the octree that cuts `box` on `axis`, or else the box's center.
float ChooseSplitPlane(const VectorBox& box, int axis, const VectorBox& scene_bounds) {
  const double start = scene_bounds.lower[axis];
  const double cell_size = (scene_bounds.upper[axis] - start) * 0x1p-30;
  // A plane close to a face would cut off only a sliver.
  const double margin = (double{box.upper[axis]} - box.lower[axis]) / 8;
  if (!(margin > cell_size)) return 0.5F * (box.lower[axis] + box.upper[axis]);
  const auto first_cell = static_cast<uint32_t>((box.lower[axis] + margin - start) / cell_size);
  const auto last_cell = static_cast<uint32_t>((box.upper[axis] - margin - start) / cell_size);
  return static_cast<float>(start +
                            (last_cell & -std::bit_floor(first_cell ^ last_cell)) * cell_size);
}

// Returns bounds of the parts of the triangle within `box` that are below and above `plane`.
std::pair<VectorBox, VectorBox> ClipTriangle(const TriangleVertices& vertices, const VectorBox& box,
                                             int axis, float plane) {
  VectorBox below = VectorBox::MakeEmpty();
  VectorBox above = VectorBox::MakeEmpty();
  for (int edge = 0; edge < 3; ++edge) {
    const Float32x4 from = vertices[edge];
    const Float32x4 to = vertices[(edge + 1) % 3];
    if (from[axis] <= plane) below.Extend(from);
    if (from[axis] >= plane) above.Extend(from);
    if (std::min(from[axis], to[axis]) >= plane || std::max(from[axis], to[axis]) <= plane)
      continue;
    const Float32x4 crossing =
        from + (to - from) * ((plane - from[axis]) / (to[axis] - from[axis]));
    const Float32x4 error = (Abs(from) + Abs(to)) * 0x1p-21F;
    below.Extend({crossing - error, crossing + error});
    above.Extend({crossing - error, crossing + error});
  }
  below.upper[axis] = plane;
  above.lower[axis] = plane;
  // A part that is empty becomes a point of `box`.
  const auto clip = [&](const VectorBox& part) {
    const Float32x4 lower = Min(Max(part.lower, box.lower), box.upper);
    return VectorBox{lower, Max(Min(part.upper, box.upper), lower)};
  };
  return {clip(below), clip(above)};
}

// NOLINTNEXTLINE(misc-no-recursion): each call has at most three quarters of the pieces.
void SplitPiece(const TriangleVertices& vertices, uint32_t index, const VectorBox& scene_bounds,
                const VectorBox& box, std::span<BuildItem> pieces) {
  if (pieces.size() == 1) {
    pieces[0] = BuildItem::Create(box, index);
    return;
  }
  const int axis = box.FindLongestAxis();
  const auto [below, above] =
      ClipTriangle(vertices, box, axis, ChooseSplitPlane(box, axis, scene_bounds));
  const auto get_weight = [](const VectorBox& part) {
    return (part.upper - part.lower)[part.FindLongestAxis()] + 1e-30F;
  };
  const float share =
      std::clamp(get_weight(below) / (get_weight(below) + get_weight(above)), 0.25F, 0.74F);
  const auto below_count = static_cast<size_t>(std::lround(share * pieces.size()));
  SplitPiece(vertices, index, scene_bounds, below, pieces.first(below_count));
  SplitPiece(vertices, index, scene_bounds, above, pieces.subspan(below_count));
}

}  // namespace

float ComputeSplitPriority(const TriangleVertices& vertices) {
  const auto rotate = [](Float32x4 x) { return __builtin_shufflevector(x, x, 1, 2, 0, 3); };
  const Float32x4 first_edge = vertices[1] - vertices[0];
  const Float32x4 second_edge = vertices[2] - vertices[0];
  const Float32x4 normal = Abs(first_edge * rotate(second_edge) - rotate(first_edge) * second_edge);
  const float excess_area = ComputeTriangleBounds(vertices).ComputeHalfArea() -
                            0.5F * (normal[0] + normal[1] + normal[2]);
  if (!(excess_area > 0)) return 0;
  // A float's bits are about its logarithm, plus a bias.
  constexpr auto kBias = std::bit_cast<uint32_t>(1.0F);
  return std::bit_cast<float>(std::bit_cast<uint32_t>(excess_area) / 3 + kBias / 3 * 2);
}

void SplitTriangle(const TriangleVertices& vertices, uint32_t index, const VectorBox& scene_bounds,
                   std::span<BuildItem> pieces) {
  SplitPiece(vertices, index, scene_bounds, ComputeTriangleBounds(vertices), pieces);
}

}  // namespace tessera::accel
