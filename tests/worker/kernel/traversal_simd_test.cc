// Each BVH traversal must report exactly the leaves that a test of every box finds.

#include <algorithm>
#include <array>
#include <memory>
#include <random>
#include <tuple>
#include <vector>

#include "tests/worker/random_boxes.h"
#include "tests/worker/simd_test.h"
#include "worker/accel/bvh_builder_sah.h"
#include "worker/kernel/cpu/bvh/traversal_packet.h"
#include "worker/kernel/cpu/bvh/traversal_stream.h"
#include "worker/kernel/kernel_scene.h"

SIMD_BEGIN_TARGET();
namespace tessera::test::SIMD_NAMESPACE {
namespace {

using namespace kernel;
using namespace kernel::SIMD_NAMESPACE;

// A ray's index, a leaf's index, and the distance at which the ray enters the leaf's box.
using Visits = std::vector<std::tuple<int, int32_t, float>>;

void RecordVisits(int packet, int32_t leaf_index, VMask lanes, VFloat t_near, Visits& visits) {
  for (const int lane : BitSet32(lanes.ToBits()))
    visits.emplace_back(packet * kSimdWidth + lane, leaf_index, ExtractLane(t_near, lane));
}

// Fills `stream` with rays whose origins and directions vary by `spread`. Some are inactive, and
// some are parallel to an axis.
void GenerateRays(float spread, std::mt19937& random, RayStream& stream) {
  std::uniform_real_distribution<float> uniform(-1, 1);
  const auto generate = [&](float center, float radius) SIMD_LAMBDA {
    std::array<float, kSimdWidth> values;
    for (float& value : values) value = center + radius * uniform(random);
    return VFloat::Load(values.data());
  };
  stream.packet_count = 0;
  for (int packet = 0; packet < kMaxPackets; ++packet) {
    VFloat3 origin = {generate(1, 10 * spread), generate(-1, 10 * spread),
                      generate(-6, 10 * spread)};
    VFloat3 direction = {generate(0.1F, spread), packet % 5 == 0 ? VFloat(0) : generate(0, spread),
                         generate(0.6F, spread)};
    stream.AddPacket(RayPacket::Create(origin, Normalize(direction)), generate(0, 1) < 0.8F,
                     generate(15, 10), kInvalidIndex);
  }
}

// Compares `traverse(bvh, stream, visits)` with brute force, over the range from `t_min` to the
// stream's t_max. With `is_point_query`, that range is one point.
template <typename Traverse>
void CompareWithBruteForce(float t_min, bool is_point_query, const Traverse& traverse) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  const auto stream = std::make_unique<RayStream>();
  size_t visit_count = 0;
  for (const int box_count : {2, 20, 300, 3000}) {
    const std::vector<PrimRef> refs = GenerateBoxes(box_count, random);
    const accel::BvhStorage bvh = accel::BuildBvh(refs);
    for (const float spread : {0.001F, 0.03F, 1.0F}) {
      GenerateRays(spread, random, *stream);
      Visits expected;
      for (int packet = 0; packet < stream->packet_count; ++packet) {
        if (is_point_query) stream->t_max[packet] = Min(stream->t_max[packet], t_min);
        for (const PrimRef& ref : refs) {
          Interval interval = IntersectAabb(ref.bounds, stream->packets[packet])
                                  .Intersect({t_min, stream->t_max[packet]});
          RecordVisits(packet, ref.index, interval.IsNonEmpty(), interval.t_enter, expected);
        }
      }
      Visits actual;
      traverse(bvh.GetView(), *stream, actual);
      std::ranges::sort(expected);
      std::ranges::sort(actual);
      ASSERT_TRUE(actual == expected) << box_count << " boxes, spread " << spread << ": "
                                      << actual.size() << " visits, expected " << expected.size();
      visit_count += expected.size();
    }
  }
  EXPECT_GT(visit_count, 1000);
}

void ComparePacketTraversal(bool is_point_query) {
  constexpr float kMinDistance = 5;
  CompareWithBruteForce(
      kMinDistance, is_point_query,
      [](const Bvh& bvh, const RayStream& stream, Visits& visits) SIMD_LAMBDA {
        for (int packet = 0; packet < stream.packet_count; ++packet) {
          const auto visit_leaf = [&](int32_t leaf_index, VMask lanes, VFloat t_near) SIMD_LAMBDA {
            RecordVisits(packet, leaf_index, lanes, t_near, visits);
          };
          PacketTraverser(stream.packets[packet], kMinDistance, stream.t_max[packet], visit_leaf)
              .Traverse(bvh);
        }
      });
}

// Coherent streams take the whole-stream frustum or packet traversal, depending on their
// spread.
void CompareStreamTraversal(bool is_incoherent) {
  const auto traverser = std::make_unique<StreamTraverser>();
  CompareWithBruteForce(
      0, false, [&](const Bvh& bvh, RayStream& stream, Visits& visits) SIMD_LAMBDA {
        stream.is_incoherent = is_incoherent;
        traverser->Traverse(bvh, stream,
                            [&](const LeafCandidates& candidates, BitSet32 valid) SIMD_LAMBDA {
                              for (const int index : valid) {
                                const auto& [t_near, lanes, packet, leaf_index] = candidates[index];
                                RecordVisits(packet, leaf_index, lanes, t_near, visits);
                              }
                            });
      });
}

void CheckPacketMatchesBruteForce() { ComparePacketTraversal(false); }
void CheckPointQueryMatchesBruteForce() { ComparePacketTraversal(true); }
void CheckCoherentStreamMatchesBruteForce() { CompareStreamTraversal(false); }
void CheckSingleRaysMatchBruteForce() { CompareStreamTraversal(true); }

void CheckBoxQueryMatchesBruteForce() {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  const std::vector<PrimRef> refs = GenerateBoxes(3000, random);
  const accel::BvhStorage bvh = accel::BuildBvh(refs);
  for (const PrimRef& query : GenerateBoxes(200, random)) {
    std::vector<int32_t> expected;
    for (const PrimRef& ref : refs) {
      if (query.bounds.Overlaps(ref.bounds)) expected.push_back(ref.index);
    }
    std::vector<int32_t> actual;
    VisitOverlappingLeaves(bvh.GetView(), query.bounds, [&](const PrimRef& ref) {
      actual.push_back(ref.index);
      return true;
    });
    std::ranges::sort(actual);
    ASSERT_EQ(actual, expected);
  }
}

}  // namespace
}  // namespace tessera::test::SIMD_NAMESPACE
SIMD_END_TARGET();

SIMD_TEST(BvhTraversal, PacketMatchesBruteForce)
SIMD_TEST(BvhTraversal, PointQueryMatchesBruteForce)
SIMD_TEST(BvhTraversal, CoherentStreamMatchesBruteForce)
SIMD_TEST(BvhTraversal, SingleRaysMatchBruteForce)
SIMD_TEST(BvhTraversal, BoxQueryMatchesBruteForce)
