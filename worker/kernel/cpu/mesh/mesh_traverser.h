// Finds the triangles that a stream hits: by beams where its rays are coherent, and otherwise by
// interleaved single rays.
#pragma once

#include <cstddef>
#include <cstdint>

#include "worker/kernel/cpu/mesh/beam_traverser.h"
#include "worker/kernel/cpu/mesh/interleaved_traverser.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

class MeshTraverser {
 public:
  // Takes each ray's t_max from `query.hits`, and updates them.
  void Traverse(const MeshQuery& query) {
    const RayStream& stream = query.stream;
    if (!stream.is_incoherent) beam_traverser_.Traverse(query);
    size_t ray_count = 0;
    for (int packet = 0; packet < stream.packet_count; ++packet) {
      if (!stream.is_incoherent && beam_traverser_.IsFinished(packet)) continue;
      const int index = packet * kSimdWidth;
      const VMask is_active = query.hits.distances.Load(index) > 0;
      (VInt::Iota() + index).CompressStore(is_active, &incoherent_rays_.values[ray_count]);
      ray_count += is_active.CountTrue();
    }
    interleaved_traverser_.Traverse(query, {incoherent_rays_.values.data(), ray_count});
  }

 private:
  SoaArray<int32_t> incoherent_rays_;
  BeamTraverser beam_traverser_;
  InterleavedTraverser interleaved_traverser_;
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
