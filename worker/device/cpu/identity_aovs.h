// Moves the identities of surfaces from the hits of camera rays to the film.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>

#include "worker/device/surface_identity.h"
#include "worker/kernel/film/film.h"
#include "worker/kernel/wavefront.h"

SIMD_BEGIN_TARGET();
namespace tessera::device::SIMD_NAMESPACE {

using namespace kernel::SIMD_NAMESPACE;

// Returns nothing if `ray` missed.
inline std::optional<SurfaceIdentity> GetSurfaceIdentity(const kernel::KernelScene& scene,
                                                         const HitQueue& hits, int ray) {
  if (hits.distances.values[ray] == kernel::kInfinity) return std::nullopt;
  if (!scene.needs_attributes) return SurfaceIdentity();
  return SurfaceIdentity{
      hits.labels.values[ray],
      scene.has_meshes() ? hits.mesh_instances.values[ray] : kernel::kInvalidIndex,
      static_cast<uint32_t>(hits.object_ids.values[ray])};
}

// Sets the id of each ray's pixel.
inline void WriteIds(const accel::CompiledScene& scene, const Wavefront& wavefront, Film& film) {
  // Adjacent pixels mostly show one surface, whose name is then hashed once.
  std::optional<SurfaceIdentity> previous_surface;
  float id = 0;
  for (int ray = 0; ray < wavefront.rays.count; ++ray) {
    const auto surface = GetSurfaceIdentity(scene.kernel_scene, wavefront.hits, ray);
    if (surface != previous_surface) id = surface ? ComputeSurfaceId(scene, *surface) : 0;
    previous_surface = surface;
    film[Channel::kId].values[wavefront.rays.pixel_indices.values[ray]] = id;
  }
}

// Sets the Cryptomatte channels of the pixel at `index`, which has `sample_count` samples.
inline void WriteCryptomatte(const CryptomatteCoverage& coverage, int sample_count, int index,
                             Film& film) {
  for (int layer = 0; layer < image::kCryptomatteLayerCount; ++layer) {
    const auto ranks = coverage.GetRanks(layer);
    for (int rank = 0; rank < image::kCryptomatteRankCount; ++rank) {
      const Channel id_channel = image::GetCryptomatteChannel(layer, rank);
      film[id_channel].values[index] = std::bit_cast<float>(ranks[rank].id);
      film[image::OffsetChannel(id_channel, 1)].values[index] =
          static_cast<float>(ranks[rank].sample_count) / static_cast<float>(sample_count);
    }
  }
}

}  // namespace tessera::device::SIMD_NAMESPACE
SIMD_END_TARGET();
