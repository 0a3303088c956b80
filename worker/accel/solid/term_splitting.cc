#include "worker/accel/solid/term_splitting.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

namespace tessera::accel {
namespace {

using kernel::ShapeType;
using math::Vector3;

// Splitting starts once a line through the scene crosses this many boxes on average.
constexpr double kMinMeanCrossings = 8;
// Tracing costs area / pieces and building costs pieces, so the best count is proportional to the
// square root of the area. This is the count for a box as large as the scene.
constexpr double kPiecesAtSceneArea = 128;
constexpr double kMaxAddedRefs = 1 << 20;

Vector3 Abs(Vector3 v) { return {std::abs(v.x), std::abs(v.y), std::abs(v.z)}; }

// The volume that a box sweeps as its center moves from `start` to `start + axis`.
struct SweptBox {
  math::Aabb ComputePieceBounds(int index, int piece_count) const {
    const Vector3 half_step = axis * (0.5 / piece_count);
    const Vector3 center = start + half_step * (2 * index + 1);
    const Vector3 extent = half_extent + Abs(half_step);
    return math::Aabb::FromPaddedCorners(center - extent, center + extent);
  }

  Vector3 start;
  Vector3 axis;
  Vector3 half_extent;
};

// Returns a volume that contains `shape`, unless the shape is unbounded or has no long axis.
std::optional<SweptBox> EncloseShape(const kernel::DoubleAnalyticShape& shape) {
  const bool has_caps = shape.type == ShapeType::kCylinder || shape.type == ShapeType::kCone;
  if (!has_caps && shape.type != ShapeType::kCube && shape.type != ShapeType::kEllipsoid)
    return std::nullopt;
  const double radius =
      shape.type == ShapeType::kCone ? shape.slabs[1].high - shape.slabs[1].low : 1;
  // The cube from −1 to 1 contains the shape.
  math::Affine cube_from_render;
  for (int axis = 0; axis < 3; ++axis) {
    const auto& [normal, low, high] = shape.slabs[axis];
    const bool is_slab = shape.type == ShapeType::kCube || (has_caps && axis == 1);
    const double scale = is_slab ? 2 / (high - low) : 1 / radius;
    cube_from_render.rows[axis] = {Vector3{normal[0], normal[1], normal[2]} * scale,
                                   -(is_slab ? (low + high) / 2 : low) * scale};
  }
  const std::optional<math::Affine> render_from_cube = cube_from_render.Inverse();
  if (!render_from_cube) return std::nullopt;
  std::array half_edges = {render_from_cube->TransformVector({1, 0, 0}),
                           render_from_cube->TransformVector({0, 1, 0}),
                           render_from_cube->TransformVector({0, 0, 1})};
  std::swap(half_edges[0],
            *std::ranges::max_element(half_edges, {}, [](Vector3 v) { return Dot(v, v); }));
  return SweptBox{*render_from_cube * Vector3{} - half_edges[0], half_edges[0] * 2,
                  Abs(half_edges[1]) + Abs(half_edges[2])};
}

// Returns the count, up to `max_count`, beyond which more pieces would save little area.
int ChoosePieceCount(const SweptBox& volume, double whole_area, double max_count) {
  constexpr double kMaxAreaRatio = 0.7;
  int count = 1;
  for (double area = whole_area; count < max_count; count *= 2) {
    const double next_area =
        2.0 * count * volume.ComputePieceBounds(0, 2 * count).ComputeHalfArea();
    if (!(next_area < kMaxAreaRatio * area)) break;
    area = next_area;
  }
  return std::min(count, static_cast<int>(max_count));
}

}  // namespace

void SplitSlenderTerms(const SolidStorage& solids, std::vector<kernel::PrimRef>& term_refs) {
  math::Aabb scene_bounds;
  double total_area = 0;
  for (const kernel::PrimRef& ref : term_refs) {
    if (!ref.bounds.is_bounded()) continue;
    scene_bounds.Extend(ref.bounds);
    total_area += ref.bounds.ComputeHalfArea();
  }
  const double scene_area = scene_bounds.ComputeHalfArea();
  if (!(total_area > kMinMeanCrossings * scene_area)) return;
  double total_root_area = 0;
  for (const kernel::PrimRef& ref : term_refs)
    total_root_area += ref.bounds.is_bounded() ? std::sqrt(ref.bounds.ComputeHalfArea()) : 0;
  const double pieces_per_root_area =
      std::min(kPiecesAtSceneArea / std::sqrt(scene_area), kMaxAddedRefs / total_root_area);

  const size_t term_count = term_refs.size();
  for (size_t ref_index = 0; ref_index < term_count; ++ref_index) {
    const auto [bounds, term] = term_refs[ref_index];
    const double max_count = pieces_per_root_area * std::sqrt(bounds.ComputeHalfArea());
    if (max_count < 2 || !bounds.is_bounded()) continue;
    const std::optional<SweptBox> volume =
        EncloseShape(JoinShapePrecision(solids.primitives[term].shape, solids.residuals[term]));
    const int piece_count =
        volume ? ChoosePieceCount(*volume, bounds.ComputeHalfArea(), max_count) : 1;
    if (piece_count == 1) continue;
    term_refs[ref_index].bounds = {};
    for (int index = 0; index < piece_count; ++index) {
      term_refs.push_back({volume->ComputePieceBounds(index, piece_count), term});
      term_refs.back().bounds.ClipTo(bounds);
    }
  }
  std::erase_if(term_refs, [](const kernel::PrimRef& ref) { return ref.bounds.empty(); });
}

}  // namespace tessera::accel
