// Collects the rays that hit the boxes of instances, and repacks them into object-space streams.
//
// A small instance is hit by a lane or two at a time, which would make a sparse stream. So such
// rays wait for others, and those in different lanes then share a packet.
#pragma once

#include <cstddef>
#include <cstdint>

#include "worker/kernel/cpu/bvh/leaf_candidate.h"
#include "worker/kernel/cpu/work_list.h"
#include "worker/kernel/kernel_solids.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

class InstanceRayQueue {
 public:
  // Says which packet of `object_rays` holds the lanes of a candidate.
  struct PacketMapping {
    const LeafCandidate* candidate;
    int32_t object_packet_index;
  };

  // The queue's copy of `candidate` has the primitive `instance` as its leaf.
  SIMD_INLINE void Enqueue(const KernelSolids& solids, const LeafCandidate& candidate,
                           int32_t instance) {
    CandidateQueue& queue =
        candidate.lanes.CountTrue() <= kSingleRayThreshold ? incoherent_queue_ : coherent_queue_;
    queue.candidates.push_back(candidate);
    queue.candidates.back().leaf_index = instance;
    queue.prototypes.push_back(solids.shading_data[instance].prototype);
  }

  // Fills the public members with queued rays of `stream` that enter one prototype, and returns its
  // index. Returns kInvalidIndex once none is left; with `may_defer`, a few incoherent ones may
  // remain.
  int32_t Dequeue(const KernelSolids& solids, const RayStream& stream, bool may_defer);

  RayStream object_rays;
  PerPacket<VFloat> t_scales;  // as in ObjectSpaceRay
  WorkList<PacketMapping, 1> packet_mappings;

 private:
  struct CandidateQueue {
    WorkList<LeafCandidate, 1> candidates;
    // The index of each candidate's prototype, or kInvalidIndex once it is dequeued.
    WorkList<int32_t, 1> prototypes;
    size_t first_pending = 0;
  };

  int32_t DequeueFrom(CandidateQueue& queue, const KernelSolids& solids, const RayStream& stream);

  CandidateQueue coherent_queue_;
  CandidateQueue incoherent_queue_;
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
