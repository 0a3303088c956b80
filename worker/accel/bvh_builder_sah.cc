#include "worker/accel/bvh_builder_sah.h"

#include <absl/container/inlined_vector.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <iterator>
#include <span>
#include <utility>

namespace tessera::accel {
namespace {

using kernel::BvhNode;
using kernel::kBvhWidth;
using kernel::NodeRef;
using kernel::PrimRef;
using math::Aabb;

constexpr int kBinCount = 16;
// From this depth on, ranges are split into equal halves, which keeps any scene within
// kMaxBvhDepth.
constexpr int kMinBalancedDepth = kernel::kMaxBvhDepth - 8;

// The items of one subtree.
struct BuildRange {
  explicit BuildRange(std::span<PrimRef> items) : refs(items) {
    Aabb total;  // `bounds` could alias the items, and would be stored at each iteration.
    for (const PrimRef& ref : refs) total.Extend(ref.bounds);
    bounds = total;
  }

  std::span<PrimRef> refs;
  Aabb bounds;
};

using ChildRanges = absl::InlinedVector<BuildRange, kBvhWidth>;

// Equal bins along one axis of the centroids' bounds, after Wald, "On fast construction of
// SAH-based bounding volume hierarchies" (2007).
class AxisBins {
 public:
  struct Split {
    float cost = math::kInfinity;
    int first_upper_bin = 0;
  };

  AxisBins(const Aabb& centroid_bounds, int axis)
      : axis_(axis),
        start_(centroid_bounds.lower[axis]),
        scale_(kBinCount * 0.999F / std::max(centroid_bounds.upper[axis] - start_, 1e-30F)) {}

  // The integer part of the result is the bin's index.
  float ComputeBinPosition(const PrimRef& ref) const {
    return (ref.bounds.GetCenter(axis_) - start_) * scale_;
  }

  void Add(const PrimRef& ref) {
    bins_[static_cast<int>(ComputeBinPosition(ref))].Merge({ref.bounds, 1});
  }

  Split FindBestSplit() const {
    std::array<Bin, kBinCount> suffixes = bins_;
    for (int i = kBinCount - 2; i > 0; --i) suffixes[i].Merge(suffixes[i + 1]);
    Split best;
    Bin prefix;
    for (int i = 1; i < kBinCount; ++i) {
      prefix.Merge(bins_[i - 1]);
      if (prefix.count == 0 || suffixes[i].count == 0) continue;
      if (const float cost = prefix.ComputeCost() + suffixes[i].ComputeCost(); cost < best.cost)
        best = {cost, i};
    }
    return best;
  }

 private:
  struct Bin {
    void Merge(const Bin& other) {
      bounds.Extend(other.bounds);
      count += other.count;
    }
    float ComputeCost() const { return bounds.ComputeHalfArea() * static_cast<float>(count); }

    Aabb bounds;
    int count = 0;
  };

  int axis_;
  float start_;
  float scale_;
  std::array<Bin, kBinCount> bins_;
};

// Reorders `refs` into two non-empty groups, and returns the size of the first.
size_t PartitionBySah(std::span<PrimRef> refs) {
  // A sample of the items is enough to choose the split.
  constexpr size_t kSampleCount = 128;
  const size_t stride = (refs.size() / kSampleCount) | 1;
  Aabb centroid_bounds;
  for (size_t i = 0; i < refs.size(); i += stride) {
    const Aabb& bounds = refs[i].bounds;
    const Array<float, 3> centroid = {bounds.GetCenter(0), bounds.GetCenter(1),
                                      bounds.GetCenter(2)};
    centroid_bounds.Extend({centroid, centroid});
  }
  std::array bins = {AxisBins(centroid_bounds, 0), AxisBins(centroid_bounds, 1),
                     AxisBins(centroid_bounds, 2)};
  for (size_t i = 0; i < refs.size(); i += stride) {
    for (AxisBins& axis_bins : bins) axis_bins.Add(refs[i]);
  }
  const std::array splits = {bins[0].FindBestSplit(), bins[1].FindBestSplit(),
                             bins[2].FindBestSplit()};
  const auto axis = std::ranges::min_element(splits, {}, &AxisBins::Split::cost) - splits.begin();
  if (splits[axis].cost == math::kInfinity) return refs.size() / 2;

  // std::partition would branch on each item, and mispredict half of them.
  size_t lower_count = 0;
  for (PrimRef& ref : refs) {
    const bool is_lower =
        bins[axis].ComputeBinPosition(ref) < static_cast<float>(splits[axis].first_upper_bin);
    std::swap(ref, refs[lower_count]);
    lower_count += static_cast<size_t>(is_lower);
  }
  return lower_count;
}

// Makes children of the items that are nearly as large as `range`, since each would enlarge every
// node above it. The last child has the other items.
ChildRanges SeparateLargeItems(const BuildRange& range) {
  ChildRanges children;
  std::span<PrimRef> remaining = range.refs;
  for (size_t i = 0; i < remaining.size() && children.size() < kBvhWidth / 4; ++i) {
    if (remaining[i].bounds.ComputeHalfArea() < range.bounds.ComputeHalfArea() / 4) continue;
    std::swap(remaining[i--], remaining.back());
    children.emplace_back(remaining.last(1));
    remaining = remaining.first(remaining.size() - 1);
  }
  children.push_back(children.empty() ? range : BuildRange(remaining));
  return children;
}

// Returns the children of the node for `range`.
ChildRanges SplitIntoChildren(const BuildRange& range, bool is_balanced) {
  ChildRanges children =
      range.refs.size() <= kBvhWidth ? ChildRanges{range} : SeparateLargeItems(range);
  while (children.size() < kBvhWidth) {
    // A child is split in two if it needs more than one node, or into leaves if they fit in this
    // one.
    const auto get_priority = [&](const BuildRange& child) {
      const size_t count = child.refs.size();
      const bool fits = count + children.size() - 1 <= kBvhWidth;
      if (count == 1 || (count <= kBvhWidth && !fits)) return -1.0F;
      return is_balanced ? static_cast<float>(count) : child.bounds.ComputeHalfArea();
    };
    BuildRange& chosen = *std::ranges::max_element(children, {}, get_priority);
    if (get_priority(chosen) < 0) break;
    const std::span<PrimRef> refs = chosen.refs;
    if (refs.size() <= kBvhWidth) {
      chosen = BuildRange(refs.first(1));
      for (size_t i = 1; i < refs.size(); ++i) children.emplace_back(refs.subspan(i, 1));
    } else {
      const size_t lower_count = is_balanced ? refs.size() / 2 : PartitionBySah(refs);
      chosen = BuildRange(refs.first(lower_count));
      children.emplace_back(refs.subspan(lower_count));
    }
  }
  return children;
}

// Sets the bounds and the leaves of `node`. Returns the children that need nodes of their own,
// which take the first slots.
std::vector<BuildRange> FillNode(BvhNode& node, ChildRanges children) {
  const auto leaves = std::ranges::partition(
      children, [](const BuildRange& child) { return child.refs.size() > 1; });
  for (int slot = 0; slot < kBvhWidth; ++slot) {
    const bool is_used = slot < std::ssize(children);
    node.SetChildBounds(slot, is_used ? children[slot].bounds : Aabb());
    node.SetChild(slot,
                  is_used ? NodeRef::FromLeafIndex(children[slot].refs.front().index) : NodeRef());
  }
  return {children.begin(), leaves.begin()};
}

}  // namespace

BvhStorage BuildBvh(std::vector<PrimRef> prim_refs, const std::stop_token& stop) {
  BvhStorage bvh;
  const auto is_unbounded = [](const PrimRef& ref) { return !ref.bounds.is_bounded(); };
  std::ranges::copy_if(prim_refs, std::back_inserter(bvh.unbounded_refs), is_unbounded);
  std::erase_if(prim_refs, is_unbounded);
  if (prim_refs.size() <= 1) {
    bvh.unbounded_refs.insert(bvh.unbounded_refs.end(), prim_refs.begin(), prim_refs.end());
    return bvh;
  }

  // The nodes at one depth share no items, so they are built in parallel.
  std::vector<BuildRange> ranges = {BuildRange(prim_refs)};
  bvh.bounds = ranges.front().bounds;
  bvh.nodes.reserve(prim_refs.size() / (kBvhWidth / 2));
  for (int depth = 0; !ranges.empty(); ++depth) {
    const size_t first_node = bvh.nodes.size();
    bvh.nodes.resize(first_node + ranges.size());
    std::vector<std::vector<BuildRange>> inner_children(ranges.size());
    tbb::parallel_for(size_t{0}, ranges.size(), [&](size_t i) {
      if (stop.stop_requested()) return;
      inner_children[i] = FillNode(bvh.nodes[first_node + i],
                                   SplitIntoChildren(ranges[i], depth >= kMinBalancedDepth));
    });
    if (stop.stop_requested()) return {};
    ranges.clear();
    for (size_t i = 0; i < inner_children.size(); ++i) {
      for (int slot = 0; slot < std::ssize(inner_children[i]); ++slot) {
        bvh.nodes[first_node + i].SetChild(
            slot, NodeRef::FromNodeIndex(static_cast<int32_t>(bvh.nodes.size() + ranges.size())));
        ranges.push_back(inner_children[i][slot]);
      }
    }
  }
  return bvh;
}

}  // namespace tessera::accel
