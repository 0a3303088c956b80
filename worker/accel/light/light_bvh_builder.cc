#include "worker/accel/light/light_bvh_builder.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "common/math/aabb.h"

namespace tessera::accel {
namespace {

using math::Aabb;
using math::Vector3;

constexpr int kBinCount = 12;
// Below this depth, nodes are halved, so that uneven lights cannot make the tree a list.
constexpr int kMaxUnbalancedDepth = 24;

Vector3 ToVector(const Array<float, 3>& values) { return {values[0], values[1], values[2]}; }

// The box around some lights' centers, and their total power.
struct Cluster {
  void Add(const Cluster& other) {
    centers.Extend(other.centers);
    power += other.power;
  }
  void Add(const LightRef& ref) { Add({{ref.bounds.center, ref.bounds.center}, ref.bounds.power}); }

  Vector3 GetDiagonal() const { return ToVector(centers.upper) - ToVector(centers.lower); }
  // The error of a node's importance grows with its size.
  double GetCost() const { return power * Dot(GetDiagonal(), GetDiagonal()); }

  Aabb centers;
  double power = 0;
};

Cluster MakeCluster(std::span<const LightRef> refs) {
  Cluster cluster;
  for (const LightRef& ref : refs) cluster.Add(ref);
  return cluster;
}

kernel::LightBounds ComputeBounds(std::span<const LightRef> refs) {
  if (refs.size() == 1) return refs[0].bounds;
  Vector3 center;
  Vector3 axis;
  double power = 0;
  for (const auto& [bounds, light_index] : refs) {
    const Vector3 weighted_axis = ToVector(bounds.axis) * bounds.power;
    axis = Dot(axis, weighted_axis) < 0 ? axis - weighted_axis : axis + weighted_axis;
    center = center + ToVector(bounds.center) * bounds.power;
    power += bounds.power;
  }
  center = center / power;
  axis = axis / power;
  double radius = 0;
  for (const auto& [bounds, light_index] : refs)
    radius = std::max(radius, Length(ToVector(bounds.center) - center) + bounds.radius);
  // The mean of normals that face every way has a length of 1/2, which cubing brings near 0.
  return {ToFloats(center), static_cast<float>(radius), ToFloats(axis * Dot(axis, axis)),
          static_cast<float>(power)};
}

// Partitions `refs` along their longest axis, and returns the size of the first part.
size_t Partition(std::span<LightRef> refs, int depth) {
  const Cluster all = MakeCluster(refs);
  const Vector3 diagonal = all.GetDiagonal();
  int axis = diagonal.y > diagonal.x ? 1 : 0;
  if (diagonal.z > diagonal[axis]) axis = 2;
  if (diagonal[axis] == 0 || depth > kMaxUnbalancedDepth) {
    std::ranges::sort(refs, {}, [&](const LightRef& ref) {
      return std::pair(ref.bounds.center[axis], ref.light_index);
    });
    return refs.size() / 2;
  }

  const auto get_bin = [&, scale = kBinCount / diagonal[axis]](const LightRef& ref) {
    const double offset = double{ref.bounds.center[axis]} - all.centers.lower[axis];
    return std::min(static_cast<int>(offset * scale), kBinCount - 1);
  };
  std::array<Cluster, kBinCount> bins;
  for (const LightRef& ref : refs) bins[get_bin(ref)].Add(ref);
  std::array<Cluster, kBinCount> suffixes = bins;
  for (int bin = kBinCount - 1; bin > 0; --bin) suffixes[bin - 1].Add(suffixes[bin]);

  // The first and last bins are not empty, so neither is either part.
  Cluster prefix;
  int best_split = 1;
  double best_cost = std::numeric_limits<double>::infinity();
  for (int split = 1; split < kBinCount; ++split) {
    prefix.Add(bins[split - 1]);
    if (const double cost = prefix.GetCost() + suffixes[split].GetCost(); cost < best_cost) {
      best_cost = cost;
      best_split = split;
    }
  }
  const auto is_left = [&](const LightRef& ref) { return get_bin(ref) < best_split; };
  return std::ranges::partition(refs, is_left).begin() - refs.begin();
}

}  // namespace

LightBvh BuildLightBvh(std::span<LightRef> refs) {
  struct Subtree {
    std::span<LightRef> refs;
    int depth;
  };
  LightBvh bvh;
  for (std::vector<Subtree> pending = {{refs, 0}}; !pending.empty();) {
    const Subtree subtree = pending.back();
    pending.pop_back();
    if (subtree.refs.size() < 2) continue;
    const std::span left = subtree.refs.first(Partition(subtree.refs, subtree.depth));
    const std::span right = subtree.refs.subspan(left.size());
    bvh.nodes.push_back({{ComputeBounds(left), ComputeBounds(right)}});
    bvh.left_counts.push_back(static_cast<int32_t>(left.size()));
    pending.push_back({right, subtree.depth + 1});
    pending.push_back({left, subtree.depth + 1});
  }
  return bvh;
}

}  // namespace tessera::accel
