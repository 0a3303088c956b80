#include "worker/accel/mesh/mesh_bvh_builder.h"

#include <tbb/concurrent_vector.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <utility>

namespace tessera::accel {
namespace {

using kernel::kMeshBvhWidth;
using kernel::MeshBvhNode;
using kernel::MeshNodeRef;

constexpr int kMaxBinCount = 32;
// From this depth on, ranges are split into equal halves, which bounds the depth of any tree.
constexpr int kMinBalancedDepth = 24;
constexpr size_t kMinParallelItemCount = 4096;

// The items of one subtree.
struct BuildRange {
  static BuildRange FromItems(std::span<BuildItem> items) {
    BuildRange range = {items, VectorBox::MakeEmpty(), VectorBox::MakeEmpty()};
    for (const BuildItem& item : items) {
      range.bounds.Extend(item.box);
      range.centroid_bounds.Extend(item.GetCentroid());
    }
    return range;
  }

  std::span<BuildItem> items;
  VectorBox bounds;
  VectorBox centroid_bounds;
};

using RangePair = std::pair<BuildRange, BuildRange>;

RangePair SplitAt(const BuildRange& range, size_t lower_count) {
  return {BuildRange::FromItems(range.items.first(lower_count)),
          BuildRange::FromItems(range.items.subspan(lower_count))};
}

// Equal bins along each axis of the centroids' bounds, after Wald, "On fast construction of
// SAH-based bounding volume hierarchies" (2007).
class SahBins {
 public:
  explicit SahBins(const BuildRange& range)
      : bin_count_(static_cast<int>(std::min<size_t>(kMaxBinCount, 4 + range.items.size() / 8))),
        start_(range.centroid_bounds.lower),
        scale_(static_cast<float>(bin_count_) * 0.999F /
               Max(range.centroid_bounds.upper - start_, Float32x4{} + 1e-30F)) {
    for (int bin = 0; bin < bin_count_; ++bin) {
      bounds_[bin].fill(VectorBox::MakeEmpty());
      counts_[bin] = Int32x4{};
    }
    for (const BuildItem& item : range.items) {
      const Int32x4 bins = GetBins(item);
      const VectorBox box = item.box;
#pragma GCC unroll 3
      for (int axis = 0; axis < 3; ++axis) {
        bounds_[bins[axis]][axis].Extend(box);
        ++counts_[bins[axis]][axis];
      }
    }
  }

  // Reorders the items, and returns the size of the first of two non-empty groups. A leaf costs the
  // same with any number of items up to 2^`leaf_size_log2`.
  size_t Partition(std::span<BuildItem> items, int leaf_size_log2) const {
    std::array<Float32x4, kMaxBinCount> upper_costs;
    Sweep upper;
    for (int bin = bin_count_ - 1; bin > 0; --bin)
      upper_costs[bin] = upper.AddBin(*this, bin, leaf_size_log2);
    Sweep lower;
    Float32x4 best_costs = Float32x4{} + math::kInfinity;
    Int32x4 best_bins{};
    for (int bin = 1; bin < bin_count_; ++bin) {
      const Float32x4 costs = lower.AddBin(*this, bin - 1, leaf_size_log2) + upper_costs[bin];
      best_bins = costs < best_costs ? Int32x4{} + bin : best_bins;
      best_costs = Min(costs, best_costs);
    }
    int axis = 0;
    for (int other = 1; other < 3; ++other)
      axis = best_costs[other] < best_costs[axis] ? other : axis;
    if (best_bins[axis] == 0) return items.size() / 2;

    // std::partition would branch on each item, and mispredict half of them.
    Int32x4 limits{};
    limits[axis] = best_bins[axis];
    size_t lower_count = 0;
    for (BuildItem& slot : items) {
      const BuildItem item = slot;
      const auto is_lower = std::bit_cast<std::array<uint64_t, 2>>(GetBins(item) < limits);
      slot = items[lower_count];
      items[lower_count] = item;
      lower_count += static_cast<size_t>((is_lower[0] | is_lower[1]) != 0);
    }
    return lower_count;
  }

 private:
  using AxisBoxes = std::array<VectorBox, 3>;

  // The union of consecutive bins, for each axis.
  struct Sweep {
    Sweep() { bounds.fill(VectorBox::MakeEmpty()); }

    // Returns the cost with `bin` added, which is NaN while the union is empty.
    Float32x4 AddBin(const SahBins& bins, int bin, int leaf_size_log2) {
      std::array<Float32x4, 3> sizes;
#pragma GCC unroll 3
      for (int axis = 0; axis < 3; ++axis) {
        bounds[axis].Extend(bins.bounds_[bin][axis]);
        sizes[axis] = bounds[axis].upper - bounds[axis].lower;
      }
      const Float32x4 xy01 = __builtin_shufflevector(sizes[0], sizes[1], 0, 4, 1, 5);
      const Float32x4 xy23 = __builtin_shufflevector(sizes[2], sizes[2], 0, 4, 1, 5);
      const Float32x4 z01 = __builtin_shufflevector(sizes[0], sizes[1], 2, 6, 3, 7);
      const Float32x4 z23 = __builtin_shufflevector(sizes[2], sizes[2], 2, 6, 3, 7);
      const Float32x4 x = __builtin_shufflevector(xy01, xy23, 0, 1, 4, 5);
      const Float32x4 y = __builtin_shufflevector(xy01, xy23, 2, 3, 6, 7);
      const Float32x4 z = __builtin_shufflevector(z01, z23, 0, 1, 4, 5);
      counts += bins.counts_[bin];
      const Int32x4 leaf_counts = (counts + ((1 << leaf_size_log2) - 1)) >> leaf_size_log2;
      return (x * y + (x + y) * z) * __builtin_convertvector(leaf_counts, Float32x4);
    }

    AxisBoxes bounds;
    Int32x4 counts{};
  };

  Int32x4 GetBins(const BuildItem& item) const {
    return __builtin_convertvector((item.GetCentroid() - start_) * scale_, Int32x4);
  }

  int bin_count_;
  Float32x4 start_;
  Float32x4 scale_;
  std::array<AxisBoxes, kMaxBinCount> bounds_;
  std::array<Int32x4, kMaxBinCount> counts_;
};

// Keeps a ray that runs along a face of `bounds` inside the stored box.
void SetChildBounds(const VectorBox& bounds, int slot, MeshBvhNode& node) {
  for (int axis = 0; axis < 3; ++axis) {
    const auto get_padding = [](float plane) { return std::abs(plane) * 0x1p-23F + 1e-14F; };
    node.planes[MeshBvhNode::GetPlaneOffset(axis, false) + slot] =
        bounds.lower[axis] - get_padding(bounds.lower[axis]);
    node.planes[MeshBvhNode::GetPlaneOffset(axis, true) + slot] =
        bounds.upper[axis] + get_padding(bounds.upper[axis]);
  }
}

MeshBvhNode MakeEmptyNode() {
  MeshBvhNode node{};
  for (int axis = 0; axis < 3; ++axis) {
    std::fill_n(&node.planes[MeshBvhNode::GetPlaneOffset(axis, false)], kMeshBvhWidth,
                math::kInfinity);
    std::fill_n(&node.planes[MeshBvhNode::GetPlaneOffset(axis, true)], kMeshBvhWidth,
                -math::kInfinity);
  }
  return node;
}

class TreeBuilder {
 public:
  TreeBuilder(std::span<BuildItem> items, int max_leaf_size, const std::stop_token& stop)
      : items_(items), max_leaf_size_(max_leaf_size), stop_(stop) {}

  MeshBvhTree Build() {
    nodes_.grow_by(1);
    const int depth = BuildNode(0, BuildRange::FromItems(items_), 0);
    MeshBvhTree tree = {LargeArray<MeshBvhNode>(nodes_.size()), depth};
    std::ranges::copy(nodes_, tree.nodes.data());
    return tree;
  }

 private:
  struct Children {
    std::span<BuildRange> GetRanges() { return {ranges.data(), count}; }

    std::array<BuildRange, kMeshBvhWidth> ranges;
    size_t count = 0;
  };

  bool IsLeaf(const BuildRange& range) const { return range.items.size() <= max_leaf_size_; }

  RangePair SplitBySah(const BuildRange& range) const {
    return SplitAt(range, SahBins(range).Partition(range.items, std::countr_zero(max_leaf_size_)));
  }

  // Splits the largest child again and again, until the node is full or has only leaves.
  Children SplitIntoChildren(const BuildRange& range, bool is_balanced) const {
    Children children;
    children.ranges[children.count++] = range;
    const auto get_priority = [&](const BuildRange& child) {
      if (IsLeaf(child)) return -1.0F;
      return is_balanced ? static_cast<float>(child.items.size()) : child.bounds.ComputeHalfArea();
    };
    while (children.count < kMeshBvhWidth) {
      BuildRange& chosen = *std::ranges::max_element(children.GetRanges(), {}, get_priority);
      if (IsLeaf(chosen)) break;
      if (stop_.stop_requested()) return {};
      std::tie(chosen, children.ranges[children.count++]) =
          is_balanced ? SplitAt(chosen, chosen.items.size() / 2) : SplitBySah(chosen);
    }
    // A free slot costs nothing, so a leaf is split unless rays would then enter many more leaves.
    for (size_t index = 0; index < children.count && children.count < kMeshBvhWidth; ++index) {
      BuildRange& leaf = children.ranges[index];
      if (leaf.items.size() == 1) continue;
      const RangePair halves = SplitBySah(leaf);
      if (halves.first.bounds.ComputeHalfArea() + halves.second.bounds.ComputeHalfArea() <
          1.2F * leaf.bounds.ComputeHalfArea()) {
        std::tie(leaf, children.ranges[children.count++]) = halves;
      }
    }
    return children;
  }

  MeshNodeRef MakeLeaf(std::span<BuildItem> items) const {
    uint32_t count = 0;
    for (const BuildItem& item : items) {
      if (std::ranges::count(items.first(count), item.GetIndex(), &BuildItem::GetIndex) == 0)
        items[count++] = item;
    }
    return MeshNodeRef::FromItemRange(items.data() - items_.data(), count);
  }

  // Builds the subtree of `range` with its root at `node_index`, and returns its depth.
  // NOLINTBEGIN(misc-no-recursion): below kMinBalancedDepth, each level has an eighth of the items.
  int BuildNode(size_t node_index, const BuildRange& range, int depth) {
    Children children = SplitIntoChildren(range, depth >= kMinBalancedDepth);
    const auto leaves = std::ranges::partition(
        children.GetRanges(), [&](const BuildRange& child) { return !IsLeaf(child); });
    const size_t inner_count = children.count - leaves.size();
    const size_t first_child = inner_count == 0 ? 0 : nodes_.grow_by(inner_count) - nodes_.begin();
    MeshBvhNode& node = nodes_[node_index];
    node = MakeEmptyNode();
    for (size_t slot = 0; slot < children.count; ++slot) {
      SetChildBounds(children.ranges[slot].bounds, static_cast<int>(slot), node);
      node.children[slot] = slot < inner_count ? static_cast<int32_t>(first_child + slot)
                                               : MakeLeaf(children.ranges[slot].items).bits;
    }

    std::array<int, kMeshBvhWidth> depths{};
    const auto build_child = [&](size_t slot) {
      depths[slot] = BuildNode(first_child + slot, children.ranges[slot], depth + 1);
    };
    if (range.items.size() >= kMinParallelItemCount) {
      tbb::parallel_for(size_t{0}, inner_count, build_child);
    } else {
      for (size_t slot = 0; slot < inner_count; ++slot) build_child(slot);
    }
    return std::ranges::max(depths) + 1;
  }
  // NOLINTEND(misc-no-recursion)

  const std::span<BuildItem> items_;
  const size_t max_leaf_size_;
  const std::stop_token& stop_;
  tbb::concurrent_vector<MeshBvhNode> nodes_;
};

}  // namespace

MeshBvhTree BuildMeshBvhTree(std::span<BuildItem> items, int max_leaf_size,
                             const std::stop_token& stop) {
  return TreeBuilder(items, max_leaf_size, stop).Build();
}

}  // namespace tessera::accel
