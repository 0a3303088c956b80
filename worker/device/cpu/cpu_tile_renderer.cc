#include "worker/device/cpu/cpu_tile_renderer.h"

#include <memory>

#include "worker/kernel/integrator/whitted.h"

SIMD_BEGIN_TARGET();
namespace tessera::device::SIMD_NAMESPACE {

// NOLINTNEXTLINE(misc-use-internal-linkage): isa_dispatch.cc declares it, once for each target.
std::unique_ptr<TileRenderer> MakeTileRenderer() {
  return std::make_unique<CpuTileRenderer<WhittedIntegrator>>();
}

}  // namespace tessera::device::SIMD_NAMESPACE
SIMD_END_TARGET();
